from contextlib import suppress
from uuid import uuid4

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.models import Article, Assignment
from annotator.services.corpus import imports
from annotator.services.labelling import article_status, editing
from annotator.services.labelling.changes import Change, Conflict, SpanContent, View
from ml.errors import Refusal
from ml.text.documents import Span
from tests.annotator.conftest import at, change, label, state

pytestmark = pytest.mark.both_modes


def test_spans_nest_cross_and_take_several_techniques(work):
    label(work, "evil foreign plot", "Appeal_to_fear-prejudice")
    label(work, "The evil foreign", "Name_Calling,Labeling")
    label(work, "evil", "Loaded_Language")
    label(work, "evil", "Slogans")
    label(work, "evil", "Doubt", replaces="Slogans")
    assert [row for row in state(work) if row[0] == "evil"] == [("evil", "Doubt"), ("evil", "Loaded_Language")]
    editing.delete_span(change(work), **at(work, "evil"), technique="Doubt")
    assert len(state(work)) == 3


def test_an_exit_and_a_technique_replace_each_other(work):
    label(work, "vile", "Doubt")
    label(work, "vile", "none")
    assert state(work) == [("vile", "none")]
    label(work, "vile", "Slogans")
    assert state(work) == [("vile", "Slogans")]


def test_marking_a_labelled_span_again_keeps_its_label(work):
    label(work, "vile", "Doubt")
    editing.mark_span(change(work), **at(work, "vile"))
    assert (state(work), work.revision) == ([("vile", "Doubt")], 1)


@pytest.mark.parametrize(
    ("span", "quote"), [(Span(5, 9), "vile"), (Span(4, 999), "vile"), (Span(4, 4), ""), (Span(1, 2), " ")]
)
def test_a_span_that_does_not_match_its_quote_is_refused(work, span, quote):
    with pytest.raises(Refusal):
        editing.mark_span(change(work), span=span, quote=quote)
    assert not work.edits.exists()


def test_a_repeated_request_changes_nothing(work):
    label(work, "vile", "Doubt")
    label(work, "evil", "Doubt")
    request_id = uuid4()
    editing.undo(change(work, request_id))
    editing.undo(change(work, request_id))
    assert state(work) == [("vile", "Doubt")]


def test_a_stale_copy_of_the_assignment_loses_nothing(work):
    other_tab = Assignment.objects.get(pk=work.pk)
    label(work, "vile", "Doubt")
    label(other_tab, "evil", "Slogans")
    assert (len(state(work)), other_tab.revision) == (2, 2)


def test_an_edge_cannot_split_a_visible_character(project, annotator):
    article = imports.add_pasted(project=project, user=annotator, text="cafe\u0301 👍🏽", metadata={})[0]
    work = article_status.own_assignment(article=article, user=annotator)
    for quote in ("cafe", "👍"):
        with pytest.raises(Refusal, match="splits"):
            editing.mark_span(change(work), **at(work, quote))


def test_a_note_and_the_labels_stay_with_their_span(work):
    label(work, "evil", "Doubt")
    editing.note_span(change(work), **at(work, "evil"), comment=" Is it?\0 ", unsure=True)
    label(work, "evil", "Slogans")
    label(work, "vile", "Doubt")
    with pytest.raises(Refusal, match="Another span"):
        editing.move_span(change(work), **at(work, "evil"), to=Span(4, 8), to_quote="vile")
    to = at(work, "evil foreign")
    editing.move_span(change(work), **at(work, "evil"), to=to["span"], to_quote=to["quote"])
    rows = work.annotations.live().on(to["span"]).values_list("technique", "comment", "unsure")
    assert list(rows) == [("Doubt", "Is it?\ufffd", True), ("Slogans", "Is it?\ufffd", True)]


def test_a_repeat_that_is_decided_with_slightly_other_edges_stays(project, annotator):
    text = "We fear crooked media. They love the crooked media. Crooked media!"
    article = imports.add_pasted(project=project, user=annotator, text=text, metadata={})[0]
    work = article_status.own_assignment(article=article, user=annotator)
    label(work, "the crooked media", "Doubt")
    label(work, "crooked media", "Slogans")
    editing.label_repeats(change(work), **at(work, "crooked media"), places=[Span(37, 50), Span(52, 65), Span(0, 2)])
    assert state(work) == [("Crooked media", "Slogans"), ("crooked media", "Slogans"), ("the crooked media", "Doubt")]


def test_work_keeps_to_the_limit_on_labelled_characters_and_can_always_shrink(work, monkeypatch):
    monkeypatch.setattr("annotator.formats.limits.MAX_LABELLED_CHARACTERS", 20)
    label(work, "evil foreign plot", "Doubt")
    with pytest.raises(Refusal, match="This article is full"):
        label(work, "vile", "Slogans")
    monkeypatch.setattr("annotator.formats.limits.MAX_LABELLED_CHARACTERS", 2)
    editing.move_span(change(work), **at(work, "evil foreign plot"), to=at(work, "evil")["span"], to_quote="evil")
    assert (state(work), work.revision) == ([("evil", "Doubt")], 2)


