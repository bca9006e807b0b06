from uuid import uuid4

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.models import Article, User
from annotator.services import access
from annotator.services.labelling import editing
from annotator.services.team import people, queue, work_order
from tests.annotator.conftest import change, configure, hand_in, label, make_gold, paste, state, wait

pytestmark = pytest.mark.both_modes


@pytest.fixture
def three(project, annotator, teammate):
    return [paste(project, f"A vile plan, number {n}") for n in range(3)]


def ask(project, user, **how):
    return queue.next_article(project=project, user=user, **how)


def drain(project, user):
    """Everything that someone is handed if they submit each at once."""
    found = []
    while article := ask(project, user):
        found.append(hand_in(article, user).article)
    return found


def standing(article):
    return Article.objects.values_list("status", "settled").get(pk=article.pk)


def test_asking_again_gives_the_same_article_and_another_person_gets_another(project, three, annotator, teammate):
    assert [ask(project, user) for user in (annotator, annotator, teammate)] == [three[0], three[0], three[1]]


def test_an_article_is_not_settled_until_all_its_people_and_a_reviewer_are_done(project, article, annotator, teammate):
    configure(project, people_per_article=2)
    hand_in(ask(project, annotator), annotator)
    assert (standing(article), ask(project, annotator)) == (("awaiting", None), None)
    hand_in(ask(project, teammate), teammate)
    assert standing(article) == ("disputed", None)


@pytest.mark.slow_on_postgresql
def test_a_share_of_the_articles_gets_two(project, annotator, teammate):
    for n in range(40):
        paste(project, f"Article {n}")
    configure(project, doubled=0.25)
    assert len(drain(project, annotator)) == 40
    assert 5 <= len(drain(project, teammate)) == 40 - project.articles.settled().count() <= 15


def test_a_new_count_leaves_settled_articles_alone_unless_asked(project, three, annotator, teammate):
    work = hand_in(three[0], annotator)
    configure(project, people_per_article=2)
    editing.reopen(change(work))
    editing.submit(change(work))
    assert standing(three[0]) == ("submitted", work.pk)
    configure(project, ask_again=True)
    assert (standing(three[0]), ask(project, teammate)) == (("awaiting", None), three[0])
    configure(project, people_per_article=1)
    assert standing(three[0]) == ("submitted", work.pk)


def test_each_order(project, three, annotator):
    for article, worth in zip(three, (None, 0.2, 0.9), strict=True):
        Article.objects.filter(pk=article.pk).update(worth=worth)
    by_lot = sorted(three, key=lambda article: article.hash)
    assert by_lot != three
    for order, expected in {"arrival": three, "learning": three[::-1], "random": by_lot}.items():
        with transaction.atomic():
            configure(project, order=order)
            assert drain(project, annotator) == expected
            transaction.set_rollback(True)


def test_what_is_put_off_comes_last_and_keeps_its_labels(project, three, annotator):
    work = queue.take(article=ask(project, annotator), user=annotator)
    label(work, "vile", "Doubt")
    assert ask(project, annotator, after=three[0].pk) == three[1]
    assert ask(project, annotator, after=three[1].pk) == three[2]
    assert drain(project, annotator) == [three[2], three[0], three[1]]
    assert state(work) == [("vile", "Doubt")]


def test_opening_a_full_article_gives_no_place(client, project, three, annotator, teammate):
    ask(project, annotator)
    client.force_login(teammate)
    assert "has all the people that it needs" in client.get(f"/articles/{three[0].pk}/").text
    client.post(f"/articles/{three[0].pk}/take/")
    assert not access.may_edit(teammate, teammate.assignments.get())
    with pytest.raises(queue.NoPlace):
        queue.take(article=three[0], user=teammate)
    queue.skip(article=three[0], user=annotator, reason="language")
    client.get(f"/articles/{three[0].pk}/")
    assert access.may_edit(teammate, teammate.assignments.get())


def test_a_skipped_article_goes_to_others_and_reviewers_see_why(client, project, three, annotator, teammate, reviewer):
    client.force_login(annotator)
    client.post(f"/articles/{ask(project, annotator).pk}/skip/", {"reason": "broken", "comment": "<b>Half</b> of it"})
    assert drain(project, annotator) == three[1:]
    assert ask(project, teammate) == three[0]
    client.force_login(reviewer)
    page = client.get(f"/projects/{project.pk}/queue/").text
    assert "broken or cut off" in page
    assert "&lt;b&gt;Half" in page


