"""What the pages tell people who are new: the next step, true reasons, and figures that add up."""

import re
from pathlib import Path

import pytest
from django.urls import reverse

from annotator.models import Job
from annotator.services.jobs import jobs, runner
from annotator.services.learning import training_data
from annotator.services.team import people, queue, reviews
from annotator.web.model_standing import how_often, standing
from tests.annotator.conftest import TEXT, configure, hand_in, paste
from tests.annotator.simulation import add_version

MARKUP = re.compile(r"\{#.*?#\}|\{%.*?%\}|\{\{.*?\}\}|<[^>]*>", re.DOTALL)
MAKERS_WORDS = re.compile(r"\b(gold|settle[ds]?|by lot|pull|recipes?|snapshots?|held.out)\b", re.IGNORECASE)


def test_no_page_uses_the_makers_words(pytestconfig):
    texts = {path.name: path.read_text("utf-8") for path in Path(pytestconfig.rootpath, "templates").rglob("*.html")}
    assert {name: found for name, text in texts.items() if (found := MAKERS_WORDS.findall(MARKUP.sub(" ", text)))} == {}


def test_a_new_project_shows_its_next_step(client, project, admin):
    def following():
        steps = client.get(reverse("articles", args=[project.pk])).context["steps"]
        return [step.name for step in steps if step.is_next]

    client.force_login(admin)
    seen = following()
    article = paste(project, TEXT)
    seen += following()
    hand_in(article, admin)
    seen += following()
    people.invite(project=project, role="annotator")
    seen += following()
    version = add_version(project)
    version.snapshot = project.snapshots.create(hash="", articles=1, labels=1, characters=1)
    version.save()
    assert seen + following() == ["Add articles", "Label one", "Invite someone", "Retrain"]


def test_the_reason_for_nothing_to_train_on_is_the_true_one(project, article, annotator, teammate):
    configure(project, people_per_article=2)
    hand_in(article, annotator, ("vile", "Doubt"))
    assert "one submitted article waits for another person" in training_data.obstacle(project)
    hand_in(article, teammate)
    assert "waits for a review" in training_data.obstacle(project)


def test_a_batch_says_who_got_what_and_the_queue_adds_up(client, project, annotator, teammate, reviewer):
    done, begun, *_ = (paste(project, f"{TEXT} {n}") for n in range(4))
    hand_in(done, annotator)
    queue.take(article=begun, user=annotator)
    last = Job.objects.first()  # which is not the reviewer's
    client.force_login(reviewer)
    asked = {"count": 5, "people": [annotator.pk, teammate.pk], "upload": last.pk}
    page = client.post(reverse("give", args=[project.pk]), asked, follow=True)
    assert "Gave out 1 article: 1 to annotator, none to teammate. You asked for 5" in page.text
    assert [page.context[name] for name in ("waiting", "with_people", "settled", "total")] == [1, 2, 1, 4]


def test_a_send_backs_comment_stands_on_the_list(client, project, article, annotator, reviewer):
    reviews.send_back(article=article, reviewer=reviewer, work=[hand_in(article, annotator)], comment="See the end.")
    client.force_login(annotator)
    assert "See the end." in client.get(reverse("articles", args=[project.pk])).text


@pytest.mark.parametrize(
    ("share", "words"), [(0.68, "about 2 times in 3"), (0.52, "about half the time"), (0.26, "about 1 time in 4")]
)
def test_how_often_a_model_is_right(share, words):
    assert how_often(share) == words


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ({"better": True}, "Right about 2 times in 3. Version 4 is better than version 3."),
        ({"chance_worse": 0.5}, "Version 4 is not clearly better or worse than version 3."),
        ({"chance_worse": 0.99}, "Version 4 is probably worse than version 3."),
        ({"better": True, "labels": 3}, "It is too early to say how often it is right."),
    ],
)
def test_the_models_page_begins_with_what_a_person_wants_to_know(project, scores, words):
    version = add_version(project, 4)
    version.compared_with = add_version(project, 3)
    version.scores = {"labels": 100, "new": {"f1": 0.67}, "gain_interval": [-1, 1]} | scores
    assert standing(version, version).headline.endswith(words)


def test_the_time_left_follows_the_pace_of_the_step_at_hand(project, monkeypatch):
    (job,) = jobs.claim(project.jobs.create(kind="import").pk, "worker")
    report, left = runner.Recorder(job, lambda *_: None), []
    for now, stage, done in (100, "Reading", 0), (110, "Reading", 25), (111, "Storing", 0), (115, "Storing", 50):
        with monkeypatch.context() as patch:
            patch.setattr(runner.time, "monotonic", lambda now=now: now)
            report(stage, done, 100)
        left.append(Job.objects.get(pk=job.pk).seconds_left)
    assert left == [None, 30, None, 4]
