"""`kill -9` of each process, and gentler ends."""

import shutil
import sqlite3
import time
from contextlib import closing

import psutil
import pytest

from benchmarks.harness import wait_for
from ml.text.documents import Span
from tests.faults.conftest import web_alone
from tests.faults.crowd import Crowd
from tests.faults.site import is_half_imported, is_learning, numbers, process_of
from tests.test_serve import gone


def is_writing_to_sqlite(site):
    with closing(sqlite3.connect(site.deployment.folder / "db.sqlite3", timeout=0)) as database:
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def is_writing_to_postgresql(site):
    written = "relation = 'annotator_edit'::regclass AND mode = 'RowExclusiveLock'"
    return site.query(f"SELECT 1 FROM pg_locks WHERE {written}")


def kill_during_saves(site, web, is_writing):
    process = psutil.Process(web.process.pid)

    def freeze_in_a_transaction():
        process.suspend()
        wait_for(lambda: process.status() == psutil.STATUS_STOPPED)
        return is_writing(site) or process.resume()

    with Crowd(site, site.new_project()) as crowd:
        wait_for(freeze_in_a_transaction)
        web.kill()
        web.start()
        crowd.saves_more()
    assert any("Connection aborted" in str(error) for error in crowd.failures)  # and not just refused: it was under way


def test_the_web_server_during_saves_on_sqlite(tmp_path):
    with web_alone(tmp_path / "data") as (site, web):
        kill_during_saves(site, web, is_writing_to_sqlite)
        assert site.one("PRAGMA integrity_check") == "ok"


@pytest.mark.slow
@pytest.mark.servers
def test_the_web_server_during_saves_on_postgresql(team):
    kill_during_saves(team, team.deployment.parts["web"], is_writing_to_postgresql)


@pytest.mark.slow
def test_a_worker_during_an_import(site):
    client = site.new_project()
    job = site.start_import(client)
    with site.frozen_in(job, is_half_imported) as worker:
        worker.kill()
    site.revive("background")
    site.require_done(job, attempt=2)
    site.require_imported_once(client, job)


@pytest.mark.slow
def test_serve_replaces_a_worker_that_froze_with_the_write_lock(serve):
    client = serve.new_project()
    job = serve.start_import(client)
    wait_for(lambda: is_half_imported(serve.job(job)))
    frozen, workers = process_of(serve.job(job).worker), psutil.Process(serve.deployment.process.pid).children()

    def freeze_in_a_transaction():
        frozen.suspend()
        wait_for(lambda: frozen.status() == psutil.STATUS_STOPPED)
        return all(time.sleep(0.02) or is_writing_to_sqlite(serve) for _ in range(10)) or frozen.resume()

    wait_for(freeze_in_a_transaction)
    serve.require_done(job, attempt=2)
    serve.require_imported_once(client, job)
    assert [worker for worker in workers if gone(worker)] == [frozen]  # the other had no heartbeat meanwhile


@pytest.mark.slow
def test_a_worker_during_a_prediction(site):
    client, serial = site.new_project(), next(numbers)
    editor = client.add_article(" ".join(f"vile plan {serial} {n}" for n in range(3000)))  # all to be read for one span
    jobs = f"annotator_job WHERE kind = 'suggest' AND subject = {editor.work}"
    site.deployment.wait_until_idle()
    shutil.rmtree(site.deployment.folder / "cache")  # what was read ahead
    editor.mark(Span(0, 4))
    client.get(f"/work/{editor.work}/panel/", start=0, end=4)  # asks for the suggestion; a poll would wait for it
    job = site.one(f"SELECT max(id) FROM {jobs}")
    predictions = f"SELECT count(*) FROM annotator_prediction WHERE assignment_id = {editor.work}"
    with site.frozen_in(job, lambda _: not site.one(predictions)) as worker:
        worker.kill()
    with Crowd(site, client, size=1):  # by hand, meanwhile
        site.revive("suggest")
    assert editor.wait_for_suggestion()
    site.require_done(job, attempt=2)
    assert site.one(predictions) == 1


@pytest.mark.slow
def test_a_worker_during_a_training(site):
    site.teach(client := site.new_project())
    before, job = site.suggesting_version(client), client.retrain()
    with site.frozen_in(job, is_learning) as worker:
        worker.kill()
    assert site.suggesting_version(client) == before
    site.revive("background")
    site.require_done(job, attempt=2)
    assert len(site.versions(client)) == 1
    assert site.one(f"SELECT count(*) FROM annotator_snapshot WHERE project_id = {client.project}") == 1


@pytest.mark.slow
def test_the_launcher_during_an_import_and_saves(serve):
    client, server = serve.new_project(), serve.deployment
    children = psutil.Process(server.process.pid).children()
    with Crowd(serve, serve.new_project()) as crowd:
        job = serve.start_import(client)
        with serve.frozen_in(job, is_half_imported) as worker:
            server.launcher.kill()
        assert worker in children
        wait_for(lambda: all(map(gone, children)))
        assert is_half_imported(serve.job(job))
        server.start()
        crowd.saves_more()
    assert crowd.failures
    serve.require_done(job, attempt=2)
    serve.require_imported_once(client, job)


@pytest.mark.slow
@pytest.mark.servers
def test_a_worker_that_is_asked_to_stop_hands_its_training_back(team):
    team.teach(client := team.new_project())
    job, part = client.retrain(), team.deployment.parts["background"]
    with team.frozen_in(job, is_learning) as worker:
        name = team.job(job).worker
        worker.terminate()
    assert part.process.wait(30) == 0
    assert (team.job(job).state, team.job(job).attempt) == ("queued", 0)
    assert not team.query(f"SELECT 1 FROM annotator_worker WHERE name = '{name}'")
    part.start()
    team.require_done(job, attempt=1)
    assert process_of(team.job(job).worker).pid == part.process.pid
