"""Ranking the queue by what a model would learn most from. It reads a sample, so the cost has a bound."""

import random
from datetime import timedelta

from django.utils import timezone

from annotator.db import locks
from annotator.models import Article, Job, ModelVersion, Project
from annotator.services.jobs import project_passes
from annotator.services.learning import versions

SAMPLE = 400  # articles that one job reads
TAKEN_BETWEEN_SAMPLES = 80  # so that people always get the best fifth
RETRY_AFTER = timedelta(minutes=10)


def rank_where_due() -> None:
    for project in Project.objects.filter(order=Project.Order.LEARNING, archived=False):
        if project.jobs.unfinished().filter(kind__in=[Job.Kind.RANK, Job.Kind.IMPORT]).exists():
            continue
        version, last = versions.active_version(project), project_passes.latest(project, Job.Kind.RANK)
        if version and _is_due(project, version, last):
            is_same_model = bool(last and last.state == Job.State.DONE and last.params["version"] == version.pk)
            project_passes.start(
                Job.Kind.RANK, project=project, user=None, version=version.pk, afresh=not is_same_model
            )


def _is_due(project: Project, version: ModelVersion, last: Job | None) -> bool:
    waiting = project.articles.waiting()
    if last is None or last.params["version"] != version.pk:
        return waiting.exists()
    if last.state != Job.State.DONE:
        return bool(last.finished_at and last.finished_at < timezone.now() - RETRY_AFTER)
    unranked = waiting.filter(worth=None)
    if not unranked.exists():
        return False
    has_run_low = count_ranked(project) <= max(last.report["ranked"] - TAKEN_BETWEEN_SAMPLES, 0)
    return has_run_low or unranked.filter(created_at__gt=last.created_at).exists()


def count_ranked(project: Project) -> int:
    return project.articles.waiting().exclude(worth=None).count()


def draw_sample(project: Project, *, afresh: bool) -> list[int]:
    """The articles to rank next, drawn at random from the unranked ones.

    With `afresh`, the model is new and old scores do not compare: the best articles are read again, and the rest lose
    their scores.
    """
    waiting = project.articles.waiting().values_list("pk", flat=True)
    best = []
    if afresh:
        best = list(waiting.exclude(worth=None).order_by("-worth")[: SAMPLE // 2])
        rest = list(project.articles.exclude(worth=None).exclude(pk__in=best).values_list("pk", flat=True))
        with locks.articles(project.pk, rest):
            Article.objects.filter(pk__in=rest).update(worth=None)
    unranked = list(waiting.filter(worth=None))
    return best + random.sample(unranked, min(SAMPLE - len(best), len(unranked)))


def store_worth(article: Article, worth: float) -> None:
    Article.objects.filter(pk=article.pk).update(worth=worth)
