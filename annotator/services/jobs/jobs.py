"""The life of a job: queued, claimed, kept alive, finished; and queued again where a worker died."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from annotator.db import locks, outages
from annotator.models import Job
from annotator.services.jobs import job_kinds, workers
from annotator.services.jobs.job_kinds import KINDS
from propaganda_app import celery

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
MOST_IN_ONE_GO = 32


class Stopped(Exception):
    """Raised in a running job that was cancelled, or given to another worker."""


def latest(kind: Job.Kind, subject: int, title: str = "") -> Job | None:
    return Job.objects.filter(kind=kind, subject=subject, title=title).first()


def enqueue(kind: Job.Kind, *, send: bool = True, **fields: Any) -> Job:
    """Create a job, and tell the workers of it on commit. With `send=False`, the caller runs the job itself."""
    job = Job.objects.create(kind=kind, sent_at=Now(), **fields)
    del job.sent_at  # it is read from the database if it is asked for
    if send:
        dispatch(job)
    return job


def restart(job: Job, **fields: Any) -> None:
    """Queue a finished job once more."""
    fresh = {"attempt": 0, "worker": "", "cancel_requested": False, "stage": "", "done": 0, "total": 0, "error": ""}
    queued = {"state": Job.State.QUEUED, "finished_at": None, "sent_at": Now()}
    Job.objects.filter(pk=job.pk).update(**queued, **fresh, **fields)
    dispatch(job)


def dispatch(job: Job) -> None:
    transaction.on_commit(partial(celery.send, job.pk, KINDS[job.kind].queue))


def claim(pk: int, worker: str) -> list[Job]:
    """Take the job that a message names, so that no other worker runs it. Returns the jobs to run, in order.

    A kind that is `in_one_go` brings the other waiting jobs of such kinds. A job that was interrupted before runs
    alone, in case it caused the crash. A training waits for the starter and for earlier imports, and a worker runs one
    at a time.
    """
    queued = Job.objects.filter(state=Job.State.QUEUED).order_by("pk")
    if not (own := queued.filter(pk=pk).values_list("kind", "attempt").first()):
        return []  # without a write, since most messages come for jobs that were taken with an earlier one
    (kind, attempt), pks = own, [pk]
    if KINDS[kind].in_one_go and not attempt:
        pks += queued.filter(kind__in=job_kinds.IN_ONE_GO, attempt=0).values_list("pk", flat=True)[:MOST_IN_ONE_GO]
    ready = queued.filter(pk__in=pks)
    if kind == Job.Kind.TRAIN:
        in_the_way = Q(kind__in=job_kinds.BEFORE_TRAINING, pk__lt=pk) | Q(kind__in=job_kinds.TRAINING, worker=worker)
        ready = ready.filter(~Exists(Job.objects.unfinished().filter(in_the_way)))
    running = {"state": Job.State.RUNNING, "worker": worker}
    if not ready.update(**running, attempt=F("attempt") + 1, started_at=Now(), heartbeat=Now(), losses=[]):
        return []
    return sorted(Job.objects.filter(pk__in=pks, **running), key=lambda job: (list(KINDS).index(job.kind), job.pk))


def held(job: Job) -> QuerySet[Job]:
    """A query for the job's row. It matches nothing once this attempt has ended or been taken over."""
    return Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, attempt=job.attempt, worker=job.worker)


def record(job: Job, **fields: Any) -> None:
    """Update a running job's row. Raises Stopped if the job was taken over, which rolls back the transaction."""
    if not held(job).update(heartbeat=Now(), **fields):
        raise Stopped


def finish(job: Job, state: Job.State, **fields: Any) -> bool:
    """End the job, and wake trainings that waited for it. Returns False if this attempt no longer held it."""
    has_ended = bool(held(job).update(state=state, finished_at=timezone.now(), **fields))
    if has_ended and (KINDS[job.kind].trains or KINDS[job.kind].holds_up_training):
        for waiting in Job.objects.filter(kind=Job.Kind.TRAIN, state=Job.State.QUEUED).order_by("pk"):
            dispatch(waiting)
    if has_ended:
        job.state = state
    return has_ended


@transaction.atomic
def cancel(job: Job) -> None:
    row = Job.objects.filter(pk=job.pk)
    row.unfinished().update(cancel_requested=True)
    row.filter(state=Job.State.QUEUED).update(state=Job.State.CANCELLED, finished_at=timezone.now())


def abandon(job: Job) -> None:
    """Cancel a job without waiting for its worker, which stops at its next report and can store nothing."""
    ended = {"state": Job.State.CANCELLED, "finished_at": timezone.now(), "cancel_requested": True}
    Job.objects.filter(pk=job.pk).unfinished().update(**ended)


def release(worker: str, *, crashed: bool) -> None:
    """Queue the jobs of a worker that is gone again. Only a crash uses up one of their attempts."""
    with locks.server():
        running = Job.objects.filter(state=Job.State.RUNNING, worker=worker)
        if not crashed:
            running.update(attempt=F("attempt") - 1)
        requeue(running, outages.WORKER_DIED)
    workers.forget(worker)


def release_departed(pid: int | None = None, crashed: bool = True) -> None:
    for worker in workers.departed(pid):
        release(worker, crashed=crashed)


@transaction.atomic
def requeue(lost: QuerySet[Job], error: str) -> None:
    """Queue each lost job again, or fail it with `error` after its last attempt. Locked rows wait for a later call."""
    for job in lost.select_for_update(skip_locked=True, no_key=True):
        if job.cancel_requested:
            finish(job, Job.State.CANCELLED)
        elif job.attempt >= MAX_ATTEMPTS:
            logger.warning("Job %s (%s) is given up after %s attempts", job.pk, job.kind, job.attempt)
            finish(job, Job.State.FAILED, error=error)
        else:
            logger.info("Job %s (%s) was cut short on %s, and is queued again", job.pk, job.kind, job.worker)
            held(job).update(state=Job.State.QUEUED, worker="", stage="", done=0, total=0, sent_at=None)


def texts_folder() -> Path:
    """The folder in which texts sent to the API wait to be analysed."""
    return Path(settings.DATA_DIR, "analysing")
