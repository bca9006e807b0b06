"""Proposals, withholding and precedents."""

import dataclasses
import html
import re
import shutil
from urllib.parse import parse_qsl
from uuid import uuid4

import pytest
from django.utils import timezone

from annotator import worker
from annotator.models import Article, Assignment, BlindingTrial, Project, Suggestion, Worker
from annotator.services.corpus import imports
from annotator.services.labelling import article_status, editing, precedents, predictions, proposals
from annotator.services.labelling.withholding import Withholding
from annotator.services.learning import versions
from ml.codebooks.files import built_in
from ml.proposals import Proposal
from ml.store.manifest import Manifest
from ml.text.documents import Span
from propaganda_app.celery import QUEUES
from tests.annotator.conftest import at, change, label, run_queued, state

DOUBT = {technique: 0.87 if technique == "Doubt" else 0.01 for technique in built_in().techniques}


@pytest.fixture(autouse=True)
def workers(db):
    for queue in QUEUES:
        Worker.objects.create(name=queue, queue=queue, heartbeat=timezone.now())


def configure(work, **fields):
    Project.objects.update(**fields)
    work.article.project.refresh_from_db()


def later_version(project, starter, **manifest):
    version = versions.draft_version(project)
    shutil.copytree(starter.folder, version.folder)
    dataclasses.replace(Manifest.read(version.folder), **manifest).write(version.folder)
    versions.activate(project=project, version=versions.add_version(version), user=None)
    return version


def propose(work, version, *quotes):
    proposals.store_scan(work.article, version, [Proposal(at(work, q)["span"], 0.9, DOUBT) for q in quotes])


def offered(work, version):
    return [
        (work.article.text[p.start : p.end], p.technique)
        for p in proposals.offered(Withholding(work, version)).proposals
    ]


def panel(client, work, quote):
    client.force_login(work.user)
    return client.get(f"/work/{work.pk}/panel/", at(work, quote)["span"]._asdict())


def test_a_rejection_outlasts_a_later_model_with_other_edges(project, work, starter):
    propose(work, starter, "evil foreign plot", "swamp rats")
    label(work, "evil foreign plot", "none", proposed=True)
    later = later_version(project, starter)
    propose(work, later, "The evil foreign", "plot is back, say", "swamp rats")
    assert [quote for quote, _ in offered(work, later)] == ["plot is back, say", "swamp rats"]
    assert predictions.spans_of(work) == []
    editing.mark_span(change(work), **at(work, "evil foreign plot"))
    assert state(work) == [("evil foreign plot", "open")]


def test_accepting_several_is_one_edit_that_leaves_a_persons_decision(project, work, annotator, starter):
    propose(work, starter, "vile", "evil", "swamp rats")
    elsewhere = imports.add_pasted(project=project, user=annotator, text="Other news of the day", metadata={})[0]
    proposals.store_scan(elsewhere, starter, [Proposal(Span(0, 1), 0.9, DOUBT)])
    label(work, "rats", "Slogans")
    proposals.accept(change(work), ids=range(10_000))
    assert state(work) == [("evil", "Doubt"), ("rats", "Slogans"), ("vile", "Doubt")]
    row = work.annotations.live().first()
    assert (row.proposed, row.suggestion.outcome(row), row.answers[0]["origin"]) == (True, "accepted", "implied")
    editing.undo(change(work))
    assert state(work) == [("rats", "Slogans")]


@pytest.mark.parametrize(
    ("settings", "afterwards"),
    [({"withheld": 1}, True), ({"suggestions": "after"}, True), ({"suggestions": "never"}, False)],
)
def test_the_server_holds_suggestions_back(client, work, starter, settings, afterwards):
    configure(work, **settings)
    propose(work, starter, "swamp rats")
    editing.mark_span(change(work), **at(work, "vile"))
    panel(client, work, "vile")
    run_queued()
    for quote in ("vile", "swamp rats"):
        answer = panel(client, work, quote).json()
        assert 'class="chance"' not in answer["panel"]
        assert "data-waiting" not in answer["panel"]
        assert "Doubt" not in str(answer["state"])
    proposals.accept(change(work), ids=range(10_000))
    assert not Suggestion.objects.exists()
    label(work, "vile", "Slogans")
    assert ("The model’s choice" in panel(client, work, "vile").json()["panel"]) == afterwards


def test_only_a_team_has_a_tenth_withheld_and_an_edge_cannot_change_the_lot(project, annotator, request):
    text = "".join(f"This is line {number} of many\n" for number in range(1000))
    article = imports.add_pasted(project=project, user=annotator, text=text, metadata={})[0]
    starts = [at for at in range(len(text)) if text.startswith("This", at)]

    def lots(shift):
        rules = Withholding(
            Assignment.objects.get(pk=article_status.own_assignment(article=article, user=annotator).pk), None
        )
        return [rules.by_lot(Span(start + shift, start + 12)) for start in starts]

    assert not any(lots(0))
    request.getfixturevalue("teammate")
    assert 70 < sum(lots(0)) < 130
    assert lots(0) == lots(5)


@pytest.mark.both_modes
def test_a_trial_is_the_first_decision_made_with_the_suggestion_ready(client, work, starter):
    configure(work, withheld=0.5)
    editing.mark_span(change(work), **at(work, "evil"))
    label(work, "evil", "Doubt")
    editing.mark_span(change(work), **at(work, "vile"))
    panel(client, work, "vile")
    run_queued()
    was_shown = "Suggested by" in panel(client, work, "vile").json()["panel"]
    label(work, "vile", "Slogans")
    editing.undo(change(work))
    label(work, "vile", "Doubt")
    panel(client, work, "vile")
    propose(work, starter, "swamp rats", "plot")
    label(work, "swamp rats", "Doubt", proposed=True)
    proposals.accept(change(work), ids=range(10_000))
    trial = BlindingTrial.objects.get()
    assert (trial.start, trial.decision, trial.withheld) == (4, "Slogans", not was_shown)
    assert trial.suggested == Suggestion.objects.get(start=4).technique


