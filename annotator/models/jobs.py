"""Background jobs, and the heartbeats of the workers and the sweeper."""

from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from annotator.models.people import Project, User

HEARTBEAT = timedelta(seconds=3)
SILENCE = timedelta(seconds=45)  # after this long without a heartbeat, a worker or a job is taken for dead


class JobQuerySet(models.QuerySet["Job"]):
    def unfinished(self) -> Self:
        return self.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])


class Job(models.Model):
    """A piece of background work. This row is its state: a broker's message only says which row to look at."""

    class Kind(models.TextChoices):
        SUGGEST = "suggest"
        PREPARE = "prepare"  # encode an article before anything is marked in it
        IMPORT = "import"
        TRAIN = "train"
        STARTER = "starter"
        ANALYSE = "analyse"  # a text that is not kept
        SCAN = "scan"  # find spans in all of a project's articles
        RANK = "rank"  # order the queue by what the model would learn
        AUDIT = "audit"  # look for likely mistakes
        PRECEDENTS = "precedents"  # find gold spans like one span
        INDEX = "index"  # encode gold spans for that
        COUNT = "count"  # a large project's dashboard figures
        RELABEL = "relabel"  # carry out a merge of techniques, or undo it
        DRAW = "draw"  # a check sample
        HELP_SCAN = "help-scan"  # a further worker's share of a scan
        FIT = "fit"  # a starter for a project's own codebook

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    kind = models.CharField(max_length=16, choices=Kind)
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="jobs")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="jobs")
    subject = models.PositiveBigIntegerField(null=True)  # the assignment to suggest for, or the article to prepare
    title = models.CharField(max_length=200, blank=True)
    params = models.JSONField(default=dict)

    attempt = models.PositiveSmallIntegerField(default=0)
    worker = models.CharField(max_length=200, blank=True)
    cancel_requested = models.BooleanField(default=False)
    stage = models.CharField(max_length=200, blank=True)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    seconds_left = models.PositiveIntegerField(null=True)  # of the stage, at its pace so far; null until that shows
    losses = models.JSONField(default=list)  # [share of the training done, mean loss]
    report = models.JSONField(default=dict)
    error = models.TextField(blank=True)

    created_at = models.DateTimeField(auto_now_add=True)
    # These three are by the database's clock.
    sent_at = models.DateTimeField(null=True)  # null where the next sweep is to send it
    started_at = models.DateTimeField(null=True)  # of the last attempt
    heartbeat = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ("-id",)
        indexes = (models.Index(fields=["state"]), models.Index(fields=["kind", "subject"]))
        constraints = (
            models.UniqueConstraint(
                fields=["project"],
                condition=Q(kind="train", state__in=["queued", "running"]),
                name="one_training_per_project",
            ),
        )

    @property
    def is_finished(self) -> bool:
        return self.state not in (self.State.QUEUED, self.State.RUNNING)


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self, queue: str) -> Self:
        return self.filter(queue=queue, heartbeat__gt=Now() - SILENCE)


class Worker(models.Model):
    name = models.CharField(max_length=200, unique=True)
    queue = models.CharField(max_length=16)
    device = models.CharField(max_length=16, blank=True)  # empty until torch is loaded
    why_no_gpu = models.TextField(blank=True)  # where there is one, and torch cannot use it
    gflops = models.FloatField(null=True)
    loaded = models.JSONField(default=list)  # ids of the model versions in its memory, the last used at the end
    heartbeat = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()


class SweeperQuerySet(models.QuerySet["Sweeper"]):
    def alive(self) -> Self:
        return self.filter(heartbeat__gt=Now() - SILENCE)


class Sweeper(models.Model):
    """One row that says when the last sweep was made, by whichever process."""

    heartbeat = models.DateTimeField()
    broker_answered = models.BooleanField()

    objects = SweeperQuerySet.as_manager()
