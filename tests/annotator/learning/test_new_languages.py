"""No model speaks of a language until it has shown that it can."""

import random

import pytest
from django.urls import reverse
from django.utils import timezone

from annotator.models import Job, Worker
from annotator.services.findings import project_reading
from annotator.services.labelling import analyses, article_status, editing, proposals
from annotator.services.labelling.withholding import Withholding
from annotator.services.learning import new_languages, training, versions
from ml.errors import Refusal
from ml.text.languages import Language
from tests.annotator.conftest import at, change, paste, run_queued
from tests.annotator.simulation import add_article, add_work

POLISH = "Rząd znowu okłamuje obywateli, a jego haniebny plan zniszczy nasz kraj."
PHRASES = {"Doubt": "czy można im wierzyć", "Slogans": "Polska tylko nasza", "Repetition": "znowu i znowu"}


@pytest.fixture
def polish(project, annotator, starter):
    """The annotator's work on a Polish article, with one span marked."""
    work = article_status.own_assignment(article=paste(project, POLISH), user=annotator)
    editing.mark_span(change(work), **at(work, "haniebny plan"))
    return work


def settle(project, articles, *, is_noise=False):
    """Gold articles with ten labels each, whose technique shows in the wording unless it `is_noise`."""
    for number in articles:
        draw, text, labels = random.Random(number), f"Tekst {number}.", []
        for technique in draw.choices(list(PHRASES), k=10):
            phrase = PHRASES[draw.choice(list(PHRASES)) if is_noise else technique]
            labels.append((len(text) + 1, len(text) + 1 + len(phrase), technique))
            text += f"\n{phrase} w sejmie."
        article = add_article(project, text)
        project.articles.filter(pk=article.pk).update(language="pl", split="train")
        add_work(article, None, labels)


def silence(work):
    new_languages.train_where_due()
    run_queued()
    return Withholding.now(work).silence


def test_an_english_model_gives_nothing_and_everything_says_why(client, project, polish, starter, reviewer):
    assert not Job.objects.filter(kind=Job.Kind.SUGGEST).exists()
    client.force_login(polish.user)
    page = client.get(reverse("editor", args=[polish.article_id])).text
    assert "The model cannot read Polish well enough yet." in page
    assert "The next try is at 50 labels in 5 or more submitted articles. So far there are 0 in 0." in page
    assert "cannot read Polish" in proposals.offered(Withholding.now(polish)).why_none
    with pytest.raises(Refusal, match="cannot read Polish"):
        analyses.start(project=project, user=reviewer, text=POLISH, spans=None)
    assert "No model here can read Tibetan" in new_languages.why_unread(project, starter, Language("bo"))

    proposals.store_scan(polish.article, starter, [])  # as an earlier release would have
    client.force_login(reviewer)
    page = client.get(reverse("findings", args=[project.pk])).text
    assert ("1 article in Polish" in page, "Model (starter)" in page) == (True, False)


def test_suggestions_begin_by_themselves_once_a_model_beats_the_commonest_technique(client, project, polish, admin):
    settle(project, range(4))
    assert "So far there are 40 in 4." in silence(polish)
    settle(project, range(4, 6))
    with pytest.raises(Refusal, match="quick cannot read the labelled articles, which are in Polish"):
        training.start_training(project=project, user=admin, recipe="quick")
    assert silence(polish) == ""
    version = versions.active_version(project)
    assert (version.recipe, version.languages) == ("quick-multilingual", ["en", "pl"])
    assert version.verdict.startswith("It is of use in Polish.")
    client.force_login(admin)
    assert "<td>Polish " in client.get(reverse("version", args=[project.pk, version.pk])).text

    Worker.objects.create(name="w", queue="suggest", heartbeat=timezone.now())
    span = at(polish, "haniebny plan")["span"]
    change(polish).adviser.suggest(span)
    run_queued()
    assert change(polish).adviser.suggest(span).technique in project.codebook.techniques
    paste(project, "བོད་སྐད་ཀྱི་ཚིག་འདི་དག་ཀློག་མི་ཐུབ།")
    project_reading.start_scan(project=project, user=admin)
    run_queued()
    assert set(project.articles.filter(scans__version=version).values_list("language", flat=True)) == {"pl"}


@pytest.mark.slow
def test_labels_that_teach_nothing_bring_no_suggestions(project, polish, starter):
    settle(project, range(6), is_noise=True)
    for _ in range(2):
        assert "The next try is at 90 labels" in silence(polish)
    assert "The last was right" in silence(polish)
    assert (versions.active_version(project), project.versions.count()) == (starter, 1)


def test_an_english_project_keeps_to_the_english_recipes(project, article):
    assert (training.default_recipe(project, "cpu"), training.quick_recipe_of(project).name) == ("quick", "quick")
    paste(project, POLISH)
    assert training.default_recipe(project, "cuda") == "quick-multilingual"
    assert training.quick_recipe_of(project).name == "quick"  # until the Polish one has labels
