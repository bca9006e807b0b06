import re
from importlib import import_module
from uuid import uuid4

import pytest
from django.apps import apps
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from annotator.models import Article, Assignment, User
from annotator.services import access
from annotator.services.corpus import articles, provenance
from annotator.services.labelling import article_status, editing
from annotator.services.team import people, queue, reviews
from ml.errors import Refusal
from tests.annotator.conftest import add_member, at, change, configure, hand_in, label, state, wait
from tests.annotator.simulation import add_article, add_work
from tests.annotator.team.conftest import DOUBT, LOADED, NAME


def test_from_two_versions_to_gold_with_its_sources(desk, versions, article):
    first, second = versions
    assert desk.open == ["agreed", "edges", "missed", "technique"]
    desk.act("agreed")
    assert desk.gold == [("vile", LOADED)]
    assert "3 spans are not decided" in desk.act("finish").text
    desk.rule("missed", "leave-out")
    desk.rule("edges", second)
    desk.rule("technique", first)
    assert not Article.objects.settled().exists()
    assert "HX-Redirect" in desk.act("finish")
    gold = Article.objects.get().settled
    assert state(gold) == [("foreign plot", LOADED), ("say", "unjudgeable"), ("swamp rats", NAME), ("vile", LOADED)]

    editing.reopen(change(gold))
    editing.label_span(change(gold), **at(gold, "swamp rats"), decision=DOUBT, replaces=NAME)
    sources = provenance.sources_of([gold.pk])[str(gold.annotations.live().get(technique=DOUBT).uid)]
    assert {(row.assignment, row.technique) for row in sources} == {(first, NAME), (second, LOADED)}
    desk.look()
    desk.rule("technique", second)
    assert [row for row in desk.gold if row[0] == "swamp rats"] == [("swamp rats", LOADED)]


def test_a_dispute_shows_where_the_paths_parted_and_what_people_said(desk, versions):
    page = desk.client.get(desk.url, {"at": desk.point("technique").span.start})
    assert [side.voices[0].fork.text for side in page.context["sides"]] == ["The opponent", "The topic itself"]
    assert "What is it aimed at?" in page.text
    assert "Chose “No technique here”" in desk.client.get(desk.url, {"point": desk.point("missed").key}).text


@pytest.mark.parametrize(
    ("kind", "choice", "gold"),
    [
        ("edges", "widest", [("evil foreign plot", LOADED)]),
        ("edges", "narrowest", [("foreign", LOADED)]),
        ("technique", "all", [("swamp rats", LOADED), ("swamp rats", NAME)]),
        ("technique", "Slogans", [("swamp rats", "Slogans")]),
        ("missed", "unjudgeable", [("is back", "unjudgeable")]),
    ],
)
def test_a_ruling_need_not_take_a_side_and_replaces_the_one_before(desk, versions, kind, choice, gold):
    desk.rule(kind, versions[0])
    desk.rule(kind, choice)
    assert desk.gold == gold


def test_a_rejected_proposal_is_nobodys_span(article, annotator):
    work = article_status.own_assignment(article=article, user=annotator)
    label(work, "vile", "none", proposed=True)
    label(work, "plot", "none")
    editing.submit(change(work))
    assert [row.span for row in reviews.Review(article).exits] == [at(work, "plot")["span"]]


def test_undo_opens_the_dispute_again_and_shows_it(desk, versions):
    desk.rule("edges", versions[0])
    desk.rule("missed", "leave-out")
    assert desk.act("undo").context["point"].kind == "missed"
    assert (desk.open, desk.gold) == (["agreed", "missed", "technique"], [("evil foreign", LOADED)])
    desk.act("undo")
    assert (len(desk.open), desk.gold) == (4, [])
    desk.act("redo")
    assert (len(desk.open), desk.gold) == (3, [("evil foreign", LOADED)])


def test_the_editor_cannot_submit_a_gold_whose_disputes_are_open(client, desk, versions, article):
    assert "?work=" in desk.act("edit")["HX-Redirect"]
    url = f"/work/{article.assignments.get(is_gold=True).pk}/edit/"
    client.post(url, {"action": "submit", "request_id": uuid4()})
    assert not Article.objects.settled().exists()
    desk.settle_all(versions[0])
    client.post(url, {"action": "submit", "request_id": uuid4()})
    assert Article.objects.get().status == "gold"


