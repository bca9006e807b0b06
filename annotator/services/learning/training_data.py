"""How much a project has to learn from, and in which languages."""

from collections.abc import Collection
from dataclasses import astuple
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet, Sum

from annotator.models import Annotation, Article, Project, User
from annotator.models.codebooks import codebook_of
from annotator.services import access
from annotator.services.learning import snapshots
from ml.codebooks.mapping import mapping
from ml.measures.held_out import OWN, REFERENCE, TRAIN
from ml.recipes import Recipe, advice_for, quick_recipe
from ml.recipes.cost import DataSize
from ml.text.languages import ENGLISH, Language


class LabelCount(NamedTuple):
    labels: int
    articles: int  # that hold them


def _labels_in(articles: QuerySet[Article]) -> QuerySet[Annotation]:
    return Annotation.objects.live().labels().filter(assignment__in=articles.values("settled"))


def _amount(articles: QuerySet[Article]) -> DataSize:
    totals = articles.aggregate(count=Count("pk"), characters=Sum("length", default=0))
    return DataSize(totals["count"], _labels_in(articles).count(), totals["characters"])


def other_languages(articles: QuerySet[Article]) -> list[Language]:
    """Those of the current articles' languages, beside English, that the multilingual recipes read."""
    codes = [code for code in quick_recipe(multilingual=True).languages if code != ENGLISH.code]
    found = articles.filter(archived=False, language__in=codes).order_by("language").values_list("language", flat=True)
    return list(map(Language, found.distinct()))


def has_multilingual_labels(project: Project) -> bool:
    """Whether what learns from its settled articles needs the multilingual encoder."""
    return bool(other_languages(project.articles.settled()))


def labels_by_language(project: Project, languages: Collection[Language]) -> dict[Language, LabelCount]:
    """The settled labels in these languages that a model is trained or scored on."""
    articles = project.articles.settled().filter(language__in=[one.code for one in languages])
    labels = _labels_in(articles.exclude(split=Article.Split.TEST)).order_by()
    counts = labels.values_list("assignment__article__language").annotate(
        Count("pk"), Count("assignment", distinct=True)
    )
    return {Language(code): LabelCount(*count) for code, *count in counts}


def material(reader: User | None, project: Project) -> dict[str, Any]:
    """What there is to learn from and to score on, as JSON. It leaves out what its `reader` has yet to label."""
    roles = snapshots.articles_by_role(project)
    if reader:
        roles = {role: found.exclude(pk__in=access.still_to_label(reader, project)) for role, found in roles.items()}
    parts = {"own": roles[TRAIN].filter(project=project), "borrowed": roles[TRAIN].exclude(project=project)}
    used = _labels_in(roles[TRAIN]).order_by().values_list("assignment__article__project__stored_codebook", "technique")
    present = {mapping(codebook_of(hash), project.codebook).of(technique) for hash, technique in used.distinct()}
    return {
        "train": {name: astuple(_amount(articles)) for name, articles in parts.items()},
        "tests": {role: astuple(_amount(roles[role])) for role in (OWN, REFERENCE)},
        "held_out": _held_out(project),
        "missing": [technique for technique in project.codebook.techniques if (technique,) not in present],
        "obstacle": obstacle(project),
    }


def _held_out(project: Project) -> int:
    trained_on = snapshots.articles_by_role(project)[TRAIN].filter(project=project)
    return project.articles.settled().count() - trained_on.count()


def has_labels(project: Project, least: int = 1) -> bool:
    """Whether there are so many labels to train on."""
    return _labels_in(snapshots.articles_by_role(project)[TRAIN]).order_by()[least - 1 :].exists()


def obstacle(project: Project, recipe: Recipe | None = None) -> str:
    """Why there is nothing to train on, at all or in the languages that a recipe reads. Empty if there is."""
    articles = snapshots.articles_by_role(project)[TRAIN]
    if not (codes := _labels_in(articles).order_by().values_list("assignment__article__language", flat=True)[:1]):
        return nothing_to_learn(project)
    if recipe and not _labels_in(articles.filter(language__in=recipe.languages)).exists():
        language = Language(codes[0])
        return f"{recipe.name} cannot read the labelled articles, which are in {language}. {advice_for(language)}"
    return ""


def nothing_to_learn(project: Project) -> str:
    """Which of the possible reasons it is, and what to do."""
    counts = project.articles.by_status()
    if waiting := counts.get(Article.Status.DISPUTED):
        reason = f"{_submitted(waiting)} for a review. The model learns from their final labels, so review them."
    elif waiting := counts.get(Article.Status.AWAITING):
        reason = f"{_submitted(waiting)} for another person. Invite someone, or lower the count under Settings."
    elif _labels_in(project.articles.settled()).exists():
        reason = "the labelled articles are among the fifth that is kept aside for testing. Label a few more."
    elif project.articles.settled().exists():
        reason = "no propaganda was marked in the finished articles. Label one that has some."
    else:
        reason = "no article is finished. Label one and submit it, or add a labelled corpus."
    return f"There is nothing to train on yet: {reason}"


def _submitted(count: int) -> str:
    return "one submitted article waits" if count == 1 else f"{count:,} submitted articles wait"
