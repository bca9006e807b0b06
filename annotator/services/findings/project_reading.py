"""Having a model read all of a project's articles, or each as it arrives, so that findings can count."""

from datetime import timedelta
from typing import cast

from django.utils import timezone

from annotator.models import Job, ModelVersion, Project, User, Worker
from annotator.services.jobs import jobs
from annotator.services.jobs.project_passes import last_complete, latest, start
from annotator.services.learning import versions
from ml.errors import Refusal
from propaganda_app.celery import BACKGROUND

RETRY_AFTER = timedelta(minutes=10)
ALONE_FOR = timedelta(seconds=3)  # a shorter reading is not worth another worker's loading the model


def start_scan(*, project: Project, user: User) -> Job:
    version = versions.active_version(project)
    if obstacle := why_no_scan(version):
        raise Refusal(obstacle)
    return _start(project, user, cast(ModelVersion, version))


def _start(project: Project, user: User | None, version: ModelVersion) -> Job:
    return start(Job.Kind.SCAN, project=project, user=user, version=version.pk, newest=_newest(project))


def _newest(project: Project) -> int:
    return project.articles.current().order_by("-pk").values_list("pk", flat=True).first() or 0


def set_reads_new(*, project: Project, reads_new: bool) -> None:
    project.reads_new = reads_new
    project.save(update_fields=["reads_new"])


def read_where_due() -> None:
    """Start reading what has arrived, and have each further background worker help with a reading."""
    for project in Project.objects.filter(reads_new=True, archived=False):
        last = latest(project, Job.Kind.SCAN)
        if (last is None or _is_outdated(last, project)) and (version := _reader_of_new(project)):
            _start(project, None, version)
    for scan in Job.objects.filter(
        kind=Job.Kind.SCAN, state=Job.State.RUNNING, created_at__lt=timezone.now() - ALONE_FOR
    ):
        if (
            Job.objects.filter(kind=Job.Kind.HELP_SCAN, subject=scan.pk).count()
            < Worker.objects.alive(BACKGROUND).count() - 1
        ):
            jobs.enqueue(Job.Kind.HELP_SCAN, project_id=scan.project_id, subject=scan.pk, params=scan.params)


def _is_outdated(scan: Job, project: Project) -> bool:
    if scan.finished_at and scan.state == Job.State.FAILED:
        return scan.finished_at < timezone.now() - RETRY_AFTER
    return scan.is_finished and _newest(project) > scan.params.get("newest", 0)


def _reader_of_new(project: Project) -> ModelVersion | None:
    """The findings' own version for as long as it can, so that a retraining puts no step into a trend."""
    candidates = scanning_version(project), versions.active_version(project)
    return next((version for version in candidates if not why_no_scan(version)), None)


def why_no_scan(version: ModelVersion | None) -> str:
    return versions.why_no_finder(version) if version else "The first model has not been made yet."


def scanning_version(project: Project) -> ModelVersion | None:
    """The version whose proposals the findings count: that of the last complete scan, even after a retraining."""
    scan = last_complete(project, Job.Kind.SCAN) or latest(project, Job.Kind.SCAN)
    return ModelVersion.objects.get(pk=scan.params["version"]) if scan else versions.active_version(project)
