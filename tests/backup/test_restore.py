import json
import shutil
import signal
import stat
import subprocess
import sys
from datetime import UTC, datetime

import psycopg
import pytest
from django.conf import settings
from django.db import models
from django.db.models import Value

from annotator.backup import guard, staging
from annotator.backup.archive import FORMAT, INDEX, index_of
from annotator.management.base import migrate
from annotator.models import Annotation, Article, Job, ModelVersion, Project, Source, User
from annotator.services.corpus import articles, imports
from annotator.services.labelling import article_status
from annotator.services.team import people
from ml.codebooks.files import built_in
from tests.annotator.conftest import label
from tests.backup.conftest import on, slow_on
from tests.backup.instance import PASSING, Instance, refusal, tables_in
from tests.backup.released import rewrite


def lasting(instance):
    return {table: rows for table, rows in instance.rows().items() if table not in PASSING}


def add_work(text):
    ada, project = User.objects.get(username="ada"), Project.objects.first()
    article = imports.add_pasted(project=project, user=ada, text=text, metadata={})[0]
    label(article_status.own_assignment(article=article, user=ada), text, "Repetition")
    return article


@pytest.fixture
def started(prototype, tmp_path):
    """With what a first `serve` leaves: a project, a link for the admin, and a starter."""
    started = Instance(tmp_path / "started")
    shutil.copy(prototype.folder / "db.sqlite3", started.folder)  # quicker than migrating
    started.call("flush", "--no-input")
    with started.entered():
        people.default_project()
        people.invite_first_admin()
        ModelVersion.objects.create(number=0, folder_name="own-starter", stored_codebook_id=built_in().hash, labels=0)
        (started.folder / "models/own-starter").mkdir(parents=True)
        (started.folder / "models/own-starter/manifest.json").touch()
    return started


@pytest.mark.slow
@pytest.mark.servers
def test_from_a_laptop_to_a_server_and_back_nothing_is_lost(laptop, started, new_database, tmp_path):
    with laptop.entered():
        last = add_work("Purged").pk
        articles.purge_all(Article.objects.filter(pk=last))
        Article.objects.update(worth=0.1 + 0.2, first_settled_at=datetime(1999, 12, 31, 23, 59, 59, 999_999, UTC))
        Article.objects.filter(pk=1).update(worth=5e-324, created_at=datetime(2024, 2, 29, tzinfo=UTC))
        Annotation.objects.update(comment='\\N \\. "quoted" \t\r\n\u2028 🔥 %s')
        Source.objects.filter(pk=1).update(metadata={"\\u0000": [1e-7, 2**70, None, "🔥"]}, labels=None)
        Source.objects.filter(pk=2).update(labels=Value(None, models.JSONField()))
    rows, files = lasting(laptop), laptop.files()
    laptop.call("backup", tmp_path / "laptop.zip")

    server = Instance(laptop.folder, new_database())  # the same data folder, as on one machine
    server.call("restore", tmp_path / "laptop.zip")
    assert (lasting(server), server.files()) == (rows, files)
    assert "nothing to back up" in refusal(laptop, "backup")  # as from cron, without DATABASE_URL
    (laptop.folder / "db.sqlite3.moved-1").replace(laptop.folder / "db.sqlite3")
    assert lasting(laptop) == rows
    with psycopg.connect(server.environment["DATABASE_URL"]):
        elsewhere = Instance(tmp_path / "elsewhere", server.environment["DATABASE_URL"])
        assert "is in use" in refusal(elsewhere, "restore", tmp_path / "laptop.zip", "--replace")
    with server.entered():
        assert add_work("On the server").pk == last + 1
    rows = lasting(server)
    server.call("backup", tmp_path / "server.zip")

    (home := started).call("restore", tmp_path / "server.zip")
    assert (lasting(home), home.files()) == (rows, files)
    assert stat.S_IMODE((home.folder / "secret").stat().st_mode) == 0o600
    with home.entered():
        assert add_work("At home again").pk == last + 2
        assert Project.objects.first().articles.matching("server").get().pk == last + 1
        assert [source.pk for source in Source.objects.filter(pk__in=[1, 2], labels__isnull=True)] == [1]


@pytest.mark.slow
def test_what_only_sqlite_can_hold_is_mended_and_told(laptop, new_database, tmp_path, capsys):
    with laptop.entered():
        Job.objects.filter(pk=1).update(title="x" * 300, error="a\0b", report={"a\0": "\ud800"})
    laptop.call("backup", tmp_path / "laptop.zip")
    (server := Instance(tmp_path / "server", new_database())).call("restore", tmp_path / "laptop.zip")
    job = server.rows()["annotator_job"][0]
    assert (job["title"], job["error"], job["report"]) == ("x" * 200, "a\ufffdb", {"a\ufffd": "\ufffd"})
    assert capsys.readouterr().err.count("1 value had to be cut or mended") == 3


@pytest.mark.slow
def test_an_instance_that_was_only_started_needs_no_flag_and_cut_off_jobs_run_again(laptop, started, tmp_path):
    with laptop.entered():
        Job.objects.unfinished().update(state=Job.State.RUNNING, worker="laptop:1", attempt=1)
    laptop.call("backup", tmp_path / "laptop.zip")
    said = started.call("restore", tmp_path / "laptop.zip")
    assert "Restored 2 projects, 7 users and 14 articles" in said
    assert started.files() == laptop.files()
    rows, expected = started.rows(), lasting(laptop)
    job = rows["annotator_job"][-1]
    assert (job["state"], job["worker"], job["attempt"]) == ("queued", "", 0)
    expected["annotator_job"][-1] = job
    assert rows == expected | {table: [] for table in PASSING}
    assert not (started.folder / "backups").exists()


