from datetime import timedelta

import pytest
from django.utils import timezone

from annotator import runner
from annotator.models import Job, Worker
from annotator.services import jobs
from benchmarks.harness import wait_for
from ml.errors import Refusal
from propaganda_app import celery

pytestmark = pytest.mark.django_db
LONG_AGO = timezone.now() - timedelta(hours=1)


@pytest.fixture
def job():
    return jobs.enqueue(Job.Kind.IMPORT)


def now(job):
    return Job.objects.get(pk=job.pk)


def test_a_message_delivered_twice_runs_once(job):
    runs = []
    for _ in range(2):
        runner.run(job.pk, lambda job, progress: runs.append(job.pk))
    assert (runs, now(job).state) == ([job.pk], "done")


def test_a_lost_job_is_queued_again_until_the_cap(job):
    states = []
    for _ in range(jobs.MAX_ATTEMPTS):
        jobs.claim(job.pk, "doomed")
        Job.objects.update(heartbeat=LONG_AGO)
        jobs.sweep()
        states.append(now(job).state)
    assert states == ["queued", "queued", "failed"]


def test_an_orderly_stop_costs_no_attempt(job):
    jobs.claim(job.pk, "stopping")
    jobs.release("stopping", crashed=False)
    assert (now(job).state, now(job).attempt) == ("queued", 0)


def test_a_worker_that_was_taken_for_dead_cannot_finish(job):
    slow = jobs.claim(job.pk, "slow")
    jobs.release("slow", crashed=True)
    jobs.claim(job.pk, "other")
    jobs.finish(slow, Job.State.DONE)
    assert now(job).state == "running"


def test_a_message_that_never_arrived_is_sent_again(job, django_capture_on_commit_callbacks):
    celery.declare_queues()
    Worker.objects.create(name="w", queue=celery.BACKGROUND, heartbeat=timezone.now())
    Job.objects.update(sent_at=LONG_AGO)
    with django_capture_on_commit_callbacks(execute=True):
        jobs.sweep()
    with celery.app.connection() as connection:
        assert wait_for(lambda: connection.default_channel.basic_get(celery.BACKGROUND)).decode()[0] == [job.pk]


def test_cancelling_stops_the_work_at_its_next_report(job):
    def work(job, progress):
        progress("First")
        jobs.cancel(job)
        progress("Second")
        raise AssertionError

    runner.run(job.pk, work)
    assert now(job).state == "cancelled"


def test_a_failure_is_kept_in_words(job):
    def work(job, progress):
        raise Refusal("No such luck.")

    runner.run(job.pk, work)
    assert (now(job).state, now(job).error) == ("failed", "No such luck.")


def test_training_waits_for_an_earlier_import(job, project):
    training = jobs.enqueue(Job.Kind.TRAIN, project=project)
    assert jobs.claim(training.pk, "w") is None
    jobs.cancel(job)
    assert jobs.claim(training.pk, "w")
