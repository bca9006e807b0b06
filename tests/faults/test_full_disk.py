"""The data folder is on a small file system of its own, which fills up."""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from annotator.db import outages
from annotator.formats.writers import xlsx
from benchmarks.harness import Server, Team, drag, launch_chromium, wait_for
from tests.faults.conftest import running, web_alone
from tests.faults.crowd import Crowd
from tests.faults.site import is_half_imported, is_learning


@pytest.fixture
def small_disk(tmp_path):
    """The log stays outside it."""
    (folder := tmp_path / "data").mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", folder], capture_output=True)
    if mounted.returncode:
        pytest.skip("This account may not mount a file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(folder, but=0):
    with (folder / "filler").open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(2**20))
    try:
        assert os.statvfs(folder).f_bavail == 0
        os.truncate(folder / "filler", (folder / "filler").stat().st_size - but)
        yield
    finally:
        (folder / "filler").unlink()


def signed_in_page(playwright, site):
    page, url = launch_chromium(playwright).new_page(), site.deployment.url
    page.context.add_cookies([{"name": c.name, "value": c.value, "url": url} for c in site.admin.session.cookies])
    return page


def takes_a_request_of(size, site):
    with suppress(requests.ConnectionError):
        return requests.post(f"{site.deployment.url}/sign-in/", data=bytes(size)).status_code != 413


def test_saves_and_uploads_are_told_and_go_on_once_there_is_room(small_disk):
    with web_alone(small_disk) as (site, _):
        with Crowd(site, site.admin) as crowd:
            with filled(small_disk):
                assert outages.DISK_FULL in crowd.is_told(507)
                for count in (1, 2000):
                    with pytest.raises(requests.HTTPError, match="507") as refusal:
                        site.start_import(site.admin, count)
                    assert outages.DISK_FULL in refusal.value.response.text
                assert site.admin.get("/projects/1/").ok
            crowd.saves_more()
        assert site.one("PRAGMA integrity_check") == "ok"
        assert site.start_import(site.admin, 2000)


@pytest.mark.slow
def test_a_body_of_no_stated_length_leaves_room_for_saves_and_nothing_behind(small_disk):
    with web_alone(small_disk) as (site, _), Crowd(site, site.admin, size=1) as crowd:
        with suppress(requests.ConnectionError):  # a client that is still sending may miss the answer
            answer = requests.post(f"{site.deployment.url}/sign-in/", data=(bytes(2**20) for _ in range(150)))
            assert answer.status_code == 413
        wait_for(lambda: shutil.disk_usage(small_disk).used < 30 * 2**20, 10)
        crowd.saves_more()
        assert list((small_disk / "uploads").iterdir()) == []
    assert crowd.failures == []


def test_a_workbook_that_outgrows_the_room_gives_it_back_at_once(small_disk, monkeypatch):
    monkeypatch.setenv("PROPAGANDA_DATA", str(small_disk))
    with filled(small_disk, but=10 * 2**20):
        with pytest.raises(OSError, match="No space") as failure:  # which keeps the workbook from being collected
            xlsx.write(xlsx.Sheet("S", {"text": 9}, [["a" * 30_000]] * 500))
        assert outages.explain(failure.value) == outages.DISK_FULL
        assert shutil.disk_usage(small_disk).free == 10 * 2**20
    assert list(small_disk.iterdir()) == []


