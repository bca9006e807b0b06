"""Model versions: which is active, adding one, and switching."""

import hashlib
import logging
import shutil
import uuid
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from filelock import BaseFileLock, FileLock

from annotator.db import locks
from annotator.formats import model_zip
from annotator.models import Activation, DamagedModel, Job, ModelVersion, Project, User
from annotator.models.codebooks import store_codebook
from annotator.services.jobs import jobs
from annotator.services.learning import damaged_models
from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import mapping
from ml.errors import Refusal
from ml.measures import by_language
from ml.store import checksums
from ml.store.folders import new_folder
from ml.store.manifest import Manifest

logger = logging.getLogger(__name__)

RETRY_STARTER_AFTER = timedelta(minutes=1)
INSTALLED = "It was trained elsewhere, and has not been compared with this project’s versions."


IS_STARTER = Q(project=None, number=0)
IS_FITTED = Q(job__kind=Job.Kind.FIT)  # a project's own starter


def starter() -> ModelVersion | None:
    return ModelVersion.objects.filter(IS_STARTER, damage=None).first()


def versions_of(project: Project) -> list[ModelVersion]:
    """Newest first."""
    return [*project.versions.select_related("compared_with", "snapshot", "damage"), *filter(None, [starter()])]


# Every save asks this, and the ORM takes five times as long to write it as the database to answer.
_ACTIVE = """
    SELECT version.* FROM annotator_modelversion version
    LEFT JOIN annotator_activation activation
        ON activation.version_id = version.id AND activation.project_id = %(project)s AND version.removed_at IS NULL
    WHERE (version.project_id = %(project)s OR version.project_id IS NULL)
        AND (activation.id IS NOT NULL OR version.project_id IS NULL AND version.number = 0)
        AND version.id NOT IN (SELECT version_id FROM annotator_damage)
    ORDER BY activation.id DESC NULLS LAST LIMIT 1
"""


def active_version(project: Project) -> ModelVersion | None:
    """The version that serves a project: the last activated one that is not damaged, or else the starter.

    None if that does not fit the project's codebook.
    """
    found = next(iter(ModelVersion.objects.raw(_ACTIVE, {"project": project.pk})), None)
    return found if found and mapping(found.codebook, project.codebook).fits else None


def ensure_starter(*, send: bool = True, at_once: bool = False) -> Job | None:
    """The job that makes the starter, unless that is made and sound. One that failed is tried again after a while."""
    if starter():
        return None
    with locks.server():
        if starter():
            return None
        job = Job.objects.filter(kind=Job.Kind.STARTER).first()
        if not is_awaited(job, at_once=at_once):
            Job.objects.filter(kind=Job.Kind.STARTER, version=None).delete()
            job = jobs.enqueue(Job.Kind.STARTER, send=send)
        return job


def is_awaited(job: Job | None, *, at_once: bool) -> bool:
    """Whether a job that makes a starter is unfinished, or failed too lately to be repeated unless `at_once`."""
    if job is None or job.finished_at is None:
        return job is not None
    return not at_once and job.state != Job.State.DONE and job.finished_at >= timezone.now() - RETRY_STARTER_AFTER


def unclaimed_folder() -> Path:
    """Where each model folder that is being written has an empty marker file, so that a crash's can be found.

    That no row names a folder proves nothing: someone may have started the server on the wrong database.
    """
    return Path(settings.DATA_DIR, "unclaimed")


def draft_version(project: Project | None, folder_name: str = "", **fields: Any) -> ModelVersion:
    """An unsaved version, whose folder is yet to be written."""
    version = ModelVersion(project=project, folder_name=folder_name or uuid.uuid4().hex, **fields)
    unclaimed_folder().mkdir(exist_ok=True)
    (unclaimed_folder() / version.folder_name).touch()
    return version


def add_version(version: ModelVersion) -> ModelVersion:
    manifest = Manifest.read(version.folder)
    version.recipe, version.labels = manifest.recipe.name, manifest.labels
    version.languages = by_language.served(manifest, version.scores and version.scores.get("languages"))
    version.usual_confidence = manifest.usual_confidence
    version.stored_codebook = store_codebook(manifest.codebook)
    with locks.project(version.project_id) if version.project_id else locks.server():
        version.number = 0
        if version.project:
            version.number = 1 + (version.project.versions.aggregate(last=Max("number"))["last"] or 0)
        version.save()
    transaction.on_commit(lambda: (unclaimed_folder() / version.folder_name).unlink(missing_ok=True), robust=True)
    return version