def test_a_repeated_request_and_a_wrong_one_change_nothing(desk, versions):
    request_id = uuid4()
    desk.rule("edges", versions[0], request_id=request_id)
    desk.rule("edges", versions[1], request_id=request_id)
    assert desk.rule("edges", "all").status_code == desk.act("rule", point="gone", choice="all").status_code == 409
    assert desk.act("shout").status_code == 400
    assert desk.gold == [("evil foreign", LOADED)]


def test_sending_back_keeps_the_rulings_on_what_does_not_change(client, desk, versions, project, teammate, reviewer):
    first, second = versions
    desk.settle_all(first)
    client.post(desk.url + "send-back/", {"work": second.pk, "comment": "Look at the <rats> again"})
    assert "teammate has yet to submit" in desk.act("finish").text
    assert queue.next_article(project=project, user=teammate) == first.article

    client.force_login(teammate)
    assert "Look at the &lt;rats&gt; again" in client.get(f"/articles/{first.article_id}/").text
    label(second, "swamp rats", DOUBT, replaces=LOADED)
    editing.submit(change(second))
    client.force_login(reviewer)
    assert desk.open == ["technique"]
    desk.rule("technique", second)
    desk.act("finish")
    assert [row for row in state(Article.objects.get().settled) if row[0] == "swamp rats"] == [("swamp rats", DOUBT)]


def test_a_ruling_on_a_label_that_is_gone_leaves_the_gold(desk, versions):
    first, _ = versions
    desk.settle_all(first)
    editing.reopen(change(first))
    editing.delete_span(change(first), **at(first, "is back"))
    editing.submit(change(first))
    desk.act("finish")
    assert ("is back", DOUBT) not in state(Article.objects.get().settled)


def test_a_late_submission_undoes_no_ruling_and_reopens_no_finished_gold(desk, versions, article, project):
    desk.settle_all(versions[0])
    before = desk.gold
    hand_in(article, add_member(project, "annotator", "late"))
    desk.act("finish")
    assert set(state(Article.objects.get().settled)) >= set(before) > set()
    hand_in(article, add_member(project, "annotator", "later"), ("vile", DOUBT), ("plan", DOUBT))
    desk.act("reopen")
    assert "HX-Redirect" in desk.act("finish")


def test_a_review_can_be_discarded_until_it_is_finished(desk, article, annotator):
    work = hand_in(article, annotator, ("vile", LOADED))
    desk.act("edit")
    assert not Article.objects.settled().exists()
    desk.act("discard")
    assert Article.objects.get().settled == work
    assert [desk.act(action).status_code for action in ("agreed", "finish", "reopen", "discard")] == [200] * 3 + [409]


def test_whoever_sends_an_article_back_is_never_handed_it(project, versions, admin):
    reviews.send_back(article=versions[0].article, reviewer=admin, work=[versions[0]], comment="Again")
    queue.release(project=project, work=Assignment.objects.all())
    assert queue.next_article(project=project, user=admin) is None
    assert access.may_review(admin, versions[0].article)


def test_a_reviewer_can_go_on_without_somebody_who_does_not_finish(desk, project, article, annotator, teammate):
    configure(project, people_per_article=2)
    hand_in(article, annotator, ("vile", LOADED))
    label(queue.take(article=article, user=teammate), "plan", DOUBT)
    assert desk.act("agreed").status_code == 409
    desk.act("go-on")
    desk.act("agreed")
    label(teammate.assignments.get(), "plot", DOUBT)
    queue.reclaim(project)
    desk.act("finish")
    assert state(Article.objects.get().settled) == [("vile", LOADED)]


def test_imported_authors_are_adjudicated_but_get_nothing_back(desk, article, reviewer):
    authors = [User.objects.create(username=name, imported_as=name, is_active=False) for name in "abc"]
    work = [hand_in(article, user, ("vile", t)) for user, t in zip(authors, (LOADED, DOUBT, LOADED), strict=True)]
    sides = desk.client.get(desk.url).context["sides"]
    assert [[voice.number for voice in side.voices] for side in sides] == [[1, 3], [2]]
    with pytest.raises(Refusal, match="not in the project"):
        reviews.send_back(article=article, reviewer=reviewer, work=work[:1], comment="Again")


def test_a_submission_is_final_once_there_is_gold_and_all_of_it_can_be_purged(desk, versions, annotator):
    desk.settle_all(versions[0])
    assert access.may_edit(annotator, Assignment.objects.get(user=annotator))
    desk.act("finish")
    assert not access.may_edit(annotator, Assignment.objects.get(user=annotator))
    articles.purge_all(Article.objects.all())
    assert not Assignment.objects.exists()


