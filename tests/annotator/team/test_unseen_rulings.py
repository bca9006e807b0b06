"""A review that is open in several pages: nobody overwrites, undoes or finishes what they have not seen."""

from uuid import uuid4

import pytest
from django.test import Client

from annotator.services.labelling import editing
from tests.annotator.conftest import at, change
from tests.annotator.team.conftest import DOUBT, LOADED


def test_the_editor_submits_nothing_that_another_tab_has_changed_unseen(desk, versions, article, annotator):
    desk.settle_all(versions[0])
    revision = article.assignments.get(is_gold=True).revision
    assert desk.submit_in_the_editor(tab="editor", revision=revision - 1).status_code == 409
    editing.reopen(change(own := versions[0]))
    (author := Client()).force_login(annotator)
    for seen, status in ((own.revision - 1, 409), (own.revision, 200)):
        sent = {"action": "submit", "request_id": uuid4(), "tab": "editor", "revision": seen}
        assert author.post(f"/work/{own.pk}/edit/", sent).status_code == status
    assert desk.submit_in_the_editor(tab="editor", revision=revision).status_code == 200


def test_a_ruling_that_one_has_not_seen_is_shown_and_not_overwritten(desk, other_desk, versions):
    first, second = versions
    desk.rule("edges", first)
    page = other_desk.rule("edges", second)
    assert (page.status_code, page.context["point"].kind, desk.gold) == (409, "edges", [("evil foreign", LOADED)])
    assert all(words in page.text for words in ("reviewer has changed this span", "Decided by reviewer"))
    assert other_desk.rule("edges", second).status_code == 200
    assert desk.gold == [("foreign plot", LOADED)]
    assert "colleague is reviewing too" in desk.rule("missed", "leave-out").text
    assert "colleague changed your ruling on" in desk.look().text
    assert other_desk.rule("missed", "leave-out").status_code == 200  # unseen, but alike


def test_a_ruling_does_not_overwrite_an_unseen_change_in_the_editor(desk, versions, article, admin):
    desk.rule("edges", versions[0])
    gold = article.assignments.get(is_gold=True)
    editing.label_span(editing.Change(gold, admin), **at(gold, "evil foreign"), decision=DOUBT, replaces=LOADED)
    assert (desk.rule("edges", versions[1]).status_code, desk.gold) == (409, [("evil foreign", DOUBT)])


def test_a_reviewer_undoes_and_redoes_only_their_own_steps(desk, other_desk, versions):
    desk.rule("edges", versions[0])
    other_desk.rule("technique", versions[0])
    pages = desk.act("undo"), desk.act("undo"), desk.call("undo")
    assert all("That step is colleague’s" in page.text for page in pages)
    assert [other_desk.act("undo").status_code for _ in range(2)] == [200, 409]
    assert (desk.act("redo").status_code, desk.gold) == (409, [("evil foreign", LOADED)])


def test_an_undo_that_is_tried_again_takes_back_one_step(desk, versions):
    desk.rule("edges", versions[0])
    step = desk.rule("technique", versions[0]).context["to_undo"]
    assert [desk.act("undo", step=step).status_code for _ in range(2)] == [200, 409]
    assert desk.gold == [("evil foreign", LOADED)]


@pytest.mark.parametrize("action", ["finish", "discard"])
def test_nobody_finishes_or_discards_rulings_that_they_have_not_seen(desk, other_desk, versions, action):
    desk.settle_all(versions[0])
    other_desk.look()
    other_desk.rule("edges", versions[1])
    assert "colleague has changed this review" in desk.act(action).text
    assert desk.act(action).status_code == 200


def test_a_page_learns_that_its_review_was_discarded(desk, other_desk, versions):
    desk.act("agreed")
    other_desk.look()
    other_desk.act("discard")
    other_desk.rule("edges", versions[1])
    assert "was discarded meanwhile" in desk.rule("edges", versions[0]).text
    assert desk.gold == [("foreign plot", LOADED)]
