"""Undo an upload, without touching what other uploads or people brought.

A large one is taken back by another run of its own job, which therefore cannot be importing at the same time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from typing import cast

from django.db.models import Count, QuerySet

from annotator.models import Annotation, Article, Edit, Job, Project, Source, User
from annotator.models.reviews import Ruling
from annotator.services import articles, editing, imported_labels, jobs, locks, search_index
from annotator.services.bulk import Turns
from annotator.services.import_report import Report
from annotator.services.imported_articles import BATCH, BATCH_LABELS, may_make_gold
from annotator.services.imported_labels import GOLD, Standing
from ml.errors import Refusal
from ml.progress import Progress


def take_back(*, job: Job, user: User) -> Job:
    """Remove what only this upload brought. An article that someone has worked on is archived instead.

    An annotator cannot take away an article that others have worked on: it stays, with its source.
    One batch is taken back at once. For more, the job that is returned is unfinished.
    """
    project = cast(Project, job.project)
    with locks.uploads(project.pk):
        pks = list(_articles_in(job)[: BATCH + 1])
        is_small = len(list(_batches(pks))) <= 1
        with locks.articles(project.pk, pks if is_small else ()):
            job = Job.objects.select_for_update().get(pk=job.pk)
            report = Report(**job.report)
            if not job.is_finished:
                doing = "being taken back" if report.taking_back_by else "still running. Cancel it first"
                raise Refusal(f"This import is {doing}.")
            if not may_make_gold(user, project) and job.sources.filter(labels__isnull=False).exists():
                raise Refusal("This upload brought gold, so only a reviewer or an admin can take it back.")
            if is_small:
                _take_back(job, set(pks), user, report)
                Job.objects.filter(pk=job.pk).update(report=_ended(report))
            else:
                jobs.restart(job, report=asdict(report) | {"taking_back_by": user.pk, "taken_back": False})
    return Job.objects.get(pk=job.pk)


def is_under_way(job: Job) -> bool:
    return bool(Report(**job.report).taking_back_by)


def go_on(job: Job, progress: Progress) -> None:
    """The job's work. Each batch is stored with its count, so that another attempt goes on from there."""
    report, project, turns = Report(**job.report), cast(Project, job.project), Turns()
    user, pks, done = User.objects.get(pk=report.taking_back_by), list(_articles_in(job)), 0
    for batch in chain.from_iterable(map(turns.parts, _batches(pks))):
        progress("Taking back", done, len(pks))
        with turns.take(), locks.articles(project.pk, batch):
            _take_back(job, set(batch), user, report)
            jobs.record(job, report=asdict(report))
        done += len(batch)
    jobs.finish(job, Job.State.DONE, report=_ended(report))


def _ended(report: Report) -> dict[str, object]:
    return asdict(report) | {"taking_back_by": 0, "taken_back": True}


def _articles_in(job: Job) -> QuerySet[Source, int]:
    return job.sources.order_by("article_id").values_list("article", flat=True).distinct()


def _batches(pks: Sequence[int]) -> Iterator[list[int]]:
    """No larger than an import's."""
    for start in range(0, len(pks), BATCH):
        rows = Annotation.objects.filter(assignment__article__in=pks[start : start + BATCH]).order_by()
        counts = dict(rows.values_list("assignment__article").annotate(Count("pk")))
        batch, labels = list[int](), 0
        for pk in pks[start : start + BATCH]:
            if labels > BATCH_LABELS:
                yield batch
                batch, labels = [], 0
            batch.append(pk)
            labels += counts.get(pk, 0)
        yield batch


def _take_back(job: Job, pks: set[int], user: User, report: Report) -> None:
    sources = list(Source.objects.filter(article__in=pks).order_by().values_list("pk", "article", "upload"))
    pks = {article for _, article, _ in sources}  # some may have been purged meanwhile
    shared = {article for _, article, upload in sources if upload != job.pk}
    if not may_make_gold(user, cast(Project, job.project)):
        pks -= _articles_of(_by_people(pks - shared).exclude(user=user))
    worked_on = _articles_of(_by_people(pks - shared))
    for pk, standing in imported_labels.standings([*shared, *worked_on], with_labels=False).items():
        _withdraw(job, standing, user)
        if pk in worked_on:
            articles.set_archived(article=Article.objects.defer("text").get(pk=pk), archived=True)
    own = [pk for pk, article, upload in sources if upload == job.pk and article in pks]
    Source.objects.filter(pk__in=own).delete()
    articles.purge_all(Article.objects.filter(pk__in=pks - shared - worked_on))
    search_index.refresh_articles(shared | worked_on)
    report.removed += len(pks - shared - worked_on)
    report.archived += len(worked_on)


def _by_people(pks: set[int]) -> QuerySet[Edit]:
    return Edit.objects.filter(assignment__article__in=pks).exclude(kind__in=[Edit.Kind.IMPORT, Edit.Kind.TAKE_BACK])


def _articles_of(edits: QuerySet[Edit]) -> set[int]:
    return set(edits.values_list("assignment__article", flat=True))


def _withdraw(job: Job, standing: Standing, user: User) -> None:
    own = Standing([source for source in standing.sources if source.upload_id == job.pk])
    others = Standing([source for source in standing.sources if source.upload_id != job.pk])
    for author, assignment in standing.assignments.items():
        brought, kept = own.brought(author), others.brought(author)
        if brought is None or Ruling.objects.filter(sources__assignment=assignment).exists():  # a gold rests on it
            continue
        if labels := brought - (kept or set()):
            imported_labels.take_back_labels(editing.Change(assignment, user), labels=labels)
        # What is left without an import behind it must not pass for all of the article's labels.
        if (
            kept is None
            and author is GOLD
            and _by_people({assignment.article_id}).filter(assignment=assignment).exists()
        ):
            editing.reopen(editing.Change(assignment, user))
        elif kept is None:
            article = assignment.article
            articles.purge_assignment(assignment)
            articles.refresh_status(article)
