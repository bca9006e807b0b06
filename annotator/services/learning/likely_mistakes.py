"""Likely mistakes: starting the check of a project's labels, storing what it finds, and dismissing one."""

from collections.abc import Iterable
from contextlib import suppress

from django.db.models import QuerySet

from annotator.db import locks
from annotator.models import Annotation, Article, Assignment, Job, Project, User
from annotator.models.likely_mistakes import LikelyMistake
from annotator.services.jobs import project_passes
from annotator.services.learning import snapshots, training
from ml.errors import Refusal
from ml.measures.held_out import TRAIN
from ml.measures.mistakes import DoubtedLabel
from ml.recipes import Recipe
from ml.text.documents import Label

MOST_CHARACTERS = 2_500_000  # that a fold's model learns from, which bounds the time of a fit; PTC train fits in
NOTHING_TO_CHECK = (
    "There is nothing to check yet. That takes labels in finished articles that the model can read, "
    "and that are not kept for a final test."
)


def checked_articles(project: Project, recipe: Recipe) -> QuerySet[Article]:
    """The settled articles that the recipe reads, but for texts that the project or a reference keeps for testing."""
    tests = Article.objects.filter(project__in=[project, *project.learns_from.all()], split=Article.Split.TEST)
    return (
        project.articles.settled()
        .filter(language__in=recipe.languages)
        .exclude(hash__in=tests.current().values("hash"))
    )


def start_audit(*, project: Project, user: User) -> Job:
    checked = checked_articles(project, training.quick_recipe_of(project))
    if not Annotation.objects.live().labels().filter(assignment__settles__in=checked).exists():
        raise Refusal(NOTHING_TO_CHECK)
    return project_passes.start(Job.Kind.AUDIT, project=project, user=user)


def teaching_articles(project: Project, recipe: Recipe) -> list[int]:
    """The articles that the check's models learn from, up to MOST_CHARACTERS: the project's own and newest first."""
    readable = snapshots.articles_by_role(project)[TRAIN].filter(language__in=recipe.languages)
    articles = readable.order_by("-pk").values_list("pk", "length")
    chosen, characters = [], 0
    for pk, length in [*articles.filter(project=project), *articles.exclude(project=project)]:
        if characters + length <= MOST_CHARACTERS:
            chosen.append(pk)
            characters += length
    return chosen


def store_doubts(assignment: int, doubts: Iterable[DoubtedLabel]) -> None:
    """Replace an article's likely mistakes with these. Those that a reviewer has dismissed stay dismissed."""
    with suppress(Assignment.DoesNotExist, locks.Gone), locks.work(work := Assignment.objects.get(pk=assignment)):
        earlier = LikelyMistake.objects.filter(assignment__article=work.article_id)
        earlier.filter(dismissed_by=None).delete()
        dismissed = set(earlier.values_list(*Label._fields))
        LikelyMistake.objects.bulk_create(
            LikelyMistake(assignment=work, **d.label._asdict(), suggested=d.suggested, probability=d.probability)
            for d in doubts
            if d.label not in dismissed
        )


def set_dismissed(*, suspect: LikelyMistake, user: User, dismissed: bool) -> None:
    LikelyMistake.objects.filter(pk=suspect.pk).update(dismissed_by=user if dismissed else None)
