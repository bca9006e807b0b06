"""Archive a project, restore it, and delete an archived one with all that it holds."""

import logging
import shutil
import time
from contextlib import suppress
from uuid import uuid4

from django.db.models import ProtectedError, Q, QuerySet

from annotator.db import locks
from annotator.db.bulk import Turns, article_batches
from annotator.models import Article, Job, ModelVersion, Project, Snapshot, StoredCodebook, User
from annotator.services.corpus import articles, imports
from annotator.services.corpus.imported_articles import BATCH, BATCH_CHARACTERS, BATCH_LABELS
from annotator.services.jobs import jobs
from annotator.services.jobs.job_kinds import KINDS
from annotator.services.learning import versions
from annotator.services.team import credentials
from ml.errors import Refusal

logger = logging.getLogger(__name__)

SECONDS_A_CALL = 2


def with_its_own(project: Project) -> QuerySet[Project]:
    """It, and the reference projects that were made for it and that no other learns from."""
    shared = Project.objects.exclude(pk=project.pk).filter(learns_from__isnull=False).values("learns_from")
    return Project.objects.filter(
        Q(pk=project.pk) | Q(reference_of=project) & ~Q(pk__in=shared), is_being_deleted=False
    )


def set_archived(*, project: Project, archived: bool) -> None:
    """Archiving closes it to everyone, ends its invitations, and cancels its imports and retrainings."""
    with credentials.changing_rights(), locks.project(project.pk):
        for one in with_its_own(project):
            Project.objects.filter(pk=one.pk).update(archived=archived)
            if archived:
                one.invitations.all().delete()
                for job in (job for job in one.jobs.unfinished() if KINDS[job.kind].may_cancel):
                    jobs.cancel(job)
    project.archived = archived


def delete(*, project: Project, typed: str, user: User) -> None:
    """From here on nobody can reach it. What is not deleted within moments is left to `go_on_deleting`."""
    with credentials.changing_rights(), locks.project(project.pk):
        project.refresh_from_db()
        if not project.archived:
            raise Refusal("Archive the project before deleting it.")
        if typed.split() != project.name.split():
            raise Refusal("That is not the project’s name, so nothing was deleted.")
        for one in list(with_its_own(project)):
            Project.objects.filter(pk=one.pk).update(archived=True, is_being_deleted=True, name=f"deleted {uuid4()}")
            one.memberships.all().delete()
            one.teaches.clear()
            one.learns_from.clear()
            one.own_references.update(reference_of=None)
            for job in one.jobs.unfinished():
                jobs.abandon(job)
    logger.info("Project %s was deleted by %s.", project.pk, user)
    go_on_deleting()


def go_on_deleting() -> None:
    """Delete some more of the deleted projects, in batches that keep nobody waiting."""
    deadline, turns = time.monotonic() + SECONDS_A_CALL, Turns()
    for project in Project.objects.filter(is_being_deleted=True):
        while pks := list(project.articles.order_by("-pk").values_list("pk", flat=True)[:BATCH]):
            if time.monotonic() > deadline:
                return
            batch = next(article_batches(pks, articles=BATCH, characters=BATCH_CHARACTERS, labels=BATCH_LABELS))
            with turns.take(), locks.project(project.pk):
                articles.purge_all(Article.objects.filter(pk__in=batch))
        _delete_files(project)
        with locks.server(), locks.project(project.pk):
            _delete_the_rest(project)


def _delete_files(project: Project) -> None:
    """Before their rows, which name them."""
    others = Snapshot.objects.exclude(project=project).values("hash")
    with versions.files_lock():
        for version in project.versions.only("folder_name", "project"):
            shutil.rmtree(version.folder, ignore_errors=True)
        for snapshot in project.snapshots.exclude(hash__in=others):
            snapshot.path.unlink(missing_ok=True)
    for job in project.jobs.filter(kind=Job.Kind.IMPORT, params__has_key="folder"):
        imports.delete_files(job)


def _delete_the_rest(project: Project) -> None:
    changes = project.codebook_changes
    codebooks = {project.stored_codebook_id, *changes.values_list("stored_before", flat=True)}
    changes.update(undoes=None)
    ModelVersion.objects.filter(compared_with__project=project).update(compared_with=None)
    for rows in changes, project.check_samples, project.activations, project.versions, project.snapshots:
        rows.all().delete()
    project.invitations.all().delete()
    project.jobs.all().only("pk", "project").delete()
    Project.objects.filter(pk=project.pk).delete()
    authors = User.objects.exclude(imported_as="").filter(assignments=None)
    for row in [*StoredCodebook.objects.filter(pk__in=codebooks), *authors]:
        with suppress(ProtectedError):  # another project has it too
            row.delete()
