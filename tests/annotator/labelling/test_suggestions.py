import re
from html import unescape
from urllib.parse import parse_qs
from uuid import uuid4

import pytest
from django.utils import timezone

from annotator.models import Job, Prediction, Project, Suggestion, Worker
from annotator.services.labelling import article_status, editing, predictions, suggestions
from annotator.services.learning import versions
from propaganda_app.celery import QUEUES
from tests.annotator.conftest import at, change, label, run_queued, state

pytestmark = pytest.mark.both_modes


@pytest.fixture
def workers(db):
    for queue in QUEUES:
        Worker.objects.create(name=queue, queue=queue, heartbeat=timezone.now())


@pytest.fixture
def panel(client, work):
    """Mark "vile", and give a function that gets its panel."""
    client.force_login(work.user)
    Project.objects.update(withheld=0)
    editing.mark_span(change(work), **at(work, "vile"))
    return lambda query="start=4&end=8": client.get(f"/work/{work.pk}/panel/?{query}").json()["panel"]


def behind(html, key):
    """The request that a key makes."""
    return unescape(re.search(rf'data-(?:post|get)="([^"]*)"\s+data-key="{key}"', html)[1])


def press(client, work, html, key):
    fields = parse_qs(behind(html, key)) | {"request_id": uuid4(), "quote": "vile"}
    return client.post(f"/work/{work.pk}/edit/", fields)


def test_a_suggestion_is_stored_when_shown_and_is_no_label(workers, starter, work, panel):
    assert "The model is reading" in panel()
    run_queued()
    assert not Suggestion.objects.exists()
    assert "Suggested by starter" in panel()
    shown = Suggestion.objects.get()
    assert (shown.prediction.version, sum(shown.techniques.values())) == (starter, pytest.approx(1, abs=1e-3))
    assert state(work) == [("vile", "open")]


def test_no_technique_is_suggested_for_an_innocent_span(client, workers, starter, work, panel, monkeypatch):
    monkeypatch.setattr("ml.neural.model.Model.innocent", lambda _, text, spans, language: [True])
    panel()
    run_queued()
    assert "looks innocent" in panel()
    assert "looks innocent" not in panel("start=4&end=8&given=target")
    press(client, work, panel(), "x")
    row = work.annotations.live().get()
    assert (row.kind, row.suggestion.outcome(row)) == ("none", "accepted")


@pytest.mark.parametrize(("key", "outcome"), [("Enter", "accepted"), ("b", "corrected"), ("x", "rejected")])
def test_what_the_person_did_with_it_is_stored(client, workers, starter, work, panel, key, outcome):
    panel()
    run_queued()
    press(client, work, panel(), key)
    row = work.annotations.live().get()
    assert row.suggestion.outcome(row) == outcome
    assert {answer["origin"] for answer in row.answers} == {"Enter": {"model"}, "b": {"implied"}, "x": set()}[key]


def test_enter_cannot_overwrite_a_label(workers, starter, work, panel):
    label(work, "vile", "Slogans")
    panel()
    run_queued()
    assert 'data-key="Enter"' not in panel()
    assert state(work) == [("vile", "Slogans")]


def test_a_late_suggestion_skips_no_question_for_someone_already_walking(workers, starter, panel):
    onward = behind(panel(), "2")
    run_queued()
    assert re.search(r'aria-current="step"\s+data-question="(\w+)"', panel(onward))[1] == "target"


def test_a_prediction_is_for_the_whole_set_of_spans(workers, starter, work, panel):
    for quote in ("evil", "plot", "rats", "swamp", "back"):
        editing.mark_span(change(work), **at(work, quote))
        assert "Suggested by" not in panel()
        run_queued()
        assert "Suggested by" in panel()
    assert Prediction.objects.filter(probabilities__isnull=False).count() == predictions.KEPT
    assert Suggestion.objects.count() == 5
    editing.undo(change(work))
    assert "Suggested by" in panel()


