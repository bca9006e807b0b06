"""Uploads whose techniques are not PTC's, and uploads across changes of the codebook."""

import json

import pytest
from django.core.management import call_command
from django.urls import reverse

from annotator.models import Annotation
from annotator.services.corpus import imported_articles, imports
from annotator.services.team import people
from ml.codebooks import edits
from ml.codebooks.files import built_in
from tests.annotator.codebooks.conftest import edit
from tests.annotator.conftest import label, run_queued
from tests.annotator.corpus.imports.conftest import PLAN, causes, jsonl, labelled, span

SEMEVAL = {
    "a.jsonl": labelled(span("vile", "Straw_Man")) + labelled(span("fools", "Appeal_to_Time"), text=f"{PLAN} Now.")
}


def techniques(project):
    return sorted(
        Annotation.objects.live().filter(assignment__article__project=project).values_list("technique", flat=True)
    )


@pytest.fixture
def answer(client, project, admin):
    def answer(job, **sent):
        client.force_login(admin)
        names = {"technique": list(job.report["unknown_techniques"])}
        page = client.post(reverse("import-again", args=[project.pk, job.pk]), names | sent, follow=True)
        run_queued()
        project.refresh_from_db()
        job.refresh_from_db()
        return page

    return answer


def test_semevals_own_layout_comes_in_with_its_spans(upload):
    project = people.create_project(name="SemEval", codebook=built_in("semeval-2023"))
    files = {
        "data/en/train-articles-subtask-3/article111.txt": PLAN,
        "data/en/train-articles-subtask-3/article112.txt": "Nothing here.",
        "data/en/train-articles-subtask-1/article113.txt": "Labelled for its genre alone.",
        "data/en/train-labels-subtask-1.txt": "113\topinion\n",
        "data/en/train-labels-subtask-3.txt": "111\t1\tAppeal_to_Time\n112\t1\t\n",
        "data/en/train-labels-subtask-3.template": f"111\t1\t{PLAN}\n",
        "data/en/train-labels-subtask-3-spans.txt": "111\tAppeal_to_Time\t2\t6\n",
        "data/en/train-labels-subtask-3-spans/article111-labels-subtask-3.txt": "111\tAppeal_to_Time\t2\t6\n",
        "data/fr/train-articles-subtask-3/article211.txt": "Ses étiquettes ne sont pas dans le dossier.",
    }
    job = upload(files, into=project)
    assert (job.report["refused"], job.report["skipped"]) == (0, 3), causes(job)
    assert techniques(project) == ["Appeal_to_Time"]
    statuses = dict(project.articles.values_list("text", "status"))
    assert [statuses.pop(text) for text in (PLAN, "Nothing here.")] == ["gold", "gold"]
    assert list(statuses.values()) == ["new", "new"]


def test_the_built_in_codebook_that_has_the_names_can_take_over(client, project, admin, upload, answer):
    job = upload(SEMEVAL, user=admin)
    assert techniques(project) == ["Whataboutism,Straw_Men,Red_Herring"]
    client.force_login(admin)
    assert 'value="switch">Use SemEval' in client.get(reverse("report", args=[project.pk, job.pk])).text
    answer(job, step="switch")
    assert (project.codebook, techniques(project)) == (built_in("semeval-2023"), ["Appeal_to_Time", "Straw_Man"])
    assert (job.state, job.report["imported"], job.report["refused"], job.report["taken_back"]) == ("done", 2, 0, False)


def test_but_not_from_one_with_other_labels(project, admin, work, upload, answer):
    label(work, "vile", "Doubt")
    assert "has other labels" in answer(upload(SEMEVAL, user=admin), step="switch").text
    assert project.codebook == built_in()


def test_unknown_names_can_be_added(project, admin, upload, answer):
    spans = span("vile", "Appeal_to_Time"), span("plan", "Сарказм"), span("fools", "Noise")
    job = upload({"a.jsonl": labelled(*spans)}, user=admin)
    answer(job, step="add", **{f"technique-{list(job.report['unknown_techniques']).index('Noise')}": "="})
    assert techniques(project) == ["Appeal_to_Time", "Сарказм"]
    assert project.codebook.techniques["Appeal_to_Time"].definition


def test_a_list_of_labels_is_known_by_the_projects_own_names(upload):
    project = people.create_project(name="Own", codebook=edits.flat(["Smear", "Boast"]))
    tags = [{"start": 2, "end": 6, "type": "Smear"}]
    upload({"a.jsonl": jsonl({"text": PLAN, "tags": tags})}, into=project)
    assert techniques(project) == ["Smear"]


def test_after_a_merge_an_upload_is_the_same_and_can_be_taken_back(project, admin, upload):
    files = {"a.jsonl": labelled(span("vile", "Slogans"))}
    upload({"a.txt": PLAN})
    first = upload(files)
    edit(project, edits.merge, "Slogans", "Doubt")
    second = upload(files)
    assert (second.report["differing"], techniques(project)) == (0, ["Doubt"])
    for job in (second, first):
        imports.take_back(job=job, user=admin)
    assert (techniques(project), project.articles.get().status) == ([], "new")


def test_a_merge_during_an_import_reaches_its_labels(project, upload, monkeypatch):
    store = imported_articles.Intake.store

    def merge_first(*arguments):
        edit(project, edits.merge, "Slogans", "Doubt")
        run_queued()
        store(*arguments)

    monkeypatch.setattr(imported_articles.Intake, "store", merge_first)
    upload({"a.jsonl": labelled(span("vile", "Slogans"))})
    run_queued()
    assert techniques(project) == ["Doubt"]


@pytest.mark.parametrize(
    ("pattern", "codebook"),
    [("arpro-test", "semeval-2023"), ("slavic-ru", "slavic-2025")]
    + [
        pytest.param(*one, marks=pytest.mark.slow) for one in [("arpro-*", "semeval-2023"), ("slavic-*", "slavic-2025")]
    ],
)
def test_a_real_corpus_comes_in_and_goes_out_exactly(db, corpora_dir, tmp_path, pattern, codebook):
    def content(files):
        rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
        spans = {row.get("text") or row["paragraph"]: row.get("spans", row.get("labels")) for row in rows}
        return {text: {(s["start"], s["end"], s["technique"]) for s in found} for text, found in spans.items()}, rows

    files = list(corpora_dir.glob(f"{pattern}.jsonl"))
    call_command("import_articles", *files, "--project", "New", "--codebook", codebook)
    call_command("export_annotations", "--project", "New", "--format", "jsonl", "--out", tmp_path / "out.jsonl")
    exported, rows = content([tmp_path / "out.jsonl"])
    assert exported == content(files)[0]
    assert {row["status"] for row in rows} == {"gold"}
    assert {row["language"] for row in rows} <= {"ar", "bg", "pl", "ru"}
