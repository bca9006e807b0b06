"""Undo an upload, without touching what other uploads or people brought.

A large one is taken back by another run of its own job, which therefore cannot be importing at the same time.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from typing import cast

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotator.db import locks, search_index
from annotator.db.bulk import Turns, article_batches
from annotator.db.search_index import Read
from annotator.models import Annotation, Article, Edit, Job, Passage, Project, Source, User
from annotator.models.reviews import Ruling
from annotator.services.corpus import articles, corrections, imported_labels
from annotator.services.corpus.corrections import ORIGIN
from annotator.services.corpus.import_report import Report
from annotator.services.corpus.imported_articles import BATCH, BATCH_CHARACTERS, BATCH_LABELS, may_make_gold
from annotator.services.corpus.imported_labels import GOLD, Standing
from annotator.services.jobs import jobs
from annotator.services.labelling import article_status, editing
from ml.errors import Refusal
from ml.progress import Progress


def take_back(*, job: Job, user: User) -> Job:
    """Remove what only this upload brought. An article that someone has worked on is archived instead.

    An article that stays keeps its outlet and date.
    An annotator cannot take away an article that others have worked on: it stays, with its source.
    One batch is taken back at once. For more, the job that is returned is unfinished.
    """
    project = cast(Project, job.project)
    read = _read_ahead(job, _one_batch(job) or [])
    with locks.uploads(project.pk):
        pks = _one_batch(job)
        with locks.articles(project.pk, pks or ()):
            job = Job.objects.select_for_update().get(pk=job.pk)
            report = Report(**job.report)
            if not job.is_finished:
                doing = "being taken back" if report.taking_back_by else "still running. Cancel it first"
                raise Refusal(f"This import is {doing}.")
            if not may_make_gold(user, project) and job.sources.filter(labels__isnull=False).exists():
                raise Refusal("This upload brought final labels, so only a reviewer or an admin can take it back.")
            if pks is not None:
                _take_back(job, set(pks), user, report, read)
                Job.objects.filter(pk=job.pk).update(report=_ended(job, report))
            else:
                jobs.restart(job, report=asdict(report) | {"taking_back_by": user.pk, "taken_back": False})
    return Job.objects.get(pk=job.pk)


def is_under_way(job: Job) -> bool:
    return bool(Report(**job.report).taking_back_by)


def go_on(job: Job, progress: Progress) -> None:
    """Take a large upload back as its job. Each batch is stored with its count, so a new attempt goes on from there."""
    report, project, turns = Report(**job.report), cast(Project, job.project), Turns()
    user, pks, done = User.objects.get(pk=report.taking_back_by), list(articles_in(job)), 0
    for batch in chain.from_iterable(map(turns.parts, _batches(pks))):
        progress("Taking back", done, len(pks))
        read = _read_ahead(job, batch)
        with turns.take(), locks.articles(project.pk, batch):
            _take_back(job, set(batch), user, report, read)
            jobs.record(job, report=asdict(report))
        done += len(batch)
    job.report = _ended(job, report)
    jobs.record(job, report=job.report)


def _ended(job: Job, report: Report) -> dict[str, object]:
    return asdict(report) | {"taking_back_by": 0, "taken_back": True, "left": articles_in(job).count()}


def articles_in(job: Job) -> QuerySet[Source, int]:
    """The ids of the articles that this upload brought and that have not been taken back."""
    return job.sources.filter(is_taken_back=False).order_by("article_id").values_list("article", flat=True).distinct()


def brought_all_labels(job: Job) -> bool:
    """Whether the project would have no label without this upload."""
    others = Source.objects.filter(article=OuterRef("assignment__article"), is_taken_back=False).exclude(upload=job)
    own = imported_labels.IMPORTED & Q(assignment__article__in=articles_in(job)) & ~Exists(others)
    return not Annotation.objects.live().labels().filter(assignment__article__project=job.project).exclude(own).exists()


def _one_batch(job: Job) -> list[int] | None:
    """The ids of all the upload's articles, or None if they are more than one batch."""
    pks = list(articles_in(job)[: BATCH + 1])
    return pks if len(list(_batches(pks))) <= 1 else None