def seeing(work, *decisions, tab="a"):
    """A request from a page that has heard nothing from the server, and shows these on the span."""
    return Change(work, work.user, view=View(tab, 0, SpanContent(frozenset(decisions))))


def test_only_overwriting_what_one_has_not_seen_is_a_conflict(work):
    editing.mark_span(seeing(work), **at(work, "evil"))
    editing.label_span(seeing(work), **at(work, "vile"), decision="Doubt")
    editing.label_span(seeing(work, "Doubt", tab="reloaded"), **at(work, "vile"), decision="Slogans", replaces="Doubt")
    editing.label_span(seeing(work, tab="b"), **at(work, "vile"), decision="Slogans")
    editing.label_span(seeing(work, tab="b"), **at(work, "evil"), decision="Doubt")
    for action, fields in [
        (editing.label_span, at(work, "vile") | {"decision": "Doubt"}),
        (editing.delete_span, at(work, "vile")),
        (editing.note_span, at(work, "vile") | {"comment": "Why?"}),
        (editing.move_span, at(work, "vile") | {"to": Span(2, 8), "to_quote": "A vile"}),
        (editing.undo, {}),
    ]:
        with pytest.raises(Conflict):
            action(seeing(work, "Doubt", tab="b"), **fields)
    assert state(work) == [("evil", "Doubt"), ("vile", "Slogans")]


def test_an_undo_takes_back_the_step_that_it_names_or_nothing(work):
    first, second = uuid4(), uuid4()
    editing.label_span(change(work, first), **at(work, "vile"), decision="Doubt")
    editing.label_span(change(work, second), **at(work, "evil"), decision="Slogans")
    editing.undo(change(work), step=uuid4())  # one that was refused
    for action, step in [(editing.undo, first), (editing.redo, second)]:
        with pytest.raises(Conflict):
            action(change(work), step=step)
    assert state(work) == [("evil", "Slogans"), ("vile", "Doubt")]
    editing.undo(change(work), step=second)
    assert state(work) == [("vile", "Doubt")]


QUOTES = st.sampled_from(["vile", "A vile plan", "evil"])
ACTIONS = st.one_of(
    st.tuples(st.sampled_from(["undo", "redo"])),
    st.tuples(st.sampled_from(["mark_span", "delete_span"]), QUOTES),
    st.tuples(st.sampled_from(["move_span", "note_span"]), QUOTES, QUOTES),
    st.tuples(
        st.just("label_span"), QUOTES, st.sampled_from(["Doubt", "Slogans", "none"]), st.sampled_from(["", "Doubt"])
    ),
)


@pytest.mark.slow_on_postgresql
@settings(max_examples=60)
@given(st.lists(ACTIONS, min_size=4, max_size=20))
def test_undo_and_redo_follow_two_stacks(work, actions):
    def whole():
        return sorted(work.annotations.live().values_list("start", "end", "kind", "technique", "comment", "uid"))

    with transaction.atomic():
        past, future = [], []
        for name, *arguments in actions:
            before = whole()
            if name in ("undo", "redo"):
                source, target = (past, future) if name == "undo" else (future, past)
                getattr(editing, name)(change(work))
                target += [before] * bool(source)
                assert whole() == (source.pop() if source else before)
            else:
                more = dict(zip(("decision", "replaces"), arguments[1:], strict=False))
                if name == "move_span":
                    more = {"to": at(work, arguments[1])["span"], "to_quote": arguments[1]}
                elif name == "note_span":
                    more = {"comment": arguments[1]}
                with suppress(Refusal):
                    getattr(editing, name)(change(work), **at(work, arguments[0]), **more)
                if whole() != before:
                    past, future = [*past, before], []
        transaction.set_rollback(True)


def test_submitting_needs_every_span_decided_and_can_be_taken_back(work):
    editing.mark_span(change(work), **at(work, "vile"))
    with pytest.raises(editing.Undecided):
        editing.submit(change(work))
    label(work, "vile", "Doubt")
    editing.submit(change(work))
    assert Article.objects.get().settled == work
    with pytest.raises(Refusal, match="Reopen"):
        editing.undo(change(work))
    editing.reopen(change(work))
    assert Article.objects.values_list("status", "settled").get() == ("started", None)
    editing.undo(change(work))
    assert state(work) == [("vile", "open")]


def test_two_submissions_settle_nothing(work, article, teammate):
    editing.submit(change(work))
    editing.submit(change(article_status.own_assignment(article=article, user=teammate)))
    assert Article.objects.values_list("status", "settled").get() == ("disputed", None)


def test_changing_the_last_answer_keeps_the_origin_of_those_above(work):
    label(work, "vile", "Doubt", given=["target", "purpose", "pushes", "Doubt"])
    label(work, "vile", "Slogans", given=["Slogans"], replaces="Doubt")
    assert [answer["origin"] for answer in work.annotations.live().get().answers] == ["person"] * 4