@on("either", postgresql=pytest.mark.slow)
def test_work_is_replaced_only_when_asked_and_after_a_backup(either, archive, prototype, monkeypatch, capsys):
    """This restore is also cut off between its commit and the moving of its files."""
    with either.entered():
        add_work("Newer than the archive")
    (either.folder / "secret").write_text("another secret")
    rows = either.rows()
    assert "holds 2 projects, 7 users and 15 articles. Add --replace" in refusal(either, "restore", archive)
    with either.entered():
        server = guard._use()
    with server.read_lock():
        assert "Stop it before you restore" in refusal(either, "restore", archive, "--replace")
    assert either.rows() == rows

    with monkeypatch.context() as patch:
        patch.setattr(staging, "settle", lambda: False)
        either.call("restore", archive, "--replace")
    (kept,) = either.folder.glob("backups/before-restore-*.zip")
    assert str(kept) in capsys.readouterr().err
    assert tables_in(kept)["annotator_article"][-1]["text"] == "Newer than the archive"

    with either.entered():
        monkeypatch.setattr("propaganda_app.settings.DATA_DIR", either.folder)
        migrate()
        assert (prototype.folder / "secret").read_text() == settings.INSTANCE_SECRET
    assert "It is complete now" in capsys.readouterr().err
    assert (lasting(either), either.files()) == (lasting(prototype), prototype.files())


def with_index(**changes):
    """Each change is a value, or a function of the old one."""

    def change(name, data):
        if name != INDEX:
            return data
        fields = json.loads(data)
        return json.dumps(fields | {key: new(fields[key]) if callable(new) else new for key, new in changes.items()})

    return change


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def test_a_bad_archive_gets_one_line_and_changes_nothing(laptop, archive, tmp_path):
    def says(path):
        return refusal(laptop, "restore", path, "--replace")

    before, data, bad = (laptop.dump(), laptop.files()), archive.read_bytes(), tmp_path / "bad.zip"
    assert "No such file" in says(bad)
    assert "Is a directory" in says(tmp_path)
    for content, reason in [
        (b"", "not an archive"),
        ((laptop.folder / "db.sqlite3").read_bytes(), "not an archive"),
        (data[:-30], "cut off"),
        (flipped(data, data.index(b"heads.safetensors") + 2000), "heads.safetensors is missing or cannot be read"),
        (flipped(data, data.index(b"annotator_article.jsonl") + 200), "article.jsonl is missing or cannot be read"),
    ]:
        bad.write_bytes(content)
        assert reason in says(bad)
    for change, reason in [
        (lambda name, data: None if name == INDEX else data, "not an archive"),
        (lambda name, data: None if "annotator_edit" in name else data, "edit.jsonl is missing"),
        (with_index(product="another"), "not an archive"),
        (with_index(format=FORMAT + 1, tables=None), "newer release"),
        (with_index(migrations=lambda old: [*old, "annotator.9999_later"]), "newer release"),
        (with_index(migrations=[]), "other tables"),
        (with_index(tables=[]), "backup.json cannot be read"),
        (with_index(files=[]), "no secret"),
        *(
            (with_index(files=["secret", path]), "no place in the data folder")
            for path in ("models/../../outside", f"{tmp_path}/outside", "db.sqlite3", "models/..\\..\\outside")
        ),
    ]:
        assert reason in says(rewrite(archive, bad, change))
    assert (laptop.dump(), laptop.files()) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.zip", "laptop"]
    assert not {"restoring", "backups"} & {path.name for path in laptop.folder.iterdir()}


@pytest.mark.parametrize(
    ("table", "old", "new", "reason"),
    [
        ("job", b'{\\"folder\\": \\"', b'{\\"folder\\": \\"../../', "no place in the data folder"),
        ("project", b"[1,", b"[9,", "do not fit together"),
        ("project", b"[1,", b"[1,1,", "annotator_project cannot be read"),
    ],
)
@slow_on("either")
def test_rows_that_are_found_bad_halfway_change_nothing(either, archive, tmp_path, table, old, new, reason):
    def change(name, data):
        return data.replace(old, new) if name == f"tables/annotator_{table}.jsonl" else data

    before = either.rows(), either.files()
    assert reason in refusal(either, "restore", rewrite(archive, tmp_path / "bad.zip", change), "--replace")
    assert (either.rows(), either.files()) == before
    assert not (either.folder / "restoring").exists()


KILLED = """
import os, sys, django, shutil
os.environ["DJANGO_SETTINGS_MODULE"] = "propaganda_app.settings"
django.setup()
from django.core.management import call_command
from annotator.backup import staging, tables
original = {0}
{0} = lambda *given, **named: (original(*given, **named), os.kill(os.getpid(), 9))
call_command("restore", "-", "--replace")
"""


@pytest.mark.parametrize(("after", "is_done"), [("tables.load", False), ("staging.seal", False), ("shutil.move", True)])
@slow_on("either")
def test_a_killed_restore_leaves_all_of_the_old_or_all_of_the_new(either, archive, prototype, tmp_path, after, is_done):
    with either.entered():
        add_work("Newer than the archive")
        shutil.rmtree(ModelVersion.objects.get(recipe="quick").folder)
    (either.folder / "secret").write_text("another secret")
    expected = (lasting(prototype), prototype.files()) if is_done else (lasting(either), either.files())
    line = [sys.executable, "-c", KILLED.format(after)]
    killed = subprocess.run(line, env=either.environment, input=archive.read_bytes(), capture_output=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    either.call("backup", tmp_path / "next.zip")
    assert (lasting(either), either.files()) == expected
    assert bool(index_of(tmp_path / "next.zip").problems) != is_done
    assert not (either.folder / "restoring").exists()
