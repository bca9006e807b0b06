"""Keeping a project's model fitted to its codebook.

A change sets up to two times on the project. At `starter_due_at` a starter is fitted to the codebook, which takes
seconds. At `training_due_at` a retraining learns from the labels too. The upkeep acts on both, so no crash loses them.
"""

from contextlib import suppress
from copy import copy
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from annotator.db import locks
from annotator.models import Annotation, Article, Job, ModelVersion, Project
from annotator.models.codebooks import store_codebook
from annotator.services.jobs import jobs
from annotator.services.learning import training, training_data, versions
from ml.codebooks.codebook import Codebook
from ml.codebooks.files import built_in
from ml.codebooks.mapping import mapping
from ml.codebooks.starter import have_same_starter
from ml.errors import Refusal
from ml.recipes import STARTER
from ml.store import checksums

# How long to wait for a further change, so that a run of them makes one model.
PAUSE_AFTER_EXAMPLE = timedelta(seconds=20)  # the active model has every technique meanwhile
PAUSE_BEFORE_TRAINING = timedelta(seconds=5)
PAUSE_AFTER_DECISION = timedelta(minutes=2)  # while more labels of that technique wait for one


def note_new_codebook(project: Project) -> None:
    """Call it in the transaction that gives a project its codebook."""
    now, active = timezone.now(), versions.active_version(project)
    is_complete = active is not None and mapping(active.codebook, project.codebook).is_complete
    project.starter_due_at = None
    if needs_starter(project):
        project.starter_due_at = now + PAUSE_AFTER_EXAMPLE if is_complete else now
    if not is_complete and ((active and not active.is_starter) or training_data.has_labels(project)):
        project.training_due_at = now + PAUSE_BEFORE_TRAINING
    project.save(update_fields=["starter_due_at", "training_due_at"])
    if not is_complete:
        ensure_own_starter(project)


def note_decision(article: Article, technique: str) -> None:
    """A label of a split or retired `technique` has been decided, or put back on the list."""
    if article.settled_id:
        settled = Article.objects.settled().filter(project=article.project_id).values("settled")
        are_more = Annotation.objects.live().labels().filter(technique=technique, assignment__in=settled).exists()
        pause = PAUSE_AFTER_DECISION if are_more else PAUSE_BEFORE_TRAINING
        Project.objects.filter(pk=article.project_id).update(training_due_at=timezone.now() + pause)


def needs_starter(project: Project) -> bool:
    """Whether nothing serves the project, or a starter does that its codebook has outgrown."""
    if active := versions.active_version(project):
        return active.is_starter and not have_same_starter(active.codebook, project.codebook)
    return project.activations.exists() or not have_same_starter(built_in(), project.codebook)  # or it is on its way


def last_fitting(project: Project) -> Job | None:
    return project.jobs.filter(kind=Job.Kind.FIT).first()


def ensure_own_starter(project: Project, *, send: bool = True, at_once: bool = False) -> Job | None:
    """The job that fits a starter to the project's codebook, if one is due. One that failed is repeated later."""
    if versions.is_awaited(job := last_fitting(project), at_once=at_once):
        return job
    with locks.project(project.pk):
        project.refresh_from_db(fields=["stored_codebook", "starter_due_at"])
        if versions.is_awaited(job := last_fitting(project), at_once=at_once):
            return job
        if not _still_needs_fitting(project):
            return None
        project.jobs.filter(kind=Job.Kind.FIT, version=None).delete()
        return jobs.enqueue(Job.Kind.FIT, send=send, project=project)


def _still_needs_fitting(project: Project) -> bool:
    """Where an earlier starter suits the codebook, as after an undo, this activates it. Hold the project's lock."""
    if project.starter_due_at and needs_starter(project):
        stored = versions.open_to(project).filter(recipe=STARTER, removed_at=None, damage=None)
        suitable = (version for version in stored if have_same_starter(version.codebook, project.codebook))
        if not (sound := next((version for version in suitable if checksums.is_sound(version.folder)), None)):
            return True
        versions.activate(project=project, version=sound, user=None)
    project.starter_due_at = None
    project.save(update_fields=["starter_due_at"])
    return False


def codebook_to_fit(project: Project) -> Codebook | None:
    """What a job that starts now is to fit a starter to. None if the need has passed."""
    with locks.project(project.pk):
        project.refresh_from_db(fields=["stored_codebook", "starter_due_at"])
        return project.codebook if _still_needs_fitting(project) else None


def conclude(*, job: Job, project: Project, version: ModelVersion, codebook: Codebook) -> None:
    """Store a starter that was fitted to `codebook`, and activate it unless a better model has come meanwhile."""
    with locks.project(project.pk):
        jobs.record(job)
        project.refresh_from_db(fields=["stored_codebook", "starter_due_at"])
        if project.starter_due_at and needs_starter(project) and mapping(codebook, project.codebook).fits:
            stored = _refit(project, version, codebook) or versions.add_version(copy(version))
            if versions.active_version(project) != stored:
                versions.activate(project=project, version=stored, user=None)
            _still_needs_fitting(project)  # as it does if the codebook has changed again
        jobs.finish(job, Job.State.DONE)


def _refit(project: Project, new: ModelVersion, codebook: Codebook) -> ModelVersion | None:
    """Give the project's last starter the new one's files, so that new examples make no new version.

    It must have the same techniques in the same order, which is that of its stored predictions. One that another
    version was scored against stays as it is.
    """
    old = project.versions.filter(versions.IS_FITTED).first()
    if old is None or list(old.codebook.techniques) != list(codebook.techniques):
        return None
    if project.versions.filter(compared_with=old).exists():
        return None
    versions.replace_files(old, new.folder_name, job=new.job, stored_codebook=store_codebook(codebook))
    old.refresh_from_db()
    return old


def fit_where_due() -> None:
    now = timezone.now()
    for project in Project.objects.filter(Q(starter_due_at__lte=now) | Q(training_due_at__lte=now), archived=False):
        if project.starter_due_at and project.starter_due_at <= now:
            ensure_own_starter(project)
        elif project.is_reference:  # nobody labels there
            Project.objects.filter(pk=project.pk).update(training_due_at=None)
        elif training.may_start_by_itself(project):
            with suppress(Refusal):  # until there are labels
                recipe = training.quick_recipe_of(project).name
                training.start_training(project=project, user=None, recipe=recipe, cause=training.CODEBOOK)