def test_an_admin_who_labels_can_edit_gold_that_they_reopened(project, versions, desk, admin):
    desk.settle_all(versions[0])
    editing.reopen(change(versions[0]))
    assert access.may_edit(admin, Assignment.objects.get(is_gold=True))


@pytest.mark.usefixtures("admin")
@pytest.mark.parametrize("way", ["deactivated", "time passes", "skips", "reopened it themselves", "not waited for"])
def test_a_review_goes_on_with_its_rulings_where_work_never_comes_back(desk, versions, project, article, way):
    first, second = versions
    desk.rule("edges", second)
    if way == "reopened it themselves":
        for work in versions:
            editing.reopen(change(work))
    else:
        desk.send_back(first, second)
    editing.delete_span(change(second), **at(second, "foreign plot"))
    for work in versions:
        if way == "deactivated":
            people.set_active(member=work.user.memberships.get(), active=False)
        elif way == "skips":
            queue.skip(article=article, user=work.user, reason="other")
    if way == "not waited for":
        assert "Go on without them" in desk.look().text
        desk.act("go-on")
    elif way in ("time passes", "reopened it themselves"):
        wait(hours=73)
    page = desk.client.get(f"/projects/{project.pk}/review/", follow=True)
    assert "teammate has not submitted this article again" in page.text
    assert desk.open == ["agreed", "missed", "technique"]
    assert desk.submit_in_the_editor().status_code == 422
    desk.act("agreed")
    for kind in ("missed", "technique"):
        desk.rule(kind, first)
    assert "HX-Redirect" in desk.act("finish")
    assert ("foreign plot", LOADED) in state(Article.objects.get().settled)


def test_a_deserted_review_can_be_discarded_and_its_author_told_the_truth(desk, project, article, annotator, teammate):
    work = hand_in(article, annotator, ("vile", LOADED))
    desk.act("agreed")
    desk.send_back(work)
    wait(hours=73)
    (author := Client()).force_login(annotator)
    page = author.get(f"/articles/{article.pk}/").text
    assert ("is in review" in page, "someone else" in page.partition("<dialog")[0]) == (True, False)
    assert "discard this review" in desk.look().text
    desk.act("discard")
    assert queue.next_article(project=project, user=teammate) == article
    assert "someone else has taken it" in author.get(f"/articles/{article.pk}/").text


@pytest.mark.both_modes
def test_an_upgrade_brings_back_a_review_that_nobody_is_awaited_for(desk, versions, project):
    migration = import_module("annotator.migrations.0010_deserted_reviews_and_suspects")
    desk.act("agreed")
    desk.send_back(*versions)
    for place, status in (("held", "started"), ("lapsed", "disputed")):
        Assignment.objects.people().update(place=place)
        migration.bring_deserted_reviews_back(apps, None)
        assert Article.objects.get().status == status


@pytest.mark.parametrize("begun", ["and all sent back", "by a refused request"])
def test_no_half_made_gold_passes_by_the_editor_or_the_api(desk, versions, begun):
    if begun == "and all sent back":
        desk.act("agreed")
        desk.send_back(*versions)
    else:
        desk.act("finish")
    assert desk.submit_in_the_editor().status_code == 422
    assert re.search("yet to submit|not decided", desk.call("submit").text)
    assert not Article.objects.settled().exists()


def test_taking_the_agreed_spans_and_finishing_make_no_query_for_each(project, annotator, teammate, reviewer):
    def queries(count):
        article = add_article(project, "word " * 2 * count)
        for user in (annotator, teammate):
            work = add_work(article, user, [(5 * n, 5 * n + 4, DOUBT) for n in range(2 * count)])
            work.annotations.filter(start__gte=5 * count).update(kind="none", technique="")
        with CaptureQueriesContext(connection) as made:
            for step in (reviews.take_agreed, reviews.finish):
                step(gold := reviews.change_of_gold(article, reviewer))
        assert state(gold.assignment) == [("word", DOUBT)] * count + [("word", "none")] * count
        assert sorted(map(len, provenance.sources_of([gold.assignment.pk]).values())) == [2] * count
        return len(made)

    assert queries(2) == queries(40)


def test_of_a_deep_pile_the_page_draws_some_and_the_one_that_is_picked(client, project, annotator, reviewer):
    article = add_article(project, "word " * 20)
    add_work(article, annotator, [(start, 99 - start, DOUBT) for start in range(30)] + [(99, 100, DOUBT)])
    client.force_login(reviewer)
    page = client.get(f"/articles/{article.pk}/review/", {"at": 28})
    assert [mark["start"] for mark in page.context["marks"]] == [*range(24), 28, 99]
    assert "too deep" in page.text
