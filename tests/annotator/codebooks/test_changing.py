from uuid import uuid4

import pytest
from django.urls import reverse

from annotator.models import Job
from annotator.services.codebooks import changing, relabelling, undecided
from annotator.services.labelling import editing
from annotator.services.labelling.changes import Change, Conflict
from annotator.services.team import reviews
from annotator.services.team.review_state import Review
from ml.codebooks import edits
from ml.codebooks.files import built_in
from ml.errors import Refusal
from tests.annotator.codebooks.conftest import edit, undo
from tests.annotator.conftest import at, change, hand_in, label, run_queued, state

pytestmark = pytest.mark.both_modes

PARTS = [{"name": "Of people"}, {"name": "Of facts"}]


def test_a_merge_is_an_edit_and_undoing_it_gives_each_label_back(project, work):
    for quote, technique in [("vile", "Slogans"), ("evil", "Doubt"), ("evil", "Slogans"), ("plot", "Doubt")]:
        label(work, quote, technique)
    before = state(work)
    assert changing.effect(project, edits.merge(project.codebook, "Slogans", "Doubt")).relabelled == {
        ("Slogans", "Doubt"): 2
    }
    made = edit(project, edits.merge, "Slogans", "Doubt")
    assert state(work) == [("evil", "Doubt"), ("plot", "Doubt"), ("vile", "Doubt")]
    assert work.edits.latest("revision").kind == "merge"
    editing.note_span(change(work), **at(work, "vile"), comment="Since")
    undo(project, made)
    assert state(work) == before
    with pytest.raises(Refusal, match="undone already"):
        undo(project, made)


def test_undo_in_the_editor_passes_over_a_merge(project, work):
    label(work, "vile", "Slogans")
    editing.delete_span(change(work), **at(work, "vile"))
    label(work, "evil", "Slogans")
    edit(project, edits.merge, "Slogans", "Doubt")
    editing.undo(change(work))
    assert state(work) == []
    editing.undo(change(work))
    assert state(work) == [("vile", "Doubt")]


@pytest.mark.slow_on_postgresql
def test_a_job_finishes_what_the_request_has_left(project, work, monkeypatch):
    label(work, "vile", "Slogans")
    monkeypatch.setattr(relabelling, "begin", lambda *_: None)  # as if the server had stopped
    edit(project, edits.merge, "Slogans", "Doubt")
    assert state(work) == [("vile", "Slogans")]
    run_queued()
    assert state(work) == [("vile", "Doubt")]
    assert project.jobs.get(kind=Job.Kind.RELABEL).state == Job.State.DONE


def test_rulings_outlast_a_merge(project, article, annotator, teammate, reviewer):
    hand_in(article, annotator, ("vile", "Slogans"))
    hand_in(article, teammate, ("vile", "Repetition"))
    reviews.rule(reviews.change_of_gold(article, reviewer), key=Review(article).points[0].key, choice="Slogans")
    edit(project, edits.merge, "Slogans", "Doubt")
    assert not Review(article).unsettled
    assert state(Review(article).gold) == [("vile", "Doubt")]


def test_labels_of_a_split_technique_wait_for_a_person(project, article, annotator, teammate, reviewer):
    work = hand_in(article, annotator, ("vile", "Doubt"), ("evil", "Doubt"))
    made = edit(project, edits.split, "Doubt", PARTS)
    assert [undecided.waiting(user, project).count() for user in (annotator, teammate, reviewer)] == [2, 0, 2]
    row, request = undecided.waiting(reviewer, project).first(), uuid4()
    undecided.decide(Change(work, reviewer, request), uid=row.uid, saw="Doubt", decision="Of_facts")
    with pytest.raises(Conflict):
        undecided.decide(Change(work, annotator), uid=row.uid, saw="Doubt", decision="Of_people")
    assert (state(work), work.is_submitted) == ([("evil", "Doubt"), ("vile", "Of_facts")], True)
    undecided.take_back(Change(work, reviewer), request=request)
    assert undecided.waiting(reviewer, project).count() == 2
    undecided.decide(Change(work, reviewer), uid=row.uid, saw="Doubt", decision="Of_facts")
    undo(project, made)
    assert state(work) == [("evil", "Doubt"), ("vile", "Doubt")]
    assert not undecided.waiting(reviewer, project)


def test_of_two_admins_the_second_is_told(project):
    seen = project.codebook
    edit(project, edits.retire, "Doubt")
    with pytest.raises(Conflict):
        changing.change(project=project, user=None, to=edits.retire(seen, "Slogans"), seen=seen)


def test_a_codebook_is_replaced_only_while_there_is_no_label(project, work):
    made = edit(project, lambda _: built_in("semeval-2023"))
    label(work, "vile", "Straw_Man")
    with pytest.raises(Refusal, match="has labels"):
        undo(project, made)


@pytest.mark.parametrize(
    ("changed", "stored", "waiting"),
    [((edits.merge, "Doubt", "Slogans"), "Slogans", 0), ((edits.split, "Doubt", PARTS), "Doubt", 1)],
)
def test_a_label_sent_from_offline_means_what_its_author_saw(client, project, work, changed, stored, waiting):
    label(work, "vile", "Doubt")
    old, revision = project.codebook, work.revision
    edit(project, *changed)
    client.force_login(work.user)

    def send(quote, **fields):
        page = {"tab": "a", "revision": revision, "codebook": old.hash, "saw_unsure": "false", "request_id": uuid4()}
        return client.post(
            reverse("edit", args=[work.pk]), page | at(work, quote)["span"]._asdict() | fields | {"quote": quote}
        )

    assert send("vile", action="delete", replaces="Doubt", saw="Doubt").status_code == 200
    answer = send("evil", action="label", decision="Doubt", given=["target", "purpose", "pushes", "Doubt"]).json()
    (row,) = work.annotations.live()
    assert (row.technique, row.chosen, row.codebook, row.answers[-1]["answer"]) == (stored, ["Doubt"], old, "Doubt")
    assert (answer["codebook"]["hash"], answer["codebook"]["interrupts"]) == (project.codebook.hash, True)
    assert undecided.waiting(work.user, project).count() == waiting
    assert send("evil", action="submit").json()["notice"] == ""
