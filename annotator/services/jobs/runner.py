"""Run one job: claim it, keep it alive, record its progress and how it ended."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import Error, connection
from django.db.models.functions import Now

from annotator.db import outages
from annotator.models import Job
from annotator.models.jobs import HEARTBEAT
from annotator.services.jobs import jobs
from annotator.services.jobs.job_kinds import KINDS
from annotator.services.jobs.workers import worker_name
from ml.errors import Refusal
from ml.progress import Progress, silent
from ml.text.stored_text import storable

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_REPORTS = 0.5
SECONDS_FOR_A_PACE = 2
PAUSE_AFTER_OUTAGE = 10  # times as long as the report took to fail
CURVE_POINTS = 100

Work = Callable[[Job, Progress], None]

_claiming = threading.Lock()  # or two threads could each find that the other is not training


class Recorder:
    """A progress callback that writes to the job's row, and raises Stopped once the job is cancelled or taken over.

    During an outage of the database, the work goes on unrecorded.
    """

    def __init__(self, job: Job, echo: Progress) -> None:
        self.job, self.echo = job, echo
        self._next_report = 0.0
        self._losses: list[float] = []
        self._began: tuple[float, int] | None = None  # when the stage did, and how much was done then
        self._done = 0

    def __call__(self, stage: str, done: int = 0, total: int = 0, loss: float | None = None) -> None:
        self.echo(stage, done, total, loss)
        if loss is not None:
            self._losses.append(loss)
            if done == total or len(self._losses) >= total / CURVE_POINTS:
                self.job.losses.append([round(done / total, 4), round(sum(self._losses) / len(self._losses), 4)])
                self._losses.clear()
        now = time.monotonic()
        if stage != self.job.stage or not self._began or done < self._done:
            self._began = now, done
        self._done = done
        if stage != self.job.stage or now > self._next_report:
            self.job.stage, seconds, gained = stage, now - self._began[0], done - self._began[1]
            has_pace = done <= total and gained > 0 and seconds >= SECONDS_FOR_A_PACE
            left = min(round((total - done) * seconds / gained), 10**9) if has_pace else None
            self._report(stage=storable(stage)[:200], done=done, total=total, seconds_left=left, losses=self.job.losses)

    def _report(self, **fields: object) -> None:
        began = time.monotonic()
        self._next_report = began + SECONDS_BETWEEN_REPORTS
        try:
            if not jobs.held(self.job).filter(cancel_requested=False).update(**fields):
                raise jobs.Stopped
        except Error as error:
            if not outages.is_passing(error) or connection.in_atomic_block:
                raise
            connection.close()
            self._next_report += PAUSE_AFTER_OUTAGE * (time.monotonic() - began)


@contextmanager
def repeating(action: Callable[[], object], seconds: float) -> Iterator[None]:
    """Call `action` at intervals from a thread of its own, through outages of the database."""
    stop = threading.Event()

    def loop() -> None:
        while not stop.wait(seconds):
            try:
                action()
            except Exception as error:
                logger.warning("A periodic task will be tried again: %s", error)
                connection.close()
        connection.close()

    threading.Thread(target=loop, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def run(pk: int, work: Work, echo: Progress = silent) -> None:
    """Run the job that a message names, and those that are claimed with it."""
    with _claiming:
        left = outages.patiently(lambda: jobs.claim(pk, worker_name()))
    if not left:
        return

    def beat() -> None:
        for job in list(left):
            jobs.held(job).update(heartbeat=Now())

    with repeating(beat, HEARTBEAT.total_seconds()):
        while left:
            job, began = left[0], time.monotonic()
            level = logging.DEBUG if KINDS[job.kind].is_routine else logging.INFO
            logger.log(level, "Job %s (%s) starts, attempt %s", job.pk, job.kind, job.attempt)
            outcome = _attempt(job, work, echo)
            logger.log(level, "Job %s (%s) ends after %.1f s: %s", job.pk, job.kind, time.monotonic() - began, outcome)
            del left[0]


def _attempt(job: Job, work: Work, echo: Progress) -> str:
    """Do a job's work and record its end. Returns the outcome in words, for the log."""
    state, words, attempt = Job.State.DONE, "", job.attempt
    try:
        work(job, Recorder(job, echo))
        if job.is_finished:  # by the work itself, in the transaction that stored its result
            return job.state
    except jobs.Stopped:
        state = Job.State.CANCELLED
    except Exception as error:
        state, words = Job.State.FAILED, outages.explain(error)
        if not outages.known(error):
            logger.exception("Job %s (%s) met an unexpected error", job.pk, job.kind)
        elif not isinstance(error, Refusal):
            logger.warning("Job %s (%s) cannot go on: %s", job.pk, job.kind, error)
        if outages.is_outage(error):
            outages.patiently(lambda: jobs.requeue(jobs.held(job), words))
            return "the database was away"
    has_ended = outages.patiently(lambda: jobs.finish(job, state, error=words))
    if job.attempt != attempt:
        return "it gave way to other work"
    return state if has_ended or state == Job.State.DONE else "it was given to another worker"


def stop() -> None:
    """Hand back this process's jobs, and take no more."""
    _claiming.acquire()
    jobs.release(worker_name(), crashed=False)
