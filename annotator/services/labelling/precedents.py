"""Precedents: settled spans that resemble the one being labelled, shown beside each answer of a question.

An INDEX job encodes the project's settled labels as vectors. A PRECEDENTS job ranks them for one span, and leaves the
ids of the nearest in its report.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet, prefetch_related_objects
from django.utils import timezone

from annotator.db import locks
from annotator.models import Annotation, Article, Assignment, Embedding, Job, Project
from annotator.services.jobs import jobs
from ml.codebooks.codebook import Answer, Question
from ml.text.documents import Span

MOST_COMPARED = 10_000  # the newest labels of a project
SHOWN = 2  # for each answer
KEPT = 8  # for each technique, so that some are left when a person may not see the nearest
INDEX_EVERY = timedelta(seconds=30)


class Encoded(NamedTuple):
    pk: int
    technique: str
    article: int


def _settled(project: int) -> QuerySet[Article]:
    """The articles that precedents come from. Held-out ones are left out, or scores on them would be too good."""
    return Article.objects.settled().filter(project=project, split=Article.Split.TRAIN)


def candidates(project: Project) -> QuerySet[Annotation]:
    """The labels that can be precedents, newest first."""
    labels = Annotation.objects.live().labels().filter(assignment__in=_settled(project.pk).values("settled"))
    return labels.order_by("-pk")


def unencoded(project: Project, encoder: str, languages: Iterable[str]) -> list[int]:
    """The assignments that have labels to encode, in the `languages` that the encoder reads."""
    readable = candidates(project).filter(assignment__article__language__in=languages)
    newest = readable.values_list("assignment", "embedding__encoder")[:MOST_COMPARED]
    return list(dict.fromkeys(assignment for assignment, made_by in newest if made_by != encoder))


def store_vectors(work: Assignment, vectors: Mapping[int, bytes], encoder: str) -> None:
    with suppress(locks.Gone), locks.work(work):
        Embedding.objects.filter(pk__in=vectors).delete()
        Embedding.objects.bulk_create(
            Embedding(pk=pk, encoder=encoder, vector=vector) for pk, vector in vectors.items()
        )


def _standing(project: int) -> QuerySet[Annotation]:
    """The same labels as `candidates`, in a form that is quick when only a few of them are looked up."""
    return Annotation.objects.live().labels().filter(Exists(_settled(project).filter(settled=OuterRef("assignment"))))


def encoded(project: int, encoder: str) -> dict[Encoded, bytes | memoryview]:
    """The newest candidates' vectors."""
    found = Embedding.objects.filter(Exists(_standing(project).filter(pk=OuterRef("pk"))), encoder=encoder)
    rows = found.order_by("-pk").values_list("vector", "pk", "annotation__technique", "annotation__assignment__article")
    return {Encoded(pk, technique, article): vector for vector, pk, technique, article in rows[:MOST_COMPARED]}


def keep_indexed(project: Project) -> None:
    last = jobs.latest(Job.Kind.INDEX, project.pk)
    if last is None or (last.finished_at and last.finished_at < timezone.now() - INDEX_EVERY):
        jobs.enqueue(Job.Kind.INDEX, project=project, subject=project.pk)


def are_possible(assignment: Assignment) -> bool:
    others = _settled(assignment.article.project_id).exclude(pk=assignment.article_id)
    return not (assignment.is_practice or assignment.article.is_passage) and others.exists()


class Search(NamedTuple):
    job: Job  # the latest that ranks for the span
    is_indexing: bool  # so that a later one may find more

    @property
    def is_coming(self) -> bool:
        return self.is_indexing or not self.job.is_finished

    def nearest(self) -> list[int]:
        """The ids of the nearest labels. Until the latest job has found any, those of an earlier job stand in."""
        same = Job.objects.filter(kind=Job.Kind.PRECEDENTS, subject=self.job.subject, title=self.job.title)
        found = self.job if self.job.report else same.exclude(report={}).first()
        return list(found.report["nearest"]) if found else []


def search(article: Article, span: Span) -> Search:
    """Rank the project's labels for a span, and do so again whenever more of them have been encoded."""
    indexings = Job.objects.filter(kind=Job.Kind.INDEX, subject=article.project_id)
    is_indexing = indexings.unfinished().exists()  # asked first, or a round that ends just now would be missed
    last_round = str(indexings.exclude(report={}).values_list("finished_at", flat=True).first())
    title = f"{span.start}-{span.end}"
    job = jobs.latest(Job.Kind.PRECEDENTS, article.pk, title)
    if job is None or (job.is_finished and job.params.get("round") != last_round):
        params = span._asdict() | {"round": last_round}
        job = jobs.enqueue(Job.Kind.PRECEDENTS, project=article.project, subject=article.pk, title=title, params=params)
    return Search(job, is_indexing or job.params.get("round") != last_round)


def by_answer(
    project: Project, nearest: Iterable[int], question: Question, hidden: QuerySet[Article]
) -> list[tuple[Answer, list[Annotation]]]:
    """Sort the `nearest` labels under a question's answers, but for those since removed or in `hidden` articles."""
    order = {pk: rank for rank, pk in enumerate(nearest)}
    rows = _standing(project.pk).filter(~Exists(hidden.filter(settled=OuterRef("assignment"))), pk__in=order)
    ranked = sorted(rows.only("assignment", "start", "end", "technique"), key=lambda row: order[row.pk])
    sides = [
        (answer, [row for row in ranked if row.technique in project.codebook.below(answer.to)][:SHOWN])
        for answer in question.answers
    ]
    prefetch_related_objects([row for _, shown in sides for row in shown], "assignment__article")
    return sides
