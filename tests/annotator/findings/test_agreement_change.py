"""Agreement under a codebook that changes: today's figures, and those before and after a change."""

from itertools import count
from uuid import uuid4

import pytest

from annotator.models import Annotation, Edit, User
from annotator.services.codebooks import relabelling, undecided
from annotator.services.findings import stored_reports
from annotator.services.labelling import editing
from annotator.services.labelling.changes import Change
from ml.codebooks import edits
from tests.annotator.codebooks.conftest import edit, undo
from tests.annotator.conftest import change, label, run_queued
from tests.annotator.simulation import add_article, add_work

DOUBT, SLOGANS, LOADED = "Doubt", "Slogans", "Loaded_Language"
PARTS = [{"name": "Of people"}, {"name": "Of facts"}]
NUMBERS = count()


def submit(article, user, techniques, kind=Edit.Kind.SUBMIT):
    work = add_work(article, user, [(6 * n, 6 * n + 5, technique) for n, technique in enumerate(techniques)])
    work.edits.create(revision=1, kind=kind, user=user)
    return work


@pytest.fixture
def fresh(project):
    return lambda: add_article(project, f"alpha bravo delta gamma kappa {next(NUMBERS)}")


@pytest.fixture
def both(fresh, annotator, teammate):
    """Each of the two submits a new article, with a technique for each word."""

    def both(first, second):
        article = fresh()
        return submit(article, annotator, first), submit(article, teammate, second)

    return both


def rows(page, key):
    return [(*(side["count"] for side in row["sides"]), row["verdict"]) for row in page.context[key]]


def alike(get):
    overall = get("agreement").context["overall"]
    figures = {"techniques": overall["techniques"], **overall["questions"]}
    return {id: (one["unanimous"], one["count"]) for id, one in figures.items() if one["count"]}


def test_a_wording_that_helped_is_told_from_one_that_did_not(get, project, both):
    for _ in range(15):
        both([DOUBT, DOUBT, SLOGANS, LOADED], [DOUBT, SLOGANS, DOUBT, LOADED])
    edit(project, edits.describe_technique, DOUBT, definition="Clearer.")
    assert "too early" in get("agreement/change/1").text
    for _ in range(15):
        both(*[[DOUBT, DOUBT, SLOGANS, LOADED]] * 2)
    page = get("agreement/change/1")
    assert rows(page, "overall") == [(120, 120, "chance"), (60, 60, "higher")]
    assert "People agree more" in page.text
    assert [row["subject"] for row in page.context["changed_questions"]] == [project.codebook.answers[DOUBT].question]
    assert rows(page, "changed_techniques") == [(45, 30, "few")]
    assert get("agreement/change", number=1).url.endswith("/change/1/")
    assert "1. The definition of" in get("agreement").text
    assert get("agreement/change/2").status_code == get(f"agreement/change/{2**64}").status_code == 404


def test_a_merge_alone_is_no_gain(get, project, both):
    for _ in range(15):
        both([DOUBT, DOUBT, SLOGANS, LOADED], [DOUBT, SLOGANS, DOUBT, LOADED])
    edit(project, edits.merge, SLOGANS, DOUBT)
    for _ in range(15):
        both(*[[DOUBT, DOUBT, DOUBT, LOADED]] * 2)
    _, as_labelled, joined = (page := get("agreement/change/1")).context["overall"]
    assert as_labelled["sides"][0]["estimate"]["value"] < 0.3
    assert (as_labelled["difference"], joined["difference"]["value"], joined["verdict"]) == (None, 0, "chance")
    assert "A merge raises alpha by itself" in page.text


