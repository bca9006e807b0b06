"""Bringing a project's labels in line with its codebook's merges, by an ordinary edit of each assignment."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from django.db.models import Q, QuerySet

from annotator.db import locks
from annotator.db.bulk import Turns
from annotator.models import Annotation, Assignment, Edit, Job, Project, User
from annotator.services.jobs import jobs
from annotator.services.labelling.changes import Change, idempotent
from annotator.services.labelling.merging import is_outdated
from ml.codebooks.codebook import Codebook
from ml.progress import Progress

AT_ONCE = 10  # assignments in a transaction
SECONDS_IN_REQUEST = 2.0  # after which a job does the rest


def outdated(project: Project, codebook: Codebook) -> QuerySet[Annotation]:
    """The project's labels that would get another technique under this codebook, by a merge or by undoing one."""
    labels = Annotation.objects.live().labels().filter(assignment__article__project=project).order_by()
    stale = Q(pk__in=())
    for technique, merged_from in labels.values_list("technique", "merged_from").distinct():
        if is_outdated(Annotation(technique=technique, merged_from=merged_from), codebook):
            stale |= Q(technique=technique, merged_from=merged_from)
    return labels.filter(stale)


def is_under_way(project: Project) -> bool:
    """Whether some labels have yet to follow a merge, or the undoing of one."""
    unfinished = project.jobs.filter(kind=Job.Kind.RELABEL).exclude(state=Job.State.DONE)
    return unfinished.exists() and outdated(project, project.codebook).exists()


@idempotent
def _relabel(change: Change) -> None:
    if rows := [row for row in change.log.live if is_outdated(row, change.codebook)]:
        change.begin(Edit.Kind.MERGE)
        change.remove(rows)
        change.add(rows)


def _steps(project: Project, user: User | None) -> Iterator[tuple[int, int]]:
    """Relabel a few assignments at a time. After each few it yields how many are done, and of how many."""
    project.refresh_from_db(fields=["stored_codebook"])
    pks, turns = sorted(set(outdated(project, project.codebook).values_list("assignment", flat=True))), Turns()
    for start in range(0, len(pks), AT_ONCE):
        batch = list(Assignment.objects.filter(pk__in=pks[start : start + AT_ONCE]).select_related("article__project"))
        with turns.take(), locks.articles(project.pk, [work.article_id for work in batch]):
            for work in batch:
                with suppress(locks.Gone):
                    _relabel(Change(work, user))
        yield min(start + AT_ONCE, len(pks)), len(pks)


def queue(project: Project, user: User | None) -> Job:
    """Call it in the transaction that changes the codebook, so that no crash can leave the labels half done."""
    return jobs.enqueue(Job.Kind.RELABEL, project=project, user=user)


def catch_up(project: Project, user: User | None) -> None:
    """Call it in a transaction that has stored labels by `project.codebook`, which may be out of date by now."""
    now, then = Project.objects.get(pk=project.pk).codebook, project.codebook
    if has_merged(then, now) and not project.jobs.filter(kind=Job.Kind.RELABEL, state=Job.State.QUEUED).exists():
        queue(project, user)


def has_merged(before: Codebook, after: Codebook) -> bool:
    """Whether a merge has been made or undone between two states of a codebook."""
    return any(before.merged(id) != after.merged(id) for id in before.known)


def begin(project: Project, user: User | None) -> None:
    """Do as much as a person would wait for. In most projects that is all, and the queued job finds nothing left."""
    deadline = time.monotonic() + SECONDS_IN_REQUEST
    for _ in _steps(project, user):
        if time.monotonic() > deadline:
            return


def run(job: Job, progress: Progress) -> None:
    for done, total in _steps(cast(Project, job.project), job.user):
        progress("Relabelling", done, total)