@pytest.mark.slow
def test_pages_say_that_an_upload_or_a_workbook_has_no_room(small_disk, tmp_path):
    (large := tmp_path / "large.zip").write_bytes(bytes(3 * 2**20))
    with web_alone(small_disk) as (site, _), sync_playwright() as playwright:
        site.admin.add_article("A vile plan.")
        page, project = signed_in_page(playwright, site), f"{site.deployment.url}/projects/1"
        with filled(small_disk, but=8 * 2**20):  # of which 6.4 MB are kept for saves
            page.goto(f"{project}/models/")
            page.get_by_label("The model’s zip").set_input_files(large)
            page.get_by_role("button", name="Install").dblclick()
            expect(page.locator("form[data-room] [role=status]")).to_contain_text(outages.DISK_FULL)
            page.goto(f"{project}/add/")
            page.locator("#upload-files [multiple]").set_input_files(large)
            expect(page.locator("#upload-files [role=status]")).to_contain_text(outages.DISK_FULL)
        for room in (0, 2**20):
            with filled(small_disk, but=room):
                before = set(small_disk.rglob("*")), shutil.disk_usage(small_disk).free
                with pytest.raises(requests.HTTPError, match="507") as refusal:
                    site.admin.get("/projects/1/export/xlsx/")
                assert outages.DISK_FULL in refusal.value.response.text
                assert (set(small_disk.rglob("*")), shutil.disk_usage(small_disk).free) == before
        assert site.admin.get("/projects/1/export/xlsx/").content.startswith(b"PK")
        wait_for(lambda: takes_a_request_of(large.stat().st_size, site))  # the web server has seen the room come back
        page.locator("#upload-files [multiple]").set_input_files(large)
        page.wait_for_url("**/uploads/*/")


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="This system cannot limit another process")
def test_a_limit_on_the_size_of_files_is_a_full_disk_too(tmp_path):
    with web_alone(tmp_path / "data") as (site, web), Crowd(site, site.admin) as crowd:
        process = psutil.Process(web.process.pid)
        usual = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (4096, usual[1]))
        assert outages.DISK_FULL in crowd.is_told(507)
        process.rlimit(psutil.RLIMIT_FSIZE, usual)
        crowd.saves_more()


@pytest.mark.slow
@pytest.mark.parametrize("mode", [Server, pytest.param(Team, marks=pytest.mark.servers)])
def test_jobs_fail_in_plain_words_and_can_be_run_again(small_disk, mode):
    with running(mode(small_disk)) as site, ExitStack() as full:
        importer, trainer = site.new_project(), site.new_project()
        site.teach(trainer)
        starter, log = site.suggesting_version(trainer), site.deployment.log

        def fill_the_disk_during(job, is_midway):
            with site.frozen_in(job, is_midway):
                full.enter_context(filled(small_disk))
            wait_for(lambda: f"Job {job} " in "".join(re.findall(".*cannot go on", log.read_text())))
            if mode is Team:  # whose database is elsewhere
                assert site.suggesting_version(trainer) == starter
            full.close()
            assert (site.ended(job).state, site.job(job).error) == ("failed", outages.DISK_FULL)

        fill_the_disk_during(job := site.start_import(importer), is_half_imported)
        importer.post(f"/projects/{importer.project}/uploads/{job}/again/")
        site.require_done(job, attempt=1)
        site.require_imported_once(importer, job)

        fill_the_disk_during(trainer.retrain(), is_learning)
        assert (site.versions(trainer), site.suggesting_version(trainer)) == ([], starter)
        site.require_done(trainer.retrain(), attempt=1)


@pytest.mark.slow
def test_the_editor_keeps_what_a_full_disk_could_not_take(small_disk):
    with web_alone(small_disk) as (site, _), sync_playwright() as playwright:
        editor, url = site.admin.add_article("A vile plan, and naked robbery."), site.deployment.url
        page = signed_in_page(playwright, site)
        page.goto(f"{url}/articles/{editor.article}/")
        with filled(small_disk):
            for passage in ("vile", "robbery"):
                drag(page, passage)
                page.keyboard.press("l")
                expect(page.locator("#trouble")).to_contain_text("The server’s disk is full", timeout=60_000)
            assert site.one("SELECT count(*) FROM annotator_edit") < 4
        expect(page.locator("#saved")).to_have_text("Saved", timeout=60_000)
        assert site.one("SELECT count(*) FROM annotator_edit") == 4
        assert site.one("SELECT count(*) FROM annotator_annotation WHERE technique = 'Loaded_Language'") == 2