@pytest.mark.both_modes
def test_which_work_counts_on_each_side(get, project, both, fresh, annotator, teammate):
    def imported(article):
        for _ in range(2):
            user = User.objects.create(username=f"imported {next(NUMBERS)}", imported_as="rater")
            submit(article, user, [DOUBT], Edit.Kind.IMPORT)

    corrected, _ = both([DOUBT], [SLOGANS])
    imported(fresh())
    submit(half_done := fresh(), annotator, [DOUBT])
    reopened, _ = both([DOUBT], [DOUBT])
    editing.reopen(change(reopened))
    made = edit(project, edits.describe_technique, DOUBT, name="Casting doubt")
    editing.submit(change(reopened))
    editing.reopen(change(corrected))
    label(corrected, "alpha", SLOGANS, replaces=DOUBT)
    submit(half_done, teammate, [DOUBT])
    imported(fresh())
    offline, _ = both([DOUBT], [DOUBT])
    offline.annotations.update(stored_codebook=made.stored_before)
    both([DOUBT], [DOUBT])
    undo(project, made)
    both([DOUBT], [DOUBT])
    page = get("agreement/change/1").context
    assert (page["articles"], page["left_out"], page["undone_by"]) == ([2, 1], {"straddling": 3, "imported": 1}, 2)
    assert page["overall"][1]["sides"][0]["estimate"]["value"] == pytest.approx(0)  # with the slip that was corrected


def test_an_answer_counts_only_where_it_means_the_same(get, project, both):
    codebook = project.codebook
    last = codebook.answers[DOUBT].question
    sibling = next(one.to for one in codebook.questions[last].answers if one.to in codebook.techniques.keys() - {DOUBT})
    both([DOUBT], [sibling])
    above = {one.question: (1, 1) for one in codebook.path(last)}
    assert alike(get) == (at_first := above | {"techniques": (0, 1), last: (0, 1)})
    for arguments, expected in [
        ((edits.merge, sibling, DOUBT), above | {"techniques": (1, 1), last: (1, 1)}),
        ((edits.move, DOUBT, codebook.root), {"techniques": (0, 1)}),
        ((edits.split, DOUBT, PARTS), above | {"techniques": (0, 1)}),
        ((edits.retire, DOUBT), above | {"techniques": (0, 1)}),
        ((edits.remove_question, last), dict(list(above.items())[:-1]) | {"techniques": (0, 1)}),
    ]:
        made = edit(project, *arguments)
        assert alike(get) == expected, arguments
        undo(project, made)
    assert alike(get) == at_first


def test_what_a_reviewer_decides_for_people_is_not_their_agreement(get, project, both, annotator, teammate, reviewer):
    first, second = both([DOUBT, DOUBT, LOADED], [SLOGANS, DOUBT, LOADED])
    edit(project, edits.split, DOUBT, PARTS)
    before = get("agreement").context["overall"]

    def decide(work, user, start, decision):
        row = Annotation.objects.live().get(assignment=work, start=start)
        undecided.decide(Change(work, user, request := uuid4()), uid=row.uid, saw=DOUBT, decision=decision)
        return request

    decide(first, reviewer, 0, SLOGANS)
    requests = decide(first, reviewer, 6, "none"), decide(second, reviewer, 6, "Of_facts")
    assert get("agreement").context["overall"] == before
    for work, request in zip((first, second), requests, strict=True):
        undecided.take_back(Change(work, reviewer), request=request)
    decide(first, annotator, 6, "Of_facts")
    assert alike(get)["techniques"] == (1, 2)  # the other has yet to say
    decide(second, teammate, 6, "Of_facts")
    assert alike(get)["techniques"] == (2, 3)
    editing.reopen(change(first))
    label(first, "alpha", LOADED, replaces=SLOGANS)
    editing.submit(change(first))
    shown = get("agreement/spans", on="techniques").context["rows"]
    assert [one["label"].technique for row in shown for one in row["versions"]] == [LOADED, SLOGANS]


def test_a_stored_report_does_not_outlast_a_merge_or_its_relabelling(get, project, both, monkeypatch):
    both([DOUBT], [SLOGANS])
    monkeypatch.setattr(stored_reports, "MOST_ARTICLES", 0)
    monkeypatch.setattr(relabelling, "begin", lambda *_: None)
    get("agreement")
    made = edit(project, edits.merge, SLOGANS, DOUBT)
    assert "Counting…" in get("agreement/change/1").text
    for job in project.jobs.filter(kind="count"):
        stored_reports.count(job)
    assert "still being brought in line" in get("agreement/change/1").text
    run_queued()
    assert "Counting…" in get("agreement/change/1").text
    run_queued()
    assert "still being" not in (page := get("agreement/change/1")).text
    assert rows(page, "overall")[0] == (2, 0, "few")
    undo(project, made)
    assert "Counting…" in get("agreement").text
