"""Whose labels an upload brings, and what it may touch."""

import pytest

from annotator.models import Annotation, Article, Edit, User
from annotator.services.corpus import imports
from annotator.services.labelling import article_status, editing
from annotator.services.team import people, reviews, work_order
from ml.errors import Refusal
from tests.annotator.conftest import at, change, configure, hand_in, label
from tests.annotator.corpus.imports.conftest import PLAN, jsonl, labelled, quotes, span, texts, work_in


def by(name, *quotes):
    return {f"{name}.jsonl": labelled(*(span(quote, annotator=name) for quote in quotes))}


def test_an_imported_name_is_never_a_real_account(project, upload, reviewer):
    upload(by("reviewer", "vile"), user=reviewer, gold=False)
    upload(by("reviewer", "vile"), into=people.create_project(name="Other"))
    here, there = (row.author for row in Annotation.objects.order_by("pk"))
    assert len({here, there, reviewer}) == 3
    assert str(here) == "reviewer (imported)"
    assert not any([here.is_active, here.has_usable_password(), here.memberships.exists()])


@pytest.mark.parametrize("gold", [True, False])
def test_new_labels_attach_and_go_again_with_their_upload(project, upload, reviewer, gold):
    whose = "gold" if gold else "ana (imported)"
    upload({"plain.txt": PLAN})
    first = upload(by("ana", "vile", "plan"), gold=gold)
    second = upload(by("ana", "plan", "fools"), gold=gold, earlier_labels="add")
    assert (work_in(project), second.report["labels"]) == ({whose: ["fools", "plan", "vile"]}, 1)
    imports.take_back(job=first, user=reviewer)
    assert work_in(project) == {whose: ["fools", "plan"]}
    imports.take_back(job=second, user=reviewer)
    assert (work_in(project), Article.objects.get().status) == ({}, "new")


@pytest.mark.parametrize("gold", [True, False])
def test_importing_again_changes_nothing(upload, gold):
    files = by("ana", "vile") | by("ben", "fools") | {"c.jsonl": labelled(span("A", text="A lie"), text="A lie")}
    upload(files, gold=gold)
    before = [list(model.objects.values()) for model in (Article, Annotation, Edit, User)]
    report = upload(files, gold=gold).report
    assert [list(model.objects.values()) for model in (Article, Annotation, Edit, User)] == before
    assert (report["imported"], report["known"], report["labels"]) == (0, 2, 0)


def test_authors_far_apart_in_an_upload_do_not_make_a_gold(project, upload, monkeypatch):
    monkeypatch.setattr("annotator.services.corpus.imported_articles.BATCH", 1)
    upload(by("ana", "vile") | {"between.txt": "Other"} | by("ben", "fools"))
    assert work_in(project) == {"ana (imported)": ["vile"], "ben (imported)": ["fools"]}


def test_another_authors_labels_do_not_merge_into_a_gold(project, upload):
    upload(by("ana", "vile"))
    assert upload(by("ben", "fools")).report["contested"] == 1
    assert work_in(project) == {"gold": ["vile"], "ben (imported)": ["fools"]}


def test_a_gold_that_was_settled_here_stays_as_it_is(project, upload, reviewer):
    upload({"plain.txt": PLAN})
    gold = Article.objects.get().assignments.create(is_gold=True)
    editing.submit(editing.Change(gold, reviewer))
    upload({"a.jsonl": labelled(span("vile"))})
    assert work_in(project) == {"gold": [], "unnamed (imported)": ["vile"]}