def _batches(pks: Sequence[int]) -> Iterator[list[int]]:
    """These articles in batches that are no larger than an import's."""
    return article_batches(pks, articles=BATCH, characters=BATCH_CHARACTERS, labels=BATCH_LABELS)


def _shared(job: Job, pks: Collection[int]) -> set[int]:
    """Those of these articles that another upload brought too."""
    others = Source.objects.filter(article__in=pks, is_taken_back=False).exclude(upload=job).order_by()
    return set(others.values_list("article", flat=True))


def _read_ahead(job: Job, pks: Collection[int]) -> Read:
    """The search terms of the articles that stay but lose a source, made before the write lock is taken."""
    return search_index.read_ahead(Article.objects.filter(pk__in=_shared(job, pks)).values_list("text", flat=True))


def _take_back(job: Job, pks: set[int], user: User, report: Report, read: Read) -> None:
    pks = set(articles_in(job).filter(article__in=pks))  # some may have been purged meanwhile
    shared = _shared(job, pks)
    if not may_make_gold(user, cast(Project, job.project)):
        pks -= _articles_of(_by_people(pks - shared).exclude(user=user))
    drawn_from = Passage.objects.filter(source__in=pks - shared).values_list("source", flat=True)
    worked_on = _articles_of(_by_people(pks - shared)) | set(drawn_from)
    corrections.take_back(job.pk, shared)
    codebook = cast(Project, job.project).codebook
    for pk, standing in imported_labels.standings([*shared, *worked_on], codebook, with_labels=False).items():
        _withdraw(job, standing, user, report)
        if pk in worked_on:
            articles.set_archived(article=Article.objects.defer("text").get(pk=pk), archived=True)
        else:
            _drop_sources(job, standing.sources)
    staying = job.sources.filter(article__in=shared | worked_on)
    staying.update(is_taken_back=True, labels=None, submissions={}, replaces=False)
    articles.purge_all(Article.objects.filter(pk__in=pks - shared - worked_on))
    search_index.refresh_articles(shared, read)
    report.removed += len(pks - shared - worked_on)
    report.archived += len(worked_on)
    report.shared += len(shared)


def _drop_sources(job: Job, sources: Sequence[Source]) -> None:
    """Delete this upload's sources of an article, except one that alone tells its outlet or date."""
    missing = {*ORIGIN} - {key for source in sources if source.upload_id != job.pk for key in source.metadata}
    dropped = []
    for source in (source for source in sources if source.upload_id == job.pk):
        if told := {key: source.metadata[key] for key in ORIGIN if key in missing and key in source.metadata}:
            Source.objects.filter(pk=source.pk).update(metadata=told)
            missing -= told.keys()
        else:
            dropped.append(source.pk)
    Source.objects.filter(pk__in=dropped).delete()


def _by_people(pks: set[int]) -> QuerySet[Edit]:
    automatic = Edit.Kind.IMPORT, Edit.Kind.TAKE_BACK, Edit.Kind.MERGE
    return Edit.objects.filter(assignment__article__in=pks).exclude(kind__in=automatic)


def _articles_of(edits: QuerySet[Edit]) -> set[int]:
    return set(edits.values_list("assignment__article", flat=True))


def _withdraw(job: Job, standing: Standing, user: User, report: Report) -> None:
    own = Standing([source for source in standing.sources if source.upload_id == job.pk])
    others = Standing([source for source in standing.sources if source.upload_id != job.pk])
    for author, assignment in standing.assignments.items():
        if own.brought(author) is None:
            continue
        if Ruling.objects.filter(sources__assignment=assignment).exists():  # a gold rests on it
            report.ruled_on += 1
            continue
        kept = others.brought(author)
        before, after = standing.brought(author) or set(), kept or set()
        if before != after:
            change = editing.Change(assignment, user)
            counts = imported_labels.take_back_labels(change, labels=before - after, replaced=after - before)
            withdrawn, restored = counts or (0, 0)
            report.withdrawn, report.restored = report.withdrawn + withdrawn, report.restored + restored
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
            article_status.refresh_status(article)