@pytest.mark.parametrize("is_withheld", [False, True])
def test_a_decision_made_before_the_answer_reached_the_page_is_no_trial(
    client, work, starter, monkeypatch, is_withheld
):
    configure(work, withheld=0.5)
    monkeypatch.setattr(Withholding, "by_lot", lambda *_: is_withheld)
    for quote, has_come in [("evil", False), ("vile", True)]:
        editing.mark_span(change(work), **at(work, quote))
        shown = panel(client, work, quote)
        run_queued()
        shown = panel(client, work, quote) if has_come else shown
        button = re.search(r'data-post="([^"]*decision=none[^"]*)"', shown.json()["panel"])[1]
        fields = dict(parse_qsl(html.unescape(button))) | {"quote": quote, "request_id": uuid4()}
        assert client.post(f"/work/{work.pk}/edit/", fields).status_code == 200
        editing.undo(change(Assignment.objects.get(pk=work.pk)))
        label(work, quote, "Doubt")  # by now, they have seen the model's
    assert list(BlindingTrial.objects.values_list("start", "withheld")) == [
        (at(work, "vile")["span"].start, is_withheld)
    ]


def test_a_model_does_not_pass_on_what_it_learned_from_another_person(client, project, work, teammate, starter):
    configure(work, withheld=0)
    version = later_version(project, starter, trained_on=[work.article.hash])
    propose(work, version, "swamp rats")
    label(work, "vile", "Doubt")
    assert offered(work, version) == [("swamp rats", "Doubt")]

    theirs = article_status.own_assignment(article=work.article, user=teammate)
    editing.mark_span(change(theirs), **at(work, "vile"))
    assert offered(theirs, version) == []
    assert "learned others’ labels" in panel(client, theirs, "vile").json()["panel"]
    assert "Proposed by" not in panel(client, theirs, "swamp rats").json()["panel"]


def test_a_model_whose_manifest_is_lost_may_have_learned_anything(project, work, teammate, starter):
    version = later_version(project, starter, trained_on=[work.article.hash])
    propose(work, version, "swamp rats")
    label(work, "vile", "Doubt")
    (version.folder / "manifest.json").unlink()
    assert offered(article_status.own_assignment(article=work.article, user=teammate), version) == []


@pytest.mark.both_modes
def test_precedents_come_only_from_settled_training_articles_that_one_may_see(
    client, project, work, teammate, outsider
):
    def plant(name, split="train", project=project, user=teammate, submit=True):
        article = imports.add_pasted(project=project, user=user, text=f"A vile plan in {name}.", metadata={})[0]
        Article.objects.filter(pk=article.pk).update(split=split)
        planted = article_status.own_assignment(article=article, user=user)
        label(planted, "vile", "Loaded_Language")
        if submit:
            editing.submit(change(planted))
        return article

    def shown():
        for _ in range(2):
            answer = client.get(f"/work/{work.pk}/precedents/", {"start": 4, "end": 8, "held": "argues"}).json()
            run_queued()
        return answer["html"]

    plant("dev", split="dev"), plant("test", split="test"), plant("unfinished", submit=False)
    plant("elsewhere", project=outsider.memberships.get().project, user=outsider)
    settled = plant("settled")
    Article.objects.filter(pk=work.article_id).update(split="train")
    label(work, "evil", "Loaded_Language")
    editing.submit(change(work))
    client.force_login(work.user)
    importing = project.jobs.create(kind="import", state="running")
    client.get(f"/articles/{work.article_id}/")
    run_queued()
    assert shown() == ""  # nothing is encoded during an import
    importing.delete()
    project.jobs.filter(kind="index").update(finished_at=timezone.now() - precedents.INDEX_EVERY)
    client.get(f"/articles/{work.article_id}/")
    run_queued()
    assert shown().count("<mark>") == 1
    assert "plan in settled" in shown()

    Assignment.objects.create(article=settled, user=work.user, is_practice=True)
    assert shown() == ""


def test_precedents_are_sought_again_as_more_are_encoded(client, project, work, teammate, monkeypatch):
    monkeypatch.setattr("annotator.worker.suggesting.INDEXED_AT_ONCE", 1)
    for name in ("spring", "autumn"):
        article = imports.add_pasted(project=project, user=teammate, text=f"A vile plan in {name}.", metadata={})[0]
        label(planted := article_status.own_assignment(article=article, user=teammate), "vile", "Loaded_Language")
        editing.submit(change(planted))
    project.articles.update(split="train")
    client.force_login(work.user)
    client.get(f"/articles/{work.article_id}/")

    def run(kind):
        worker.run_job(project.jobs.get(kind=kind, state="queued").pk)

    def shown():
        answer = client.get(f"/work/{work.pk}/precedents/", {"start": 4, "end": 8, "held": "argues"}).json()
        return answer["html"].count("<mark>"), answer["isComing"], "may change" in answer["html"]

    run("index")
    assert shown() == (0, True, False)
    run("precedents")
    assert shown() == (1, True, True)
    run("index")
    assert shown() == (1, True, True)
    run("precedents")
    assert shown() == (2, False, False)


def test_changes_left_by_another_account_are_not_taken(client, work):
    client.force_login(work.user)
    fields = {"action": "mark", "start": 4, "end": 8, "quote": "vile", "request_id": uuid4(), "outbox": "another's"}
    assert client.post(f"/work/{work.pk}/edit/", fields).status_code == 401
    assert state(work) == []