def test_another_persons_suggestion_cannot_be_attached(client, workers, starter, work, panel, teammate):
    panel()
    run_queued()
    html, theirs = panel(), article_status.own_assignment(article=work.article, user=teammate)
    client.force_login(teammate)
    press(client, theirs, html, "Enter")
    assert theirs.annotations.get().suggestion is None


def test_without_a_worker_the_page_says_so_and_labelling_goes_on(client, starter, work, panel):
    assert suggestions.NO_WORKER in panel()
    press(client, work, panel(), "d")
    assert state(work) == [("vile", "Doubt")]


def test_a_job_that_never_reaches_a_worker_is_told(workers, starter, panel):
    assert "held up" not in panel()
    Job.objects.update(created_at=timezone.now() - suggestions.HELD_UP_AFTER)
    assert "held up" in panel()


def test_a_poll_gets_a_panel_only_when_it_has_changed(client, workers, starter, work, panel):
    offer = client.get(f"/work/{work.pk}/panel/").json()["state"]["offer"]["stamp"]

    def poll():
        stamp = re.search(r'data-stamp="(\w+)"', shown)[1]
        return client.get(f"/work/{work.pk}/panel/?start=4&end=8&revision=1&poll={stamp}&offer={offer}").json()

    shown = panel()
    assert poll() == {"isUnchanged": True}
    Job.objects.update(stage="Loading the model")
    shown = poll()["panel"]
    assert "Loading the model" in shown
    assert poll() == {"isUnchanged": True}
    run_queued()
    shown = poll()["panel"]
    assert "Suggested by" in shown
    editing.note_span(change(work), **at(work, "vile"), comment="from another tab")
    assert poll()["state"]["spans"][0]["comment"] == "from another tab"


def test_the_first_models_download_and_failure_are_told(workers, panel):
    versions.ensure_starter()
    Job.objects.filter(kind="starter").update(state="running", stage="Downloading the encoder")
    assert "Downloading the encoder" in panel()
    Job.objects.filter(kind="starter").update(state="failed", error="No connection.", finished_at=timezone.now())
    assert "No connection." in panel()
    assert versions.ensure_starter().state == "failed"
    assert versions.ensure_starter(at_once=True).state == "queued"


def test_a_failing_model_is_told_and_not_asked_again_at_once(workers, starter, panel, monkeypatch):
    monkeypatch.setattr("ml.neural.Model.predict", lambda *_: bytearray(2**60))
    panel()
    run_queued()
    assert "The model failed. The machine ran out of memory." in panel()
    assert Job.objects.filter(kind="suggest").count() == 1


def test_a_held_poll_records_nothing_as_shown_to_someone_who_has_gone_on(
    client, workers, starter, work, panel, monkeypatch
):
    def meanwhile(job):
        run_queued()
        label(work, "vile", "Doubt")

    job = re.search(r'data-job="(\d+)"', panel())[1]
    monkeypatch.setattr("annotator.web.holding.until_ended", meanwhile)
    assert client.get(f"/work/{work.pk}/panel/?start=4&end=8&job={job}").json() == {"isUnchanged": True}
    assert not Suggestion.objects.exists()


def test_in_a_crowd_a_save_leaves_asking_the_model_to_the_pages_next_request(
    client, workers, starter, work, monkeypatch
):
    client.force_login(work.user)
    monkeypatch.setattr("annotator.web.turns.is_backed_up", lambda: True)
    mark = {"action": "mark", "start": 4, "end": 8, "quote": "vile", "request_id": uuid4(), "tab": "a", "revision": 0}
    assert "data-waiting" in client.post(f"/work/{work.pk}/edit/", mark).json()["panel"]
    assert not Job.objects.filter(kind="suggest").exists()
    client.get(f"/work/{work.pk}/panel/?start=4&end=8&poll=")
    assert Job.objects.filter(kind="suggest").count() == 1
