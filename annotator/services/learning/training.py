"""Retraining: planning it, starting it by hand or when it is due, and storing its result."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import IntegrityError

from annotator.db import locks
from annotator.models import Job, ModelVersion, Project, Snapshot, User, Worker
from annotator.services.jobs import jobs
from annotator.services.learning import training_data, versions
from ml.errors import Refusal
from ml.measures.held_out import FOLDS, OWN, REFERENCE, choose_method
from ml.recipes import (
    QUICK,
    QUICK_MULTILINGUAL,
    STARTER,
    THOROUGH,
    Recipe,
    cost,
    load_recipe,
    quick_recipe,
    recipe_names,
)
from ml.recipes.cost import DataSize
from propaganda_app.celery import BACKGROUND

MAIN_RECIPES = (QUICK, THOROUGH, "hier-miml")  # the page folds the others away
THOROUGH_FROM = 1000
# The `cause` of a retraining that began unasked.
CODEBOOK = "codebook"  # it follows a change of the codebook, or decisions on its labels
LANGUAGE = "language"  # it tries to bring suggestions to a new one


def trainable_recipes(*, multilingual: bool = False) -> list[Recipe]:
    """The main ones first."""
    main = (_in_kind(name, multilingual=multilingual) for name in MAIN_RECIPES)
    recipes = map(load_recipe, dict.fromkeys([*main, *recipe_names()]))
    return [recipe for recipe in recipes if recipe.servable and recipe.name != STARTER]


def _in_kind(name: str, *, multilingual: bool) -> str:
    return f"{name}-multilingual" if multilingual else name


def is_multilingual(project: Project) -> bool:
    return bool(training_data.other_languages(project.articles.all()))


def default_recipe(project: Project, device: str) -> str:
    """On a GPU `thorough` costs little, and gains from THOROUGH_FROM labels on."""
    is_thorough = device == "cuda" and training_data.has_labels(project, THOROUGH_FROM)
    return _in_kind(THOROUGH if is_thorough else QUICK, multilingual=is_multilingual(project))


def has_learned(project: Project, snapshot: Snapshot) -> bool:
    """Whether a version has been trained on the very labels of this snapshot."""
    return project.versions.filter(snapshot__hash=snapshot.hash).exists()


def quick_recipe_of(project: Project) -> Recipe:
    """For what is trained unasked. It takes the multilingual encoder only where there are labels that need it."""
    return quick_recipe(multilingual=training_data.has_multilingual_labels(project))


def _fastest_worker() -> Worker | None:
    return Worker.objects.alive(BACKGROUND).exclude(gflops=None).order_by("gflops").last()


@dataclass(frozen=True)
class RecipeOption:
    recipe: Recipe
    seconds: float | None  # unknown until a worker has measured its speed
    method: str  # of scoring; empty where there is nothing to score on
    is_default: bool


@dataclass(frozen=True)
class TrainingPlan:
    own: DataSize
    borrowed: DataSize
    held_out: int  # settled articles of the project that are not trained on
    missing: list[str]  # techniques without a label
    options: list[RecipeOption]
    other_options: list[RecipeOption]
    obstacle: str


def plan(project: Project, reader: User | None = None, counted: dict[str, Any] | None = None) -> TrainingPlan:
    """What a retraining would learn from, and how long each recipe would take. `counted` is a stored `material`."""
    counted = counted or training_data.material(reader, project)
    own, borrowed = (DataSize(*counted["train"][name]) for name in ("own", "borrowed"))
    tests = {role: DataSize(*amount) for role, amount in counted["tests"].items()}
    worker = _fastest_worker()
    last = project.snapshots.filter(versions__isnull=False).order_by("pk").last()

    options, default = [], default_recipe(project, worker.device if worker else "")
    for recipe in trainable_recipes(multilingual=is_multilingual(project)):
        can_refit = recipe.kind == "frozen"
        method = choose_method(tests[OWN].articles, tests[OWN].labels, tests[REFERENCE].articles, can_refit=can_refit)
        test = tests.get(method)
        seconds = _seconds(recipe, own + borrowed, test, last, worker.gflops) if worker and worker.gflops else None
        is_default = recipe.name == default
        options.append(RecipeOption(recipe, seconds, "" if test and not test.articles else method, is_default))

    return TrainingPlan(
        own=own,
        borrowed=borrowed,
        held_out=counted["held_out"],
        missing=counted["missing"],
        options=options[: len(MAIN_RECIPES)],
        other_options=options[len(MAIN_RECIPES) :],
        obstacle=counted["obstacle"],
    )


def _seconds(recipe: Recipe, train: DataSize, test: DataSize | None, last: Snapshot | None, gflops: float) -> float:
    """Estimate a retraining's time. No `test` set means cross-validation. What the `last` one encoded is cached."""
    unread = max(train.characters - last.characters, 0) if last else (train + (test or DataSize())).characters
    fitting = cost.training_seconds(recipe, train, gflops) * (1 if test else 1 + FOLDS)
    scoring = cost.prediction_seconds(recipe, test, gflops) if test and not recipe.has_frozen_encoder else 0
    reading = cost.reading_seconds(unread, gflops, multilingual=recipe.multilingual)
    return reading + cost.finder_seconds(train) + fitting + scoring


