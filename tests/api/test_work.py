import io
import json
from uuid import uuid4

import pytest
from django.core import serializers

from annotator.models import Assignment, Job, User, Worker
from annotator.services.jobs import jobs, sweeper
from annotator.services.labelling import analyses, editing, proposals, withholding
from ml.codebooks.files import built_in
from ml.proposals import Proposal
from ml.text.documents import Span
from tests.annotator.conftest import TEXT, change, label, run_queued, state
from tests.api.conftest import Client, error_of, passage

VILE, RATS = passage(TEXT, "vile"), passage(TEXT, "swamp rats")


@pytest.fixture
def edit(work):
    client = Client(work.user)
    return lambda action, **body: client.post(f"assignments/{work.pk}/{action}/", body)


def test_text_and_offsets_are_kept_exactly(project, annotator):
    client, text = Client(annotator), "\ufeff  🔥 A\r\n vile \0plan \n"
    first, again = (client.post(f"projects/{project.pk}/articles/", {"text": text, "id": "a-1"}) for _ in range(2))
    assert (first.status_code, again.status_code, first.json()) == (201, 200, again.json())
    assert first.json()["text"] == text.replace("\0", "\ufffd")
    work = client.post(f"projects/{project.pk}/next/").json()
    quoted = passage(text, " vile ")
    client.post(f"assignments/{work['id']}/annotations/", quoted | {"technique": "Doubt"})
    client.post(f"assignments/{work['id']}/submit/")
    (row,) = client.all(f"projects/{project.pk}/annotations/", settled=True)
    assert {key: row[key] for key in quoted} == quoted
    assert client.post(f"projects/{project.pk}/next/").status_code == 204


def test_offsets_in_utf16_units_are_refused(work, edit):
    assert error_of(edit("annotations", start=5, end=9, text="vile", technique="Doubt")) == (409, "refused")
    assert state(work) == []


def test_a_span_is_labelled_noted_moved_and_deleted(work, edit):
    wider = passage(TEXT, "vile plan")
    edit("annotations", **VILE, technique="Doubt")
    edit("annotations", **VILE, technique="Slogans")
    edit("annotations", **VILE, technique="Loaded_Language", replaces="Doubt", answers=["target"])
    edit("annotations/note", **VILE, comment="Hm", unsure=True)
    edit("annotations/move", **VILE, to=wider)
    (row,) = edit("annotations/delete", **wider, technique="Slogans").json()["annotations"]
    assert [row[key] for key in ("text", "technique", "comment", "unsure")] == [
        "vile plan",
        "Loaded_Language",
        "Hm",
        True,
    ]
    assert [step["origin"] for step in row["answers"]] == ["person", "implied", "implied", "implied"]
    assert [len(edit(action).json()["annotations"]) for action in ("undo", "redo")] == [2, 1]
    edit("annotations", **RATS)
    assert "no technique yet" in edit("submit").json()["error"]["message"]


def test_a_request_that_is_sent_again_counts_once(work, edit):
    label(work, "vile", "Doubt")
    label(work, "evil", "Doubt")
    for action in ("undo", "submit"):
        id = str(uuid4())
        first, second = edit(action, request_id=id), edit(action, request_id=id)
        assert (second.status_code, second.json()) == (200, first.json())
    assert state(work) == [("vile", "Doubt")]


def test_a_request_id_that_is_used_for_another_request_is_refused(work, edit):
    id = str(uuid4())
    edit("annotations", **passage(TEXT, "vile"), technique="Doubt", request_id=id)
    for action, body in [("annotations", passage(TEXT, "evil") | {"technique": "Doubt"}), ("undo", {})]:
        answer = edit(action, **body, request_id=id)
        assert error_of(answer) == (409, "refused")
        assert "used for another request" in answer.json()["error"]["message"]
    assert state(work) == [("vile", "Doubt")]


def test_annotations_are_filtered(project, work, reviewer, django_assert_max_num_queries):
    for quote, decision in [("vile", "Doubt"), ("evil", "Slogans"), ("plot", "none"), ("rats", "Slogans")]:
        label(work, quote, decision)
    editing.undo(change(work))
    client = Client(reviewer)

    def quotes(**query):
        with django_assert_max_num_queries(8):
            return [row["text"] for row in client.all(f"projects/{project.pk}/annotations/", **query)]

    assert quotes() == quotes(annotator="annotator", submitted=False, article=work.article_id) == ["vile", "evil"]
    assert [row["text"] for row in client.all(f"projects/{project.pk}/annotations/", limit=1)] == ["vile", "evil"]
    assert (quotes(technique="Slogans"), quotes(kind="none")) == (["evil"], ["plot"])
    assert quotes(settled=True) == quotes(gold=True) == quotes(annotator="reviewer") == quotes(unsure=True) == []


