"""Cancelling a job from the operations page, and starting again one that failed or was cancelled.

Each way goes through the service that starts such jobs, which refuses a second one at once.
"""

from collections.abc import Callable
from typing import NamedTuple, cast

from annotator.models import Job, Project, User
from annotator.services.codebooks import relabelling
from annotator.services.corpus import imports, taking_back
from annotator.services.findings import project_reading
from annotator.services.jobs import project_passes
from annotator.services.jobs.job_kinds import KINDS
from annotator.services.learning import fitting, likely_mistakes, training, versions
from ml.errors import Refusal

ALREADY = "That job has been started again already."
QUEUED = "It is queued again."


class Retry(NamedTuple):
    start: Callable[[Job, Project, User], object]  # a string that it returns is what to tell the admin
    why_not: Callable[[Job], str] = lambda job: ""


def _when_needed(job: Job, project: Project, user: User) -> str:
    """Delete the failed routine jobs of this kind, so that any page that still needs one queues it again."""
    project.jobs.filter(kind=job.kind, state=Job.State.FAILED).delete()
    return "They will run again as soon as a page needs them."


def _import(job: Job, project: Project, user: User) -> str:
    if taking_back.is_under_way(job):
        taking_back.take_back(job=job, user=user)
        return "The rest of it is being taken back."
    imports.import_again(job=job, user=user)
    return f"{QUEUED} What came in before will not be doubled."


def _why_no_import(job: Job) -> str:
    if taking_back.is_under_way(job):
        return ""
    return "This upload was taken back." if job.report.get("taken_back") else "" if job.params else imports.NOT_KEPT


def _train(job: Job, project: Project, user: User) -> str:
    resuming = job if training.can_resume(job) else None
    training.start_training(project=project, user=user, recipe=job.title, resuming=resuming)
    labels = "the same labels as before, to go on from its checkpoint" if resuming else "today’s labels"
    return f"{QUEUED} It learns from {labels}."


def _why_no_training(job: Job) -> str:
    later = Job.objects.filter(kind=job.kind, project=job.project, pk__gt=job.pk)
    return "A later retraining has taken its place." if later.exists() else ""


def _rank(job: Job, project: Project, user: User) -> None:
    if not (version := versions.active_version(project)):
        raise Refusal("The first model has not been made yet.")
    project_passes.start(Job.Kind.RANK, project=project, user=user, version=version.pk, afresh=True)


def _why_no_ranking(job: Job) -> str:
    is_unused = job.project and job.project.order != Project.Order.LEARNING
    return "The queue no longer uses the model’s order." if is_unused else ""


RETRIES = {  # by the `retry` of a job's kind
    "when_needed": Retry(_when_needed),
    "never": Retry(_when_needed, lambda _: "An analysis’s text is not kept, so its sender has to send it again."),
    "import": Retry(_import, _why_no_import),
    "training": Retry(_train, _why_no_training),
    "starter": Retry(lambda *_: versions.ensure_starter(at_once=True)),
    "fitting": Retry(lambda _, project, user: fitting.ensure_own_starter(project, at_once=True)),
    "relabelling": Retry(lambda _, project, user: relabelling.queue(project, user)),
    "reading": Retry(lambda _, project, user: project_reading.start_scan(project=project, user=user)),
    "drawing": Retry(
        lambda job, project, user: project_passes.start(Job.Kind.DRAW, project=project, user=user, **job.params)
    ),
    "ranking": Retry(_rank, _why_no_ranking),
    "checking": Retry(lambda _, project, user: likely_mistakes.start_audit(project=project, user=user)),
}


def may_cancel(job: Job) -> bool:
    return KINDS[job.kind].may_cancel and not (job.is_finished or job.cancel_requested)


def why_not(job: Job) -> str:
    """Why a job that failed or was cancelled cannot be retried. Empty where it can."""
    return RETRIES[KINDS[job.kind].retry].why_not(job)


def retry(*, job: Job, user: User) -> str:
    """Start a failed or cancelled job again. Returns what to tell the admin."""
    if job.state not in (Job.State.FAILED, Job.State.CANCELLED):
        raise Refusal(ALREADY)
    if reason := why_not(job):
        raise Refusal(reason)
    said = RETRIES[KINDS[job.kind].retry].start(job, cast(Project, job.project), user)
    return said if isinstance(said, str) else QUEUED