def last_training(project: Project) -> Job | None:
    return project.jobs.filter(kind=Job.Kind.TRAIN).first()


def can_resume(job: Job) -> bool:
    """Whether a fine-tuning has left a checkpoint, and the snapshot that it fits."""
    if not (name := job.params.get("checkpoint")) or not (settings.DATA_DIR / "checkpoints" / name).exists():
        return False
    return Snapshot.objects.get(pk=job.params["snapshot"]).path.exists()


def awaits_retry(project: Project) -> bool:
    """Whether the last training failed and can be resumed. A new one would throw that progress away."""
    last = last_training(project)
    return last is not None and last.state == Job.State.FAILED and can_resume(last)


def gives_way(job: Job) -> bool:
    """Whether a retraining began unasked, so that one which a person starts takes its place."""
    return "cause" in job.params


def start_training(
    *,
    project: Project,
    user: User | None,
    recipe: str,
    send: bool = True,
    resuming: Job | None = None,
    cause: str = "",
) -> Job:
    """Queue a retraining. One that the upkeep starts unasked has a `cause`."""
    if recipe == STARTER or not load_recipe(recipe).servable:
        raise Refusal(
            f"{recipe} cannot be retrained here. Choose from {', '.join(r.name for r in trainable_recipes())}."
        )
    if obstacle := training_data.obstacle(project, load_recipe(recipe)):
        raise Refusal(obstacle)
    params = resuming.params if resuming else {"cause": cause} if cause else {}
    if load_recipe(recipe).multilingual and not resuming:
        counts = training_data.labels_by_language(project, training_data.other_languages(project.articles.all()))
        params["languages"] = {language.code: count.labels for language, count in counts.items()}
    try:
        with locks.project(project.pk):
            if not cause and (last := last_training(project)) and not last.is_finished and gives_way(last):
                jobs.abandon(last)
                params |= {"follows_codebook": last.params.get("follows_codebook", False)}
            is_due = Project.objects.filter(pk=project.pk).exclude(training_due_at=None)
            if not resuming and is_due.update(training_due_at=None):
                params |= {"follows_codebook": True}
            return jobs.enqueue(Job.Kind.TRAIN, send=send, project=project, user=user, title=recipe, params=params)
    except IntegrityError:
        raise Refusal("This project is being retrained already. Wait for that to end, or cancel it.") from None


def set_retrain_every(*, project: Project, articles: int) -> None:
    project.retrain_every = articles
    project.save(update_fields=["retrain_every"])


def settled_since_training(project: Project) -> int:
    """How many articles were settled since the last training began, or since it failed or was cancelled."""
    settled = project.articles.settled()
    if last := last_training(project):
        snapshot = project.snapshots.filter(pk=last.params.get("snapshot", 0)).first()
        stopped_at = None if last.state == Job.State.DONE else last.finished_at
        settled = settled.filter(first_settled_at__gt=stopped_at or (snapshot or last).created_at)
    return settled.count()


def automatic_recipe(project: Project) -> str:
    """The recipe that was last trained here. That of an installed model might take this machine days."""
    last, worker = project.jobs.filter(kind=Job.Kind.TRAIN, state=Job.State.DONE).first(), _fastest_worker()
    if training_data.has_multilingual_labels(project) and not (last and load_recipe(last.title).multilingual):
        return QUICK_MULTILINGUAL
    return last.title if last else default_recipe(project, worker.device if worker else "")


def may_start_by_itself(project: Project) -> bool:
    is_busy = project.jobs.unfinished().filter(kind__in=[Job.Kind.TRAIN, Job.Kind.IMPORT]).exists()
    return not is_busy and not awaits_retry(project)


def retrain_where_due() -> None:
    if not _fastest_worker():  # its device decides the recipe
        return
    for project in Project.objects.filter(retrain_every__gt=0, archived=False):
        if may_start_by_itself(project) and settled_since_training(project) >= project.retrain_every:
            with suppress(Refusal):  # the Models page says what is in the way
                start_training(project=project, user=None, recipe=automatic_recipe(project))


def conclude_starter(*, job: Job, version: ModelVersion) -> None:
    """Store a new shared starter. One that replaces a damaged one takes over its row, which suggestions point to."""
    with locks.server():
        jobs.record(job)
        if old := ModelVersion.objects.filter(versions.IS_STARTER).first():
            versions.replace_files(old, version.folder_name)
        else:
            versions.add_version(copy(version))
        jobs.finish(job, Job.State.DONE)