def test_abandoned_work_returns_to_the_queue_and_is_not_lost(project, work, annotator, teammate):
    label(work, "vile", "Doubt")
    wait(hours=71)
    assert ask(project, teammate) is None
    wait(hours=2)
    theirs = hand_in(ask(project, teammate), teammate)
    assert (standing(work.article), ask(project, annotator)) == (("submitted", theirs.pk), None)
    assert hand_in(work.article, annotator) == work
    assert (standing(work.article), state(work)) == (("disputed", None), [("vile", "Doubt")])


def test_a_slow_reader_has_their_place_again_once_they_mark_something(project, work, teammate):
    wait(minutes=31)
    queue.reclaim(project)
    assert work_order.upcoming(project=project, user=teammate) == work.article
    label(work, "vile", "Doubt")
    assert ask(project, teammate) is None


def test_changes_that_a_browser_kept_are_taken_although_the_place_has_gone(client, project, work, annotator, teammate):
    wait(minutes=31)
    assert ask(project, teammate) == work.article
    client.force_login(annotator)
    assert not client.get(f"/articles/{work.article_id}/").context["editable"]
    mark = {"action": "mark", "start": 4, "end": 8, "quote": "vile", "request_id": uuid4()}
    assert client.post(f"/work/{work.pk}/edit/", mark).status_code == 200
    assert client.get(f"/articles/{work.article_id}/").context["editable"]


def give(project, users, count, **how):
    return queue.give(project=project, among=project.articles.all(), count=count, people=users, **how).articles


def test_a_batch_is_kept_for_its_people(project, three, annotator, teammate, admin):
    assert give(project, [annotator, teammate], 2, to_each=False) == 2
    wait(days=30)
    assert [drain(project, user) for user in (admin, teammate)] == [[three[2]], [three[1]]]
    assert queue.release(project=project, work=annotator.assignments.all()) == 1
    assert drain(project, admin) == [three[0]]


def test_a_batch_for_each_waits_for_all_of_them(client, project, three, annotator, teammate, reviewer):
    client.force_login(reviewer)
    batch = {"people": [annotator.pk, teammate.pk], "count": 5, "words": "number 1", "to_each": "on"}
    client.post(f"/projects/{project.pk}/queue/give/", batch)
    assert drain(project, annotator) == [three[1], three[0], three[2]]
    assert (standing(three[1]), ask(project, teammate)) == (("awaiting", None), three[1])


def test_a_reviewer_who_could_see_the_labels_cannot_add_their_own(project, three, annotator, reviewer, admin):
    configure(project, people_per_article=2)
    hand_in(three[0], annotator)
    queue.skip(article=three[0], user=admin)
    assert ask(project, reviewer) is None
    for user in (reviewer, admin):
        with pytest.raises(queue.NoPlace, match="independent"):
            queue.take(article=three[0], user=user)
    assert queue.take(article=three[1], user=reviewer).holds_place


@pytest.mark.usefixtures("admin")
def test_a_reviewer_who_starts_to_label_gets_only_what_they_cannot_have_seen(project, three, annotator, reviewer):
    configure(project, people_per_article=2)
    hand_in(three[0], annotator)
    assert people.change_member(member=reviewer.memberships.get(), role="reviewer", labels=True) == 1
    assert drain(project, reviewer) == three[1:]


def test_an_admin_is_not_handed_what_was_finished_and_returns_to_the_queue(project, three, annotator, teammate, admin):
    hand_in(three[0], annotator)
    editing.reopen(change(hand_in(three[1], annotator)))
    wait(days=4)
    configure(project, people_per_article=2, ask_again=True)
    assert drain(project, admin) == [three[2]]
    assert set(drain(project, teammate)) == set(three)


@pytest.mark.parametrize("way", ["role", "link"])
def test_a_reviewer_who_becomes_an_annotator_stays_off_what_they_saw(project, three, annotator, reviewer, admin, way):
    configure(project, people_per_article=2)
    hand_in(three[0], annotator)
    if way == "role":
        people.change_member(member=reviewer.memberships.get(), role="annotator", labels=True)
    else:
        reviewer.memberships.update(is_active=False)
        invitation = people.find_invitation(people.invite(project=project, role="annotator"))
        people.accept_invitation(invitation=invitation, user=reviewer)
    with pytest.raises(queue.NoPlace, match="independent"):
        queue.take(article=three[0], user=reviewer)