@pytest.mark.usefixtures("starter", "workers")
def test_a_suggestion_becomes_a_label_only_by_a_request(work, edit):
    assert error_of(edit("suggestion", **VILE)) == (409, "refused")
    edit("annotations", **VILE)
    assert edit("suggestion", **VILE).status_code == 202
    shown = edit("suggestion", **VILE).json()["suggestion"]
    assert state(work) == [("vile", "open")]
    assert edit("annotations", **RATS, technique="Doubt", suggestion=shown["id"]).status_code == 409
    (row,) = edit("annotations", **VILE, technique=shown["technique"], suggestion=shown["id"]).json()["annotations"]
    assert (row["suggestion"]["outcome"], {step["origin"] for step in row["answers"]}) == ("accepted", {"model"})


@pytest.mark.usefixtures("workers")
@pytest.mark.parametrize("setting", [{"suggestions": "never"}, {"suggestions": "after"}, {"withheld": 1}])
def test_what_the_project_withholds_is_not_given(project, work, edit, starter, setting):
    type(project).objects.update(**setting)
    propose(work, starter, RATS)
    edit("annotations", **VILE)
    edit("suggestion", **VILE)
    answer = edit("suggestion", **VILE)
    assert (answer.status_code, answer.json()["suggestion"]) == (200, None)
    assert "Slogans" not in Client(work.user).get(f"assignments/{work.pk}/proposals/").text


def propose(work, version, *passages):
    techniques = dict.fromkeys(built_in().techniques, 0.0) | {"Slogans": 1.0}
    found = [Proposal(Span(p["start"], p["end"]), 0.9, techniques) for p in passages]
    proposals.store_scan(work.article, version, found)


def test_proposals_are_accepted_or_rejected(project, work, edit, starter):
    propose(work, starter, VILE, RATS)
    client = Client(work.user)
    first, second = client.get(f"assignments/{work.pk}/proposals/").json()["proposals"]
    assert (second["text"], client.all(f"projects/{project.pk}/annotations/")) == ("swamp rats", [])
    edit("proposals/accept", proposals=[first["id"]])
    rows = edit("annotations", **RATS, technique="none", proposed=True).json()["annotations"]
    assert [(row["technique"], row["proposed"]) for row in rows] == [("Slogans", True), ("", True)]
    assert client.get(f"assignments/{work.pk}/proposals/").json()["proposals"] == []


@pytest.mark.usefixtures("starter", "workers")
def test_an_analysed_text_is_not_kept(project, reviewer, settings):
    def files():
        return {path for path in settings.DATA_DIR.rglob("*") if path.is_file() and path.parent.name != "rates"}

    client, text, before = Client(reviewer), f"The vile plan {uuid4().hex}", files()
    found = client.post(f"projects/{project.pk}/analyses/", {"text": text, "spans": [{"start": 4, "end": 8}]}).json()
    (span,) = found["spans"]
    assert (found["state"], span.pop("text")) == ("done", "vile")
    assert sum(span["techniques"].values()) == pytest.approx(1, abs=1e-3)
    assert client.get(f"analyses/{found['id']}/").json()["spans"] == [span]
    assert "vile" not in serializers.serialize("json", Job.objects.all())
    assert (project.articles.count(), files()) == (0, before)


@pytest.mark.usefixtures("starter", "workers")
def test_an_analysis_that_cannot_be_made_says_why(project, article, admin, monkeypatch):
    def cause(text="A plan", **body):
        return Client(admin).post(f"projects/{project.pk}/analyses/", {"text": text, **body}).json()["error"]["message"]

    spans = [{"start": 0, "end": 6}]
    editing.submit(change(Assignment.objects.create(article=article, is_gold=True)))
    Assignment.objects.create(article=article, user=admin, is_practice=True)
    monkeypatch.setattr(withholding, "learned_by", lambda version: {article.hash})
    assert "Give the `spans`" in cause()  # or no spans would pass for no propaganda
    assert "does not fit" in cause("Short", spans=spans)
    assert "yet to label" in cause(TEXT, spans=spans)
    Worker.objects.all().delete()
    assert "No worker" in cause(spans=spans)


