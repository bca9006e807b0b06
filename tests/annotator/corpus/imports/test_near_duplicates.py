import random

import pytest
from django.urls import reverse

from annotator.models import Article, Project
from annotator.models.articles import Fingerprint
from annotator.services.corpus import articles, imports
from annotator.services.findings import findings
from annotator.services.team import people, queue
from ml.text.resemblance import keys_of
from tests.annotator.conftest import configure, hand_in, paste
from tests.annotator.corpus.imports.conftest import jsonl

pytestmark = pytest.mark.both_modes


def story(seed, words=120):
    draw = random.Random(seed)
    return "A vile " + " ".join(f"w{draw.randrange(5000)}" for _ in range(words))


def printed(text, outlet):
    return {
        "text": f"{outlet} reports\n\n{text.upper() if outlet == 'Sun' else text}, says {outlet}.",
        "outlet": outlet,
    }


def copies(project):
    return list(project.articles.order_by("pk").values_list("is_copy", flat=True))


def test_keys_stay_the_same_since_they_are_stored():
    assert keys_of(story(0), 1)[:2] == [-4730518016570209992, 8197844811370436642]


def test_wire_copy_is_found_and_shares_its_split(project, upload):
    upload({"a.jsonl": jsonl(*(printed(story(n), outlet) for n in range(15) for outlet in ("Post", "Sun")))})
    job = upload({"b.jsonl": jsonl(*(printed(story(n)[:-90], "Herald") for n in range(15)))})
    assert (job.report["copies"], copies(project)) == (15, [False, True] * 15 + [True] * 15)
    stories = set(project.articles.values_list("story", "split"))
    assert len(stories) == 15
    assert len({split for _, split in stories}) > 1


def test_what_is_no_near_duplicate(project, upload):
    half = story(1, 60)
    texts = [f"{half} {story(2, 60)}", f"{half} {story(3, 60)}", story(4, 20), f"{story(4, 20)} not"]
    upload({"a.jsonl": jsonl(*({"text": text} for text in texts))})
    upload({"a.txt": f"{texts[0]} elsewhere"}, into=people.create_project(name="Other"))
    assert not Article.objects.exclude(story=None).exists()


def test_a_script_without_spaces(project, upload):
    text = "".join(map(chr, random.Random(0).sample(range(0x4E00, 0x6000), 200)))
    upload({"a.txt": text, "b.txt": f"{text[:100]}，的{text[101:]}"})
    assert copies(project) == [False, True]


def test_a_files_own_split_stays_and_is_reported(project, upload):
    rows = (printed(story(0), outlet) | {"split": split} for outlet, split in [("Post", "train"), ("Sun", "test")])
    assert upload({"a.jsonl": jsonl(*rows)}).report["astray"] == 1
    assert {one.split for one in project.articles.all()} == {"train", "test"}


def test_articles_from_before_are_compared_and_keep_their_splits(project, upload, monkeypatch):
    monkeypatch.setattr("annotator.services.corpus.near_duplicates.BATCH", 2)
    upload({"a.jsonl": jsonl(*(printed(story(0), one) | {"split": one} for one in ("train", "dev", "test")))})
    Fingerprint.objects.all().delete()
    project.articles.update(story=None, is_copy=False, vacant=True)
    Project.objects.update(uncompared=project.articles.latest("pk").pk)
    upload({"b.txt": story(1)})
    assert (copies(project), project.articles.waiting().count()) == ([False, True, True, False], 2)
    assert [one.split for one in project.articles.order_by("pk")[:3]] == ["train", "dev", "test"]


@pytest.fixture
def pair(project, upload, annotator):
    upload({"a.jsonl": jsonl(printed(story(0), "Post"), printed(story(0), "Herald"))})
    return list(project.articles.order_by("pk"))


def test_the_queue_skips_a_copy_unless_it_is_told_not_to(project, pair, annotator, teammate):
    assert [queue.next_article(project=project, user=one) for one in (annotator, teammate)] == [pair[0], None]
    configure(project, skips_copies=False)
    assert queue.next_article(project=project, user=teammate) == pair[1]


def test_whoever_opens_a_copy_can_label_it(pair, annotator, teammate, client):
    assert [queue.open_article(article=pair[1], user=one).holds_place for one in (annotator, teammate)] == [True, False]
    client.force_login(annotator)
    assert "1 near-duplicate<" in client.get(reverse("editor", args=[pair[1].pk])).text
    assert reverse("editor", args=[pair[0].pk]) in client.get(reverse("details", args=[pair[1].pk])).text


def test_a_copy_takes_the_place_of_an_original_that_goes(project, pair):
    articles.set_archived(article=pair[0], archived=True)
    assert list(project.articles.waiting()) == pair[1:]
    articles.purge(article=pair[0])
    assert paste(project, f"{story(0)} at last").is_copy


def test_taking_an_original_back_frees_its_copy(project, upload, admin):
    job = upload({"a.txt": story(0)})
    upload({"b.txt": f"{story(0)} again"})
    imports.take_back(job=job, user=admin)
    assert (copies(project), project.articles.waiting().count()) == ([False], 1)


def test_a_skipped_copy_counts_for_its_outlet_and_once_in_the_total(project, pair, annotator):
    hand_in(pair[0], annotator, ("vile", "Doubt"))
    report = findings.report(None, project, version=None)
    counts = {row["name"]: row["people"]["labels"]["Doubt"] for row in [report["total"], *report["groups"]]}
    assert counts == {"All articles": 1, "Post": 1, "Herald": 1}