def test_an_admins_submission_is_final_once_they_can_read_anothers(project, three, annotator, admin):
    work = hand_in(three[0], admin)
    assert access.may_edit(admin, work)
    theirs = hand_in(three[0], annotator)
    assert (access.may_edit(admin, work), access.may_edit(annotator, theirs)) == (False, True)


def test_taking_an_article_finds_that_it_was_abandoned(work, teammate):
    wait(hours=1)
    assert queue.take(article=work.article, user=teammate).holds_place


def test_a_superuser_labels_only_where_they_are_alone_or_a_member(project, annotator, reviewer):
    root = User.objects.create_superuser("root")
    assert [one.member(root).labels for one in (project, people.create_project(name="Empty"))] == [False, True]
    assert project.withheld_share == 0  # one person labels


def test_gold_ends_the_labelling(project, work, annotator, reviewer):
    label(work, "vile", "Doubt")
    gold = make_gold(work.article, reviewer)
    assert (standing(work.article), ask(project, annotator)) == (("gold", gold.pk), None)


def test_deactivating_returns_unfinished_work_and_keeps_the_rest(project, three, annotator, teammate, admin):
    done = hand_in(three[0], annotator)
    label(queue.take(article=three[1], user=annotator), "vile", "Doubt")
    people.set_active(member=annotator.memberships.get(), active=False)
    assert (standing(three[0]), drain(project, teammate)) == (("submitted", done.pk), three[1:])


def test_someone_working_alone_meets_none_of_it(client, project, admin):
    article = paste(project, "A vile plan")
    client.force_login(admin)
    page = client.get(f"/projects/{project.pk}/next/", follow=True).text
    assert "Skip…" not in page
    work = hand_in(article, admin, ("vile", "Doubt"))
    assert standing(article) == ("submitted", work.pk)
    assert "Review" not in client.get(f"/articles/{article.pk}/").text + client.get(f"/projects/{project.pk}/").text


steps = st.tuples(st.sampled_from(["next", "open", "submit", "skip", "later", "give", "wait"]), st.integers(0, 2))


@pytest.mark.slow_on_postgresql
@settings(max_examples=20)
@given(st.lists(st.tuples(steps, st.integers(0, 1)), min_size=10, max_size=25), st.integers(1, 2))
def test_no_sequence_of_requests_passes_the_count(project, three, annotator, teammate, admin, sequence, count):
    users = [annotator, teammate, admin]
    with transaction.atomic():
        configure(project, people_per_article=count)
        for (step, who), which in sequence:
            user, article = users[who], three[which]
            if step in ("next", "later"):
                ask(project, user, after=article.pk if step == "later" else 0)
            elif step == "open":
                queue.open_article(article=article, user=user)
            elif step == "give":
                give(project, users[who:], 2, to_each=False)
            elif step == "wait":
                wait(hours=1)
            elif held := user.assignments.holding().first():
                editing.submit(change(held)) if step == "submit" else queue.skip(article=held.article, user=user)
            for one in project.articles.all():
                taken = one.assignments.holding().count() + one.assignments.submissions().count()
                assert taken <= count
                assert one.vacant == (taken < count)
        transaction.set_rollback(True)
    project.refresh_from_db()


@pytest.mark.parametrize("had_it", [False, True])
def test_an_admin_who_opens_an_article_takes_no_place_until_they_ask(client, project, three, annotator, admin, had_it):
    if had_it:
        ask(project, admin)
        wait(hours=1)
    client.force_login(admin)
    for article in three:
        assert "Label it myself" in client.get(f"/articles/{article.pk}/").text
    assert ask(project, annotator) == three[0]
    assert client.post(f"/articles/{three[1].pk}/take/", follow=True).context["editable"]
    assert client.get(f"/projects/{project.pk}/next/", {"after": three[1].pk}, follow=True).context["editable"]


def test_an_admin_who_is_the_only_one_to_label_opens_an_article_to_label_it(client, project, admin, reviewer):
    client.force_login(admin)
    assert client.get(f"/articles/{paste(project, 'A vile plan').pk}/").context["editable"]
