import pytest

from annotator.models import Article
from annotator.services import access
from annotator.services.labelling import editing
from annotator.services.learning import snapshots
from annotator.services.team import practice, queue
from tests.annotator.conftest import change, hand_in, label, make_gold, paste

LOADED, NAME, DOUBT = "Loaded_Language", "Name_Calling,Labeling", "Doubt"


@pytest.fixture
def exercise(article, reviewer):
    make_gold(article, reviewer, ("vile", LOADED), ("swamp rats", NAME), ("evil", LOADED), ("is back", DOUBT))
    practice.set_exercise(article=article, chosen=True)
    return article


def test_a_new_annotator_practises_first_and_sees_where_they_left_the_path(client, project, exercise, teammate):
    real = paste(project, "Real work")
    client.force_login(teammate)
    assert client.get(f"/projects/{project.pk}/next/", follow=True).context["article"] == exercise
    work = teammate.assignments.get(is_practice=True)
    for quote, technique in [("vile", LOADED), ("swamp rats", LOADED), ("plan", DOUBT)]:
        label(work, quote, technique)
    assert client.get(f"/work/{work.pk}/result/").status_code == 302
    editing.submit(change(work))

    page = client.get(f"/work/{work.pk}/submitted/", follow=True)
    score = page.context["score"]
    # One of three labels is right, and one of the gold's four is found: 2 / (3 + 4).
    assert (score.total, score.wanted, score.found, score.right, score.extra) == (29, 4, 2, 1, 1)
    assert [(question.id, count) for question, count in score.departures] == [("target", 1)]
    assert not access.may_edit(teammate, work)
    assert client.get(f"/projects/{project.pk}/next/").url == f"/articles/{real.pk}/"


def test_the_queue_itself_hands_out_practice(project, exercise, annotator, teammate):
    assert queue.next_article(project=project, user=teammate) == exercise
    assert teammate.assignments.get().is_practice
    assert queue.take(article=exercise, user=annotator).is_practice


def test_practice_counts_for_nothing_but_its_score(client, project, exercise, teammate, reviewer):
    Article.objects.update(split="train")
    before = snapshots.freeze(project).hash
    work = practice.start(article=exercise, user=teammate)
    label(work, "vile", LOADED)
    editing.submit(change(work))
    assert snapshots.freeze(project).hash == before
    assert work not in access.visible_work(reviewer, project)
    client.force_login(reviewer)
    [(person, score, _)] = client.get(f"/projects/{project.pk}/practice/").context["people"]
    assert (person, score.total) == (teammate, 40)


def test_the_gold_of_an_exercise_is_hidden_until_it_is_done(project, exercise, teammate):
    assert list(access.still_to_label(teammate, project)) == [exercise]
    editing.submit(change(practice.start(article=exercise, user=teammate)))
    assert not access.still_to_label(teammate, project).exists()


def test_a_reviewer_who_tries_one_can_stop_and_see_the_gold_again(client, exercise, reviewer):
    client.force_login(reviewer)
    assert client.post(f"/articles/{exercise.pk}/practise/", follow=True).context["work"].is_practice
    assert not access.may_review(reviewer, exercise)
    assert client.post(f"/articles/{exercise.pk}/skip/", {"review": ""}, follow=True).context["work"].is_gold


def test_nobody_practises_on_what_they_labelled(project, article, annotator, reviewer):
    hand_in(article, annotator, ("vile", LOADED))
    make_gold(article, reviewer)
    practice.set_exercise(article=article, chosen=True)
    assert not practice.open_to(project, annotator).exists()


def test_chosen_articles_are_held_out_first_and_then_teach_what_is_missing(project, reviewer):
    gold = {"dev": [LOADED], "same": [LOADED], "new": [DOUBT], "empty": []}
    for name, techniques in gold.items():
        make_gold(paste(project, f"{name} vile"), reviewer, *(("vile", technique) for technique in techniques))
    Article.objects.update(split="train")
    Article.objects.filter(title="dev vile").update(split="dev")
    chosen = practice.choose(project=project, among=project.articles.all(), count=5)
    assert [article.title for article in chosen] == ["dev vile", "new vile", "same vile"]


def test_practice_comes_before_an_article_that_is_opened_from_the_list(client, project, exercise, teammate):
    real = paste(project, "Real work")
    client.force_login(teammate)
    assert client.get(f"/articles/{real.pk}/", follow=True).context["article"] == exercise
    editing.submit(change(teammate.assignments.get()))
    assert client.get(f"/articles/{real.pk}/").context["article"] == real
