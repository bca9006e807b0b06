"""What each released format stored opens whole in this release.

Where a migration changes a stored value or an export on purpose, allow for that here. Never make a fixture anew.
"""

import csv
import json
from io import StringIO

import pytest
from django.test import Client
from django.urls import reverse

from annotator import worker
from annotator.management.base import migrate
from annotator.models import Annotation, Article, Job, ModelVersion, Project, Snapshot, Suggestion, User
from annotator.services.corpus import span_search
from annotator.services.labelling import suggestions
from annotator.services.labelling.withholding import Withholding
from annotator.services.team import closing
from benchmarks.harness import PASSWORD
from ml.codebooks.files import built_in
from ml.text.documents import count_labels, read_snapshot
from tests.annotator.conftest import at, label, run_queued
from tests.backup import released
from tests.backup.instance import PASSING, Instance, all_rows
from tests.backup.sample_work import LOADED, NAME_CALLING, QUEUED_TEXT

pytestmark = pytest.mark.parametrize("number", released.NUMBERS or ["there is none"])


def test_its_data_folder_opens_whole(number, tmp_path):
    with Instance(released.unpack_folder(number, tmp_path / "data")).entered():
        migrate()
        assert_whole(number)
        assert_model_works(number)


@pytest.mark.servers
def test_its_archive_restores_whole_into_postgresql(number, new_server, tmp_path):
    assert_restored(number, new_server(number, tmp_path / "server"), tmp_path)


@pytest.mark.slow
def test_its_archive_restores_whole_into_sqlite(number, empty, tmp_path):
    empty.call("restore", released.unpack_archive(number, tmp_path / "backup.zip"))
    assert_restored(number, empty, tmp_path)


def assert_restored(number, instance, scratch):
    assert instance.files() == Instance(released.unpack_folder(number, scratch / "data")).files()
    with instance.entered():
        assert_whole(number, but=PASSING)


def assert_whole(number, but=()):
    found, project = all_rows(), Project.objects.get(is_reference=False)
    for table, recorded in released.expected(number)["tables"].items():
        if table not in but:
            rows = found[table][: recorded["rows"]]  # a later model adds to Django's permissions
            assert len(rows) == recorded["rows"], table
            digests = released.digests(rows) | {"taxonomy": recorded["columns"].get("taxonomy")}  # now a codebook
            if (number, table) == ("1", "annotator_article"):  # it counted what stood between spaces
                assert all(one.words == one.written_in.count_words(one.text) for one in Article.objects.all())
                digests["words"] = recorded["columns"]["words"]
            assert [name for name, digest in recorded["columns"].items() if digests.get(name) != digest] == [], table
    if number == "1":
        kinds = (Project, Annotation, Suggestion, ModelVersion)
        assert {row.codebook for kind in kinds for row in kind.objects.all()} == {built_in("ptc")}

    folder = released.FOLDER / number / "exports"
    recorded = {path.name: parsed(path.name, path.read_bytes()) for path in folder.iterdir()}
    exported = {name: parsed(name, data) for name, data in released.exported(project).items()}
    if number == "1":
        lines = [line for name in exported if name.endswith(".jsonl") for line in exported[name]]
        assert {line.pop("language") for line in lines} == {"en"}
    assert exported == recorded

    snapshot = Snapshot.objects.get()
    assert count_labels([one for role, one in read_snapshot(snapshot.path) if role == "train"]) == snapshot.labels > 0

    (article,) = project.articles.matching("breakwater")
    ruinous = span_search.search(User.objects.get(username="rey"), project, words="ruinous").first(9)
    assert {row.technique for row in Annotation.objects.filter(pk__in=ruinous)} == {LOADED, NAME_CALLING}
    client = Client(HTTP_HOST="localhost")
    assert client.post(reverse("sign-in"), {"username": "ada", "password": PASSWORD}).status_code == 302
    assert "breakwater" in client.get(f"/articles/{article.pk}/").text

    worker.run_job(Job.objects.get(kind=Job.Kind.IMPORT, state=Job.State.QUEUED).pk)
    assert project.articles.filter(text=QUEUED_TEXT).exists()


def parsed(name, data):
    """PostgreSQL keeps a JSON object's keys in an order of its own."""
    if name.endswith(".jsonl"):
        return [json.loads(line) for line in data.splitlines()]
    return list(csv.DictReader(StringIO(data.decode(), newline=""))) if name.endswith(".csv") else data


def assert_model_works(number):
    project = Project.objects.get(is_reference=False)
    # The encoder's 8-bit arithmetic differs a little between processors.
    assert released.model_says(project) == pytest.approx(released.expected(number)["model"], abs=0.1)

    work = User.objects.get(username="ada").assignments.get(status="open")
    label(work, "Odd text", LOADED)
    Job.objects.unfinished().delete()
    Job.objects.create(kind=Job.Kind.SUGGEST, project=project, subject=work.pk)
    run_queued()
    shown = suggestions.Adviser(Withholding.now(work)).suggest(at(work, "Odd text")["span"], ask=False)
    assert shown.prediction.version == project.versions.get(recipe="quick")
    assert sum(shown.techniques.values()) == pytest.approx(1, abs=0.01)


def test_its_project_can_be_deleted_without_a_trace(number, tmp_path):
    """It has a row in every table, which is why this is tested here."""
    instance = Instance(released.unpack_folder(number, tmp_path / "data"))
    with instance.entered():
        migrate()
        project = Project.objects.get(is_reference=False)
        closing.set_archived(project=project, archived=True)
        closing.delete(project=project, typed=project.name, user=User.objects.get(username="ada"))
        while Project.objects.exists():
            closing.go_on_deleting()
        left = {table.removeprefix("annotator_") for table, rows in all_rows().items() if rows and "annotator" in table}
        kept = {version.folder_name for version in ModelVersion.objects.filter(project=None)}
        assert not User.objects.exclude(imported_as="").exists()
    assert left <= {
        "user",
        "token",
        "passwordlink",
        "modelversion",
        "damage",
        "storedcodebook",
        "job",
        "worker",
        "sweeper",
    }
    assert [name for name in instance.files() if name != "secret" and name.split("/")[1] not in kept] == []