def replace_files(version: ModelVersion, folder_name: str, **fields: Any) -> None:
    """Give a starter's row another folder. The old one is swept up later, as a worker or a backup may be reading it."""
    fresh = {"folder_name": folder_name, "created_at": timezone.now(), "removed_at": None}
    ModelVersion.objects.filter(pk=version.pk).update(**fresh, **fields)
    DamagedModel.objects.filter(version=version).delete()
    transaction.on_commit((unclaimed_folder() / version.folder_name).touch, robust=True)


def why_unfit(codebook: Codebook, project: Project) -> str:
    """Why a model of this codebook cannot serve the project. Empty if it can."""
    if (into := mapping(codebook, project.codebook)).fits:
        return ""
    total = len(project.codebook.techniques)
    return (
        f"The model was trained for the codebook “{codebook.name}”, and knows {total - len(into.unreached)} of the "
        f"{total} techniques in this project’s codebook, “{project.codebook.name}”. That is too few to choose from."
    )


def _unpack(source: Path, version: ModelVersion, project: Project) -> None:
    with new_folder(version.folder) as draft:
        model_zip.unpack(source, draft)
        if reason := why_unfit(Manifest.read(draft).codebook, project):
            raise Refusal(reason)


def install(*, project: Project, folder: Path) -> ModelVersion:
    """Copy in a model that `python -m ml train` made. It is checked as a zip is."""
    version = draft_version(project, verdict=INSTALLED)
    _unpack(folder, version, project)
    return add_version(version)


def install_zip(*, project: Project, path: Path) -> tuple[ModelVersion, bool]:
    """Install a model from a zip. Returns the version, and False if the same zip was installed already."""
    with path.open("rb") as file:
        name = hashlib.file_digest(file, lambda: hashlib.sha256(f"{project.pk}:".encode())).hexdigest()
    with files_lock():
        known = project.versions.filter(folder_name=name).first()
        if known and not known.removed_at and checksums.is_sound(known.folder):
            return known, False
        version = known or draft_version(project, name, verdict=INSTALLED)
        shutil.rmtree(version.folder, ignore_errors=True)  # damaged, or left by an attempt that was cut off
        _unpack(path, version, project)
        if not known:
            return add_version(version), True
        known.removed_at, known.restored_at = None, timezone.now()
        known.save(update_fields=["removed_at", "restored_at"])
        damaged_models.clear(known)
        return known, True


def files_lock() -> BaseFileLock:
    """The lock for writing or deleting model folders and snapshots. Their names are hashes, and so can recur."""
    return FileLock(settings.DATA_DIR / "files.lock")


def open_to(project: Project) -> QuerySet[ModelVersion]:
    """The versions that a project may use: its own and the starter."""
    return ModelVersion.objects.filter(Q(project=project) | IS_STARTER)


def find_version(project: Project, pk: int) -> ModelVersion:
    return get_object_or_404(open_to(project), pk=pk)


def activate(*, project: Project, version: ModelVersion, user: User | None) -> None:
    """Make a version the project's active one. A damaged version is accepted if its files have been restored."""
    version.require_files()
    damaged_models.clear(version)
    with locks.project(project.pk):  # which the removal of old versions takes too
        version.refresh_from_db(fields=["removed_at"])
        version.require_files()
        project.refresh_from_db(fields=["stored_codebook"])
        if reason := why_unfit(Manifest.read(version.folder).codebook, project):
            raise Refusal(reason)
        Activation.objects.create(project=project, version=version, user=user)
        if user:  # whose choice stands until the codebook changes again
            Project.objects.filter(pk=project.pk).update(starter_due_at=None, training_due_at=None)
    who = f" by {user}" if user else ""
    transaction.on_commit(lambda: logger.info("%s was activated in project %s%s.", version, project.pk, who))


def why_no_finder(version: ModelVersion) -> str:
    try:
        version.require_files()
        return Manifest.read(version.folder).no_finder
    except Refusal as refusal:
        return str(refusal)