def test_an_annotators_upload_neither_alters_nor_probes_other_labels(project, upload, annotator):
    others = [upload(by("ana", "vile")), upload(by("ben", "vile"), gold=False)]
    files = by("ana", "vile") | by("ben", "vile", "fools")
    with pytest.raises(Refusal, match="Only a reviewer"):
        upload(files, user=annotator, gold=True)
    job = upload(files, user=annotator)
    before = {"gold": ["vile"], "ben (imported)": ["vile"]}
    added = {"ana via annotator (imported)": ["vile"], "ben via annotator (imported)": ["fools", "vile"]}
    assert work_in(project) == before | added

    empty = people.create_project(name="Empty")
    empty.memberships.create(user=annotator, role="annotator")
    assert job.report == upload(files, user=annotator, into=empty).report | {"imported": 0, "known": 1}

    imports.take_back(job=job, user=annotator)
    assert work_in(project) == before
    with pytest.raises(Refusal, match="brought final labels"):
        imports.take_back(job=others[0], user=annotator)


def test_an_annotator_cannot_take_away_what_others_have_worked_on(project, upload, annotator, teammate):
    job = upload({"a.txt": PLAN, "b.txt": "Untouched"}, user=annotator)
    work = article_status.own_assignment(article=Article.objects.get(text=PLAN), user=teammate)
    label(work, "vile", "Doubt")
    report = imports.take_back(job=job, user=annotator).report
    assert (report["removed"], report["archived"]) == (1, 0)
    assert (texts(project), Article.objects.get().archived) == ([PLAN], False)


@pytest.mark.parametrize("gold", [True, False])
def test_someones_own_work_coming_back_is_not_doubled(project, upload, annotator, gold):
    upload({"a.txt": PLAN})
    work = article_status.own_assignment(article=Article.objects.get(), user=annotator)
    label(work, "vile", "Doubt")
    editing.submit(change(work))
    upload(by("annotator", "vile"), gold=gold)
    assert work_in(project) == {"annotator": ["vile"]}


@pytest.mark.parametrize(("quote", "added"), [("vile", {}), ("plan", {"annotator (imported)": ["plan"]})])
def test_an_export_never_overrules_what_its_author_has_here(project, upload, annotator, quote, added):
    upload({"a.txt": PLAN})
    editing.reopen(change(hand_in(Article.objects.get(), annotator, ("vile", "Doubt"))))
    hand_in(Article.objects.get(), annotator, ("fools", "Doubt"))
    upload(by("annotator", quote))
    assert work_in(project) == {"annotator": ["fools", "vile"]} | added


@pytest.mark.parametrize(("status", "whose"), [("submitted", "gold"), ("awaiting", "ana (imported)")])
def test_labels_that_settled_nothing_do_not_become_gold(project, upload, status, whose):
    spans = [span("vile", annotator="ana")]
    upload({"a.jsonl": jsonl({"text": PLAN, "status": status, "gold": False, "annotators": ["ana"], "spans": spans})})
    assert work_in(project) == {whose: ["vile"]}


def test_whoever_uploads_labels_is_not_handed_their_article(project, upload, annotator, teammate):
    configure(project, people_per_article=2)
    upload({"a.txt": PLAN})
    job = upload(by("ana", "vile"), user=annotator)
    assert [bool(work_order.upcoming(project=project, user=user)) for user in (annotator, teammate)] == [False, True]
    imports.take_back(job=job, user=annotator)
    assert work_order.upcoming(project=project, user=annotator)


def test_taking_back_keeps_a_gold_whose_edges_a_reviewer_moved(upload, reviewer):
    upload({"a.txt": PLAN})
    job, gold = upload(by("ana", "vile")), Article.objects.get().settled
    editing.reopen(editing.Change(gold, reviewer))
    wider = at(gold, "vile plan")
    editing.move_span(editing.Change(gold, reviewer), **at(gold, "vile"), to=wider["span"], to_quote=wider["quote"])
    imports.take_back(job=job, user=reviewer)
    assert quotes(gold) == [("vile plan", "Doubt")]


def test_taking_back_keeps_a_submission_that_a_gold_rests_on(project, upload, reviewer):
    upload({"a.txt": PLAN})
    job = upload(by("ana", "vile"), gold=False)
    reviews.take_agreed(reviews.change_of_gold(Article.objects.get(), reviewer))
    imports.take_back(job=job, user=reviewer)
    assert work_in(project) == {"gold": ["vile"], "ana (imported)": ["vile"]}
