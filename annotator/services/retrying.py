"""What an admin can do about a job, by its kind."""

from typing import cast

from annotator.models import Job, Project, User
from annotator.services import audits, imports, jobs, surveys, taking_back, training, versions
from ml.errors import Refusal

ALREADY = "That job has been started again already."
QUEUED = "It is queued again."


def may_cancel(job: Job) -> bool:
    """A routine job ends before a click could reach it, and every project needs the starter."""
    return not (job.is_finished or job.cancel_requested or job.kind in (*jobs.SMALL, Job.Kind.STARTER))


def why_not(job: Job) -> str:
    """Why a job that failed or was cancelled cannot be retried. Empty where it can."""
    if job.kind == Job.Kind.ANALYSE:
        return "An analysis’s text is not kept, so its sender has to send it again."
    if job.kind == Job.Kind.IMPORT and not taking_back.is_under_way(job):
        if job.report.get("taken_back"):
            return "This upload was taken back."
        if not job.params:
            return imports.NOT_KEPT
    if job.kind == Job.Kind.TRAIN and Job.objects.filter(kind=job.kind, project=job.project, pk__gt=job.pk).exists():
        return "A later retraining has taken its place."
    if job.kind == Job.Kind.RANK and job.project and job.project.order != Project.Order.LEARNING:
        return "The queue no longer uses the model’s order."
    return ""


def retry(*, job: Job, user: User) -> str:
    """What to tell the admin. Each kind goes through the service that starts it, which refuses a second at once."""
    if job.state not in (Job.State.FAILED, Job.State.CANCELLED):
        raise Refusal(ALREADY)
    if reason := why_not(job):
        raise Refusal(reason)
    project = cast(Project, job.project)
    match job.kind:
        case Job.Kind.STARTER:
            versions.ensure_starter(at_once=True)
        case Job.Kind.IMPORT if taking_back.is_under_way(job):
            taking_back.take_back(job=job, user=user)
            return "The rest of it is being taken back."
        case Job.Kind.IMPORT:
            imports.import_again(job=job, user=user)
            return f"{QUEUED} What came in before will not be doubled."
        case Job.Kind.TRAIN:
            resuming = job if training.can_resume(job) else None
            training.start_training(project=project, user=user, recipe=job.title, resuming=resuming)
            labels = "the same labels as before, to go on from its checkpoint" if resuming else "today’s labels"
            return f"{QUEUED} It learns from {labels}."
        case Job.Kind.SCAN:
            surveys.start_scan(project=project, user=user)
        case Job.Kind.AUDIT:
            audits.start_audit(project=project, user=user)
        case Job.Kind.RANK:
            if not (version := versions.active_version(project)):
                raise Refusal("The first model has not been made yet.")
            surveys.start(Job.Kind.RANK, project=project, user=user, version=version.pk, afresh=True)
        case _:  # a page that finds no such job asks anew; most of the failed ones nobody waits for any more
            project.jobs.filter(kind=job.kind, state=Job.State.FAILED).delete()
            return "They will run again as soon as a page needs them."
    return QUEUED
