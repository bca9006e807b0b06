"""Words for the operations page."""

from django import template

from annotator.models import Job
from annotator.services import taking_back

register = template.Library()

KINDS: dict[str, str] = {
    Job.Kind.IMPORT: "Import",
    Job.Kind.TRAIN: "Retraining",
    Job.Kind.STARTER: "Making the first model",
    Job.Kind.SCAN: "Reading all articles",
    Job.Kind.RANK: "Ranking the queue",
    Job.Kind.AUDIT: "Checking the labels",
    Job.Kind.SUGGEST: "Suggesting",
    Job.Kind.PREPARE: "Reading ahead",
    Job.Kind.ANALYSE: "Analysing for the API",
    Job.Kind.PRECEDENTS: "Finding precedents",
    Job.Kind.INDEX: "Encoding precedents",
    Job.Kind.COUNT: "Counting for the dashboard",
}


@register.filter
def kind_name(kind: str) -> str:
    return KINDS[kind]


@register.filter
def job_name(job: Job) -> str:
    """Only imports and trainings have a title that is meant for people."""
    if job.kind == Job.Kind.IMPORT and taking_back.is_under_way(job):
        return f"Taking back: {job.title}"
    return f"{KINDS[job.kind]}: {job.title}" if job.kind in (Job.Kind.IMPORT, Job.Kind.TRAIN) else KINDS[job.kind]


@register.filter
def size(count: int) -> str:
    """In powers of ten, as the limits are. Django's own filter would show 5 GB as 4.7."""
    return f"{count / 1e9:,.1f} GB" if count >= 999.5e6 else f"{count / 1e6:.{1 if 0 < count < 9.95e6 else 0}f} MB"
