"""A small project's figures are counted on the spot. A large one's are counted by a job, and stored."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotator.models import Annotation, Job, ModelVersion, Project, Role, User, Worker
from annotator.models.reports import Report
from annotator.services import access
from annotator.services.codebooks import relabelling
from annotator.services.corpus import exports, scope
from annotator.services.findings import agreement, agreement_change, findings, overview, project_reading, pull
from annotator.services.findings.grouping import Grouping
from annotator.services.jobs import jobs
from annotator.services.learning import training_data
from propaganda_app.celery import BACKGROUND

REPORTS: dict[str, Callable[..., dict[str, Any]]] = {
    "overview": overview.report,
    "agreement": agreement.report,
    "agreement_change": agreement_change.report,
    "pull": pull.report,
    "findings": findings.report,
    "export": exports.summary,
    "material": training_data.material,
}
MOST_ARTICLES, MOST_ROWS = 1_000, 10_000  # of a small project; the rows are annotations, with their history
MOST_COMPARISONS = 80_000  # for agreement, whose cost also grows with the people on each article
FRESH_FOR = timedelta(minutes=5)
KEPT_FOR = timedelta(days=30)


@dataclass(frozen=True)
class ReportFigures:
    """A report's figures, with their age and the job that is counting them again."""

    figures: dict[str, Any] | None  # None until a large project's first count is done
    at: datetime | None = None  # None where it is this moment's
    job: Job | None = None  # that is counting anew, or that failed to

    @property
    def is_stalled(self) -> bool:
        return bool(self.job and not self.job.is_finished and not Worker.objects.alive(BACKGROUND).exists())


def _is_small(name: str, project: Project) -> bool:
    rows = Annotation.objects.filter(assignment__article__project=project).order_by()
    if project.articles.current()[MOST_ARTICLES:].exists() or rows[MOST_ROWS:].exists():
        return False
    return not name.startswith("agreement") or agreement.comparisons(project) <= MOST_COMPARISONS


def _figures(name: str, user: User, project: Project, options: dict[str, Any]) -> dict[str, Any]:
    about = {"is_relabelling": relabelling.is_under_way(project), "hides_work": scope.hides_work(user, project)}
    return REPORTS[name](user, project, **options) | about


def _key(name: str, project: Project, options: dict[str, Any]) -> str:
    """A stored report's name. It changes with the codebook, and again once the labels have followed that."""
    state = project.stored_codebook_id, project.codebook_changes.count(), relabelling.is_under_way(project)
    samples = list(project.check_samples.values_list("pk", flat=True)) if name == "findings" else []
    return hashlib.sha256(
        json.dumps([name, options, state, samples, project.merged_outlets], sort_keys=True).encode()
    ).hexdigest()


def get(name: str, *, user: User, project: Project, **options: Any) -> ReportFigures:
    """The figures of one of REPORTS. For a large project they are the stored ones, and a recount is queued if due."""
    if _is_small(name, project):
        return ReportFigures(_figures(name, user, project, options))
    key = _key(name, project, options)
    stored = project.reports.filter(user=user, key=key).first()
    if stored and stored.counted_at > timezone.now() - FRESH_FOR:
        return ReportFigures(stored.figures, stored.counted_at)
    job = project.jobs.filter(kind=Job.Kind.COUNT, user=user, title=key).first()
    if job is None or (job.finished_at and job.finished_at < timezone.now() - FRESH_FOR):
        params = {"name": name, "options": options}
        job = jobs.enqueue(Job.Kind.COUNT, project=project, user=user, title=key, params=params)
    return ReportFigures(stored.figures, stored.counted_at, job) if stored else ReportFigures(None, None, job)


def of_findings(user: User, project: Project, grouping: Grouping) -> tuple[ReportFigures, ModelVersion | None]:
    """With the version whose spans they count."""
    version = project_reading.scanning_version(project)
    return get("findings", user=user, project=project, version=version and version.pk, **grouping._asdict()), version


def count(job: Job) -> None:
    """The work of a COUNT job: count a report and store it, unless the codebook has changed since it was asked for."""
    project, user = Project.objects.get(jobs=job), User.objects.get(jobs=job)
    name, options = job.params["name"], job.params["options"]
    if not access.has_role(user, project, Role.REVIEWER) or job.title != _key(name, project, options):
        return
    figures = _figures(name, user, project, options)
    with transaction.atomic():
        project.reports.update_or_create(user=user, key=job.title, defaults={"figures": figures})
        Report.objects.filter(counted_at__lt=timezone.now() - KEPT_FOR).delete()