@pytest.mark.usefixtures("starter", "workers")
def test_a_text_that_no_worker_comes_for_is_deleted(project, reviewer, monkeypatch):
    monkeypatch.setattr(jobs, "dispatch", lambda job: None)
    client, body = Client(reviewer), {"text": "A plan", "spans": [{"start": 2, "end": 6}], "wait": 0}
    answers = [client.post(f"projects/{project.pk}/analyses/", body) for _ in range(analyses.MOST_AT_ONCE + 1)]
    assert [answer.status_code for answer in answers] == [202] * analyses.MOST_AT_ONCE + [409]
    assert answers[0].json()["spans"] is None
    sweeper.sweep()
    assert len(list(jobs.texts_folder().iterdir())) == analyses.MOST_AT_ONCE
    monkeypatch.setattr(sweeper, "KEEP_ROUTINE_JOBS", -sweeper.KEEP_ROUTINE_JOBS)
    sweeper.sweep()
    assert list(jobs.texts_folder().iterdir()) == []
    run_queued()
    assert "Send it again" in client.get(f"analyses/{answers[0].json()['id']}/").json()["error"]


def test_the_plan_does_not_count_gold_that_its_reader_is_practising_on(project, article, admin):
    project.articles.update(split="train")
    label(gold := Assignment.objects.create(article=article, is_gold=True), "vile", "Doubt")
    editing.submit(change(gold))
    client = Client(admin)
    assert client.get(f"projects/{project.pk}/training/").json()["own"]["labels"] == 1
    Assignment.objects.create(article=article, user=admin, is_practice=True)
    assert client.get(f"projects/{project.pk}/training/").json()["own"]["labels"] == 0


@pytest.mark.parametrize("name", ["ana", "ana (imported)"])
def test_lists_and_exports_know_an_imported_author_by_the_same_names(project, article, reviewer, name):
    author = User.objects.create(username="imported-1", imported_as="ana", is_active=False)
    label(theirs := Assignment.objects.create(article=article, user=author), "vile", "Doubt")
    editing.submit(change(theirs))
    client = Client(reviewer)
    assert len(client.all(f"projects/{project.pk}/annotations/", annotator=name)) == 1
    assert client.get(f"projects/{project.pk}/export/summary/", {"annotator": name}).json()["labels"] == 1


def named(name, content):
    file = io.BytesIO(content)
    file.name = name
    return file


def test_an_import_is_mended_exported_and_taken_back(project, reviewer):
    client = Client(reviewer)
    line = json.dumps({"text": TEXT, "spans": [VILE | {"technique": "Nasty words"}]}).encode()
    id = client.post(f"projects/{project.pk}/imports/", {"files": [named("a.jsonl", line)]}, "multipart").json()["id"]
    run_queued()
    report = client.get(f"imports/{id}/").json()["report"]
    assert (report["refused"], report["unknown_techniques"]) == (1, {"Nasty words": 1})
    client.post(f"imports/{id}/again/", {"techniques": {"Nasty words": "Loaded_Language"}})
    run_queued()
    assert [job["state"] for job in client.all(f"projects/{project.pk}/jobs/")] == ["done"]
    assert client.get(f"projects/{project.pk}/export/summary/").json()["labels"] == 1
    exported = json.loads(b"".join(client.get(f"projects/{project.pk}/export/?format=jsonl").streaming_content))
    assert [(span["text"], span["technique"]) for span in exported["spans"]] == [("vile", "Loaded_Language")]
    taken = client.post(f"imports/{id}/take-back/")
    assert (taken.status_code, taken.json()["report"]["removed"], taken.json()["report"]["archived"]) == (200, 1, 0)


def test_a_model_is_retrained_downloaded_installed_and_activated(project, work, admin, outsider, starter):
    client, there = Client(admin), Client(outsider)
    assert "nothing to train on" in client.post(f"projects/{project.pk}/training/").json()["error"]["message"]
    project.articles.update(split="train")
    label(work, "vile", "Doubt")
    editing.submit(change(work))
    job = client.post(f"projects/{project.pk}/training/").json()
    assert client.post(f"projects/{project.pk}/training/").status_code == 409
    run_queued()
    version = client.get(f"jobs/{job['id']}/").json()["version"]
    data = b"".join(client.get(f"projects/{project.pk}/models/{version}/download/").streaming_content)

    models = f"projects/{outsider.memberships.get().project_id}/models/"
    assert there.get(f"{models}{version}/download/").status_code == 404
    installed = [there.post(models, {"file": named("model.zip", data)}, "multipart") for _ in range(2)]
    assert [answer.status_code for answer in installed] == [201, 200]
    there.post(f"{models}{installed[0].json()['id']}/activate/")
    assert [(row["name"], row["active"]) for row in there.all(models)] == [("starter", False), ("v1 quick", True)]
