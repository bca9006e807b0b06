import json
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import call_command
from django.urls import reverse

from annotator.models import Article, Assignment, ModelVersion, ProposalScan
from annotator.services.corpus import article_languages
from annotator.services.learning import snapshots
from annotator.services.team import people
from ml.text.documents import read_snapshot
from tests.annotator.conftest import configure, hand_in, import_paths, paste
from tests.api.conftest import Client, error_of
from tests.ml.text.test_languages import SENTENCES

ARABIC, CHINESE, ENGLISH, POLISH, RUSSIAN = (SENTENCES[code] for code in ("ar", "zh", "en", "pl", "ru"))
LOADED = "Loaded_Language"


def upload(project, folder, *records):
    (folder / "articles.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    import_paths(project, folder / "articles.jsonl")


def languages(project):
    return list(project.articles.order_by("pk").values_list("language", flat=True))


@pytest.fixture
def three(project, reviewer):
    return [paste(project, text) for text in (ENGLISH, ARABIC, CHINESE)]


def test_a_declared_language_comes_before_the_detected_one(project, tmp_path):
    declared = [{"language": "pl-PL"}, {"Lang": "ukr"}, {"meta": {"language": "German"}}]
    void = [{"lang": "und"}, {"lang": "NA"}, {"language": None}, {}]
    upload(project, tmp_path, *({"text": f"{RUSSIAN} {n}", **about} for n, about in enumerate(declared + void)))
    assert languages(project) == ["pl", "uk", "de", "ru", "ru", "ru", "ru"]


def test_a_web_pages_own_word_decides_only_an_unclear_text(project, tmp_path):
    for name, lang, text in [("a", "en-US", f"{POLISH} " * 9), ("b", "de", f"{ENGLISH} {POLISH} " * 5)]:
        page = f'<html lang="{lang}"><meta charset="utf-8"><body><article><p>{text}</p></article></body></html>'
        (tmp_path / f"{name}.html").write_text(page, encoding="utf-8")
    import_paths(project, tmp_path)
    assert languages(project) == ["pl", "de"]


def test_an_unclear_text_takes_the_commonest_language_until_the_project_names_one(project, admin, tmp_path):
    upload(project, tmp_path, {"text": "نعم"}, {"text": "BBC"}, {"text": ARABIC})
    assert languages(project) == ["ar", "ar", "ar"]
    assert paste(project, "CNN").language == "ar"
    configure(project, language="pl")
    assert [paste(project, text).language for text in ("Tak", "لا")] == ["pl", "ar"]


def test_words_are_counted_in_a_script_without_spaces(three):
    assert [(article.language, article.words) for article in three] == [("en", 7), ("ar", 6), ("zh", 7)]


def test_a_reviewer_corrects_one_article_a_few_or_all_that_are_listed(client, project, reviewer, annotator, three):
    one, several = reverse("article-language", args=[three[0].pk]), reverse("article-languages", args=[project.pk])
    elsewhere = people.create_project(name="Elsewhere", admin=annotator)
    foreign = paste(elsewhere, ENGLISH)
    client.force_login(annotator)
    assert [client.post(url, {"to": "de", "all": ""}).status_code for url in (one, several)] == [403, 403]
    client.force_login(reviewer)
    assert client.post(one, {"to": "Elvish"}).status_code == 400
    assert "Tick the articles" in client.post(several, {"to": "de"}, follow=True).text
    assert languages(project) == ["en", "ar", "zh"]

    Article.objects.update(words=0)
    client.post(one, {"to": "unknown"})
    assert (languages(project), Article.objects.get(pk=three[0].pk).words) == (["", "ar", "zh"], 7)
    client.post(several, {"to": "fa", "article": [three[0].pk, three[1].pk, foreign.pk]})
    assert (languages(project), languages(elsewhere)) == (["fa", "fa", "zh"], ["en"])
    client.post(f"{several}?language=fa", {"to": "ur", "all": ""})
    assert languages(project) == ["ur", "ur", "zh"]


def test_a_correction_drops_what_a_model_found_in_the_wrong_language(project, starter, three):
    for article in three:
        ProposalScan.objects.create(article=article, version=ModelVersion.objects.get())
    article_languages.correct(project=project, articles=[one.pk for one in three[:2]], language=three[0].written_in)
    assert sorted(ProposalScan.objects.values_list("article", flat=True)) == [three[0].pk, three[2].pk]


@pytest.mark.both_modes
def test_the_list_a_batch_and_the_findings_are_narrowed_to_a_language(client, project, reviewer, annotator, three):
    client.force_login(reviewer)
    listed = client.get(reverse("articles", args=[project.pk]), {"language": "ar"})
    assert [article for article, _ in listed.context["rows"]] == [three[1]]
    assert f'lang="ar" dir="rtl">{ARABIC}' in listed.text
    assert client.get(reverse("articles", args=[project.pk]), {"language": "xx"}).status_code == 400

    client.post(reverse("give", args=[project.pk]), {"people": annotator.pk, "count": 9, "language": "zh"})
    assert Assignment.objects.get().article == three[2]

    hand_in(three[0], annotator)
    hand_in(three[2], annotator, ("骗子", LOADED))
    rows = client.get(reverse("findings-csv", args=[project.pk]), {"language": "zh"}).getvalue().decode().splitlines()
    assert rows[1].endswith('"all",1,7,1,142.8571,"","","",""')


def test_an_export_names_the_languages_and_an_import_reads_them_back(client, project, reviewer, three, tmp_path):
    client.force_login(reviewer)
    for article, name in zip(three, ("unknown", "fa"), strict=False):
        client.post(reverse("article-language", args=[article.pk]), {"to": name})
    for format, name in (("jsonl", "all.jsonl"), ("label-studio", "all.json")):
        call_command("export_annotations", format=format, out=tmp_path / name, project=project.name)
        import_paths(copy := people.create_project(name=format), tmp_path / name)
        assert languages(copy) == ["", "fa", "zh"]
    assert [json.loads(line)["language"] for line in (tmp_path / "all.jsonl").open("rb")] == [None, "fa", "zh"]

    call_command("export_annotations", format="jsonl", out=tmp_path / "zh.jsonl", project=project.name, language="zh")
    download = reverse("export-jsonl", args=[project.pk]) + "?language=zh"
    assert download in client.get(reverse("export", args=[project.pk]), {"language": "zh"}).text
    by_api = Client(reviewer).get(f"projects/{project.pk}/export/", {"format": "jsonl", "language": "zh"})
    for data in ((tmp_path / "zh.jsonl").read_bytes(), client.get(download).getvalue(), by_api.getvalue()):
        assert [json.loads(line)["text"] for line in data.splitlines()] == [CHINESE]


def test_every_page_gives_a_text_the_direction_of_its_language(client, project, reviewer, annotator, teammate, three):
    configure(project, people_per_article=2)
    work = hand_in(three[1], annotator, ("رفضت", LOADED))
    hand_in(three[1], teammate)
    client.force_login(reviewer)
    for name, pk, marked in [
        ("editor", three[1].pk, 'id="text" lang="ar" dir="rtl">'),
        ("review", three[1].pk, '<q lang="ar" dir="rtl">رفضت'),
        ("search", project.pk, 'class="excerpt" lang="ar" dir="rtl">BBC'),
        ("export-html", work.pk, '<p lang="ar" dir="rtl">BBC'),
    ]:
        assert marked in client.get(reverse(name, args=[pk]), follow=True).text, name


def test_training_learns_each_articles_language(project, annotator, three):
    Article.objects.update(split="train")
    hand_in(three[2], annotator, ("骗子", LOADED))
    assert [one.language.code for _, one in read_snapshot(snapshots.freeze(project).path)] == ["zh"]


def test_the_api_takes_shows_corrects_and_filters_languages(project, reviewer):
    api, articles = Client(reviewer), f"projects/{project.pk}/articles/"
    bodies = [{"text": RUSSIAN}, {"text": "Tak", "language": "pl"}, {"text": "Ja", "metadata": {"lang": "de"}}]
    added = [api.post(articles, body).json() for body in bodies]
    assert [article["language"] for article in added] == ["ru", "pl", "de"]
    first = f"articles/{added[0]['id']}/"
    assert api.patch(first, {"language": "uk"}).json()["language"] == "uk"
    assert api.patch(first, {"language": None}).json()["language"] is None
    assert [row["id"] for row in api.all(articles, language="unknown")] == [added[0]["id"]]
    assert [row["id"] for row in api.all(articles, language="pl")] == [added[1]["id"]]
    assert error_of(api.patch(first, {"language": "Elvish"}))[::2] == (400, "language")


@pytest.mark.both_modes
def test_the_migration_gives_stored_articles_their_languages_and_word_counts(project, admin, tmp_path):
    texts = [ARABIC, f"{ARABIC}.", "BBC", CHINESE, RUSSIAN]
    upload(project, tmp_path, *({"text": text} for text in texts), {"text": "Tak", "lang": "pl-PL"})
    upload(other := people.create_project(name="English"), tmp_path, {"text": "OK"}, {"text": "句子。"})
    counted = list(Article.objects.order_by("pk").values_list("words", flat=True))
    Article.objects.update(language="en", words=1)
    import_module("annotator.migrations.0013_languages").fill(apps, None)
    assert (languages(project), languages(other)) == (["ar", "ar", "ar", "zh", "ru", "pl"], ["en", "zh"])
    assert list(Article.objects.order_by("pk").values_list("words", flat=True)) == counted
