import resource
import shutil
import stat
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from django.db import connection

from annotator.backup import shelf
from annotator.backup.archive import index_of
from annotator.models import Job, ModelVersion, Project, Snapshot, User
from annotator.services.corpus import imports
from benchmarks.client import Client
from benchmarks.harness import Part, wait_for
from ml.text.documents import Span
from tests.annotator.conftest import label
from tests.backup.conftest import on, slow_on
from tests.backup.instance import refusal, tables_in


def test_it_goes_to_the_data_folder_or_where_it_is_told_and_only_its_owner_can_read_it(laptop, tmp_path):
    said = laptop.call("backup")
    (default,) = (laptop.folder / "backups").glob("*.zip")
    assert f"2 projects, 7 users and 14 articles to {default}" in said
    laptop.call("backup", "--out", f"{tmp_path}/nightly/")
    (nightly,) = (tmp_path / "nightly").iterdir()
    first = index_of(nightly)
    laptop.call("backup", nightly)
    assert index_of(nightly).created_at > first.created_at
    for path in default, nightly:
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert (sorted(index_of(path).files), index_of(path).problems) == (sorted(laptop.files()), [])
    with laptop.entered():
        assert shelf.latest() == (index_of(nightly).created_at, nightly.stat().st_size, str(nightly))


def test_it_replaces_no_other_file_and_needs_something_to_back_up(laptop, empty):
    before = laptop.dump()
    assert "is not an archive" in refusal(laptop, "backup", laptop.folder / "db.sqlite3")
    assert laptop.dump() == before
    assert "nothing to back up" in refusal(empty, "backup")
    assert not list(empty.folder.glob("backups/*"))


def test_one_that_runs_out_of_room_leaves_the_last_one_as_it_was(laptop, archive, tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    target = shutil.copy(archive, tmp_path / "out/backup.zip")
    with monkeypatch.context() as patch:
        patch.setattr("ml.store.folders.RESERVE", 10**18)
        patch.setattr("ml.store.folders.RESERVED_SHARE", 1)
        assert refusal(laptop, "backup", target).endswith("No space left on device.")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (archive.stat().st_size // 2, limits[1]))
    try:
        line = refusal(laptop, "backup", target)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert line == f"The backup {target} could not be written: File too large."
    assert [path.read_bytes() for path in target.parent.iterdir()] == [archive.read_bytes()]


def test_damaged_and_missing_files_are_named_and_the_labels_are_backed_up(laptop, archive, tmp_path, capsys):
    with laptop.entered():
        starter, quick, removed = ModelVersion.objects.order_by("pk")
        ModelVersion.objects.filter(pk=removed.pk).update(removed_at=removed.created_at)
        shutil.rmtree(removed.folder)
        shutil.rmtree(starter.folder)
        (quick.folder / "heads.safetensors").write_bytes(b"cut off")
        Snapshot.objects.get().path.write_text("{}")
    laptop.call("backup", tmp_path / "backup.zip")
    assert [line.partition(":")[0] for line in capsys.readouterr().err.splitlines()] == [
        "The starter model is missing or unreadable",
        "The model v1 of “My project” is damaged, and was backed up as it is",
        "A snapshot is damaged, and was backed up as it is",
    ]
    assert len(index_of(tmp_path / "backup.zip").problems) == 3
    assert tables_in(tmp_path / "backup.zip")["annotator_annotation"] == tables_in(archive)["annotator_annotation"]


def test_it_holds_the_files_that_its_rows_name_though_they_come_and_go(laptop, tmp_path):
    def upload():
        (path := tmp_path / "late.txt").write_text("It came late.")
        files = [(path.name, path)]
        imports.start_import(project=Project.objects.first(), user=None, upload=files, received=True)

    def clear():
        Job.objects.filter(kind=Job.Kind.IMPORT).update(finished_at="2000-01-01T00:00Z")
        imports.clear_finished_uploads()

    # As each pass over the files begins, and once the rows are being read.
    events = iter([lambda: (clear(), upload()), lambda: (clear(), upload()), lambda: None, clear])

    def progress(stage, done, total):
        if not done:
            elsewhere(next(events))

    with laptop.entered():
        index = shelf.save(tmp_path / "backup.zip", progress)
    (job,) = [job for job in tables_in(tmp_path / "backup.zip")["annotator_job"] if '"files"' in job["params"]]
    (name,) = [name for name in index.files if name.startswith("uploads/")]
    assert name.split("/")[1] in job["params"]
    assert index.problems == []
    assert next(events, None) is None


def elsewhere(action):
    """On another connection, which must not have to wait."""

    def run():
        try:
            action()
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        pool.submit(run).result(timeout=20)


@on("either")
def test_a_save_between_two_tables_is_neither_held_up_nor_half_in_the_archive(either, tmp_path):
    def progress(stage, done, total):
        if (stage, done) == ("Copying tables", 2):  # the annotations are written, and their assignments are not
            elsewhere(
                lambda: label(User.objects.get(username="ada").assignments.get(status="open"), "tab", "Repetition")
            )

    either.call("backup", tmp_path / "before.zip")
    with either.entered():
        shelf.save(tmp_path / "during.zip", progress)
    assert tables_in(tmp_path / "during.zip") == (before := tables_in(tmp_path / "before.zip"))
    assert len(either.rows()["annotator_edit"]) == len(before["annotator_edit"]) + 1


@slow_on("either")
def test_a_running_server_is_backed_up_down_a_pipe_while_people_save_and_cannot_be_restored_over(either, tmp_path):
    def save(client):
        editor = client.add_article(f"An article for {id(client)}. " + "word " * 2000)
        for start in range(len(editor.text) - 5, 100, -5):
            editor.label(Span(start, start + 4), "Loaded_Language")
            if stop.wait(0.02):
                return

    (web := Part(either, "web")).start()
    try:
        stop, clients = Event(), [Client(either.url).sign_in("ada")]
        clients += [Client(either.url) for _ in range(2)]
        for client in clients[1:]:
            client.session.cookies.update(clients[0].session.cookies)
        with ThreadPoolExecutor() as pool:
            saving = [pool.submit(save, client) for client in clients]
            try:
                wait_for(lambda: all(one.acknowledged for one in clients) or any(one.done() for one in saving))
                earlier = {change.request_id.hex for client in clients for change in client.acknowledged}
                piped = subprocess.run([*either.program, "backup", "-"], env=either.environment, capture_output=True)
            finally:
                stop.set()
        assert [future.exception() for future in saving] == [None] * 3
        assert piped.returncode == 0, piped.stderr
        (archive := tmp_path / "backup.zip").write_bytes(piped.stdout)
        assert "Stop it before you restore" in refusal(either, "restore", archive, "--replace")
    finally:
        web.stop()

    tables = tables_in(archive)
    assert earlier < {edit["request_id"] for edit in tables["annotator_edit"]}
    edits = Counter(edit["assignment_id"] for edit in tables["annotator_edit"])
    labels = Counter(row["assignment_id"] for row in tables["annotator_annotation"])
    revisions = {work["id"]: work["revision"] for work in tables["annotator_assignment"]}
    for work in (client.acknowledged[0].work for client in clients):
        assert edits[work] == labels[work] == revisions[work]
