"""Model versions whose files are damaged. A project falls back on the last sound one that was active in it."""

import logging

from django.utils import timezone

from annotator.db import outages
from annotator.models import DamagedModel, Job, ModelVersion, Project
from ml.errors import Damaged
from ml.store import checksums

logger = logging.getLogger(__name__)


def record(version: ModelVersion, error: Damaged) -> None:
    if not ModelVersion.objects.filter(pk=version.pk, folder_name=version.folder_name, removed_at=None).exists():
        return  # its files were replaced or removed on purpose
    reason = outages.explain(error) if not version.is_starter else str(error)  # a starter is made anew unasked
    if DamagedModel.objects.get_or_create(version=version, defaults={"reason": reason})[1]:
        logger.error("The model in %s is damaged, and is no longer used", version.folder)
        # What the project falls back on may be for an earlier codebook.
        Project.objects.filter(pk=version.project_id or 0).update(starter_due_at=timezone.now())


def clear(version: ModelVersion) -> None:
    """Let a damaged version serve again once its files have been restored. Raises Damaged if they have not."""
    if found := DamagedModel.objects.filter(version=version):
        checksums.verify(version.folder)
        found.delete()
        Job.objects.filter(kind=Job.Kind.PREPARE, title=version.folder_name).exclude(finished_at=None).delete()


def passed_over(project: Project) -> DamagedModel | None:
    """The record of damage that keeps the project's chosen version from serving, if there is one."""
    latest = project.activations.order_by("pk").last()
    chosen = {"version": latest.version_id} if latest else {"version__project": None}
    return DamagedModel.objects.select_related("version").filter(**chosen).first()
