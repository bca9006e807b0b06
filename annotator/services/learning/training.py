"""Retraining: planning it, starting it by hand or when it is due, and storing its result."""

import shutil
from contextlib import suppress
from copy import copy
from dataclasses import astuple, dataclass
from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import Count, QuerySet, Sum

from annotator.db import locks
from annotator.models import Annotation, Article, DamagedModel, Job, ModelVersion, Project, Snapshot, User, Worker
from annotator.models.codebooks import codebook_of
from annotator.services import access
from annotator.services.jobs import jobs
from annotator.services.learning import snapshots, versions
from ml.codebooks.mapping import mapping
from ml.errors import Refusal
from ml.measures import comparison
from ml.measures.comparison import OWN, REFERENCE, TRAIN
from ml.recipes import STARTER, Recipe, cost, load_recipe, recipe_names
from ml.recipes.cost import DataSize
from propaganda_app.celery import BACKGROUND

MAIN_RECIPES = ("quick", "hier-miml-small", "hier-miml")  # the page folds the others away


def trainable_recipes() -> list[Recipe]:
    recipes = map(load_recipe, dict.fromkeys([*MAIN_RECIPES, *recipe_names()]))
    return [recipe for recipe in recipes if recipe.servable and recipe.name != STARTER]


def default_recipe(device: str) -> str:
    return "hier-miml" if device == "cuda" else "quick"


def _fastest_worker() -> Worker | None:
    return Worker.objects.alive(BACKGROUND).exclude(gflops=None).order_by("gflops").last()


def _amount(articles: QuerySet[Article]) -> DataSize:
    totals = articles.aggregate(count=Count("pk"), characters=Sum("length", default=0))
    return DataSize(totals["count"], _labels_in(articles).count(), totals["characters"])


def _labels_in(articles: QuerySet[Article]) -> QuerySet[Annotation]:
    return Annotation.objects.live().labels().filter(assignment__in=articles.values("settled"))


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


def material(reader: User | None, project: Project) -> dict[str, Any]:
    """What there is to learn from and to score on, as JSON. It leaves out what its `reader` has yet to label."""
    roles = snapshots.articles_by_role(project)
    if reader:
        roles = {role: found.exclude(pk__in=access.still_to_label(reader, project)) for role, found in roles.items()}
    parts = {"own": roles[TRAIN].filter(project=project), "borrowed": roles[TRAIN].exclude(project=project)}
    used = _labels_in(roles[TRAIN]).order_by().values_list("assignment__article__project__stored_codebook", "technique")
    present = {mapping(codebook_of(hash), project.codebook).of(technique) for hash, technique in used.distinct()}
    return {
        "train": {name: astuple(_amount(articles)) for name, articles in parts.items()},
        "tests": {role: astuple(_amount(roles[role])) for role in (OWN, REFERENCE)},
        "held_out": _held_out(project),
        "missing": [technique for technique in project.codebook.techniques if (technique,) not in present],
        "obstacle": _obstacle(project),
    }


def _held_out(project: Project) -> int:
    trained_on = snapshots.articles_by_role(project)[TRAIN].filter(project=project)
    return project.articles.settled().count() - trained_on.count()


def _obstacle(project: Project) -> str:
    has_labels = _labels_in(snapshots.articles_by_role(project)[TRAIN]).exists()
    return "" if has_labels else nothing_to_learn(_held_out(project))


def plan(project: Project, reader: User | None = None, counted: dict[str, Any] | None = None) -> TrainingPlan:
    """What a retraining would learn from, and how long each recipe would take. `counted` is a stored `material`."""
    counted = counted or material(reader, project)
    own, borrowed = (DataSize(*counted["train"][name]) for name in ("own", "borrowed"))
    tests = {role: DataSize(*amount) for role, amount in counted["tests"].items()}
    worker = _fastest_worker()
    last = project.snapshots.filter(versions__isnull=False).order_by("pk").last()

    options = []
    for recipe in trainable_recipes():
        can_refit = recipe.kind == "frozen"
        method = comparison.choose_method(
            tests[OWN].articles, tests[OWN].labels, tests[REFERENCE].articles, can_refit=can_refit
        )
        test = tests.get(method)
        seconds = _seconds(recipe, own + borrowed, test, last, worker.gflops) if worker and worker.gflops else None
        is_default = recipe.name == default_recipe(worker.device if worker else "")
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
    fitting = cost.training_seconds(recipe, train, gflops) * (1 if test else 1 + comparison.FOLDS)
    scoring = cost.prediction_seconds(recipe, test, gflops) if test and recipe.kind != "frozen" else 0
    return cost.reading_seconds(unread, gflops) + cost.finder_seconds(train) + fitting + scoring


def nothing_to_learn(held_out: int = 0) -> str:
    advice = "Label an article and submit it, or add the PTC corpus."
    if held_out:
        return (
            f"There is nothing to train on yet: the submitted articles are among the fifth that is held out. {advice}"
        )
    return f"There is nothing to train on yet: no submitted article has a labelled span. {advice}"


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


def start_training(
    *, project: Project, user: User | None, recipe: str, send: bool = True, resuming: Job | None = None
) -> Job:
    if recipe == STARTER or not load_recipe(recipe).servable:
        raise Refusal(
            f"{recipe} cannot be retrained here. Choose from {', '.join(r.name for r in trainable_recipes())}."
        )
    if obstacle := _obstacle(project):
        raise Refusal(obstacle)
    params = resuming.params if resuming else {}
    try:
        with transaction.atomic():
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
    if last := project.jobs.filter(kind=Job.Kind.TRAIN, state=Job.State.DONE).first():
        return last.title
    worker = _fastest_worker()
    return default_recipe(worker.device if worker else "")


def retrain_where_due() -> None:
    if not _fastest_worker():  # its device decides the recipe
        return
    for project in Project.objects.filter(retrain_every__gt=0):
        is_busy = project.jobs.unfinished().filter(kind__in=[Job.Kind.TRAIN, Job.Kind.IMPORT]).exists()
        if not is_busy and not awaits_retry(project) and settled_since_training(project) >= project.retrain_every:
            with suppress(Refusal):  # the Models page says what is in the way
                start_training(project=project, user=None, recipe=automatic_recipe(project))


def conclude(*, job: Job, project: Project, version: ModelVersion) -> None:
    """Keep the new version, and let it take over if it beat the one that is still active."""
    with locks.project(project.pk):
        jobs.record(job)
        is_better = bool(version.scores and version.scores["better"])
        is_wanted = jobs.held(job).filter(cancel_requested=False).exists()
        takes_over = is_better and is_wanted and versions.active_version(project) == version.compared_with
        if version.scores:
            version.verdict = comparison.verdict(version.scores)
        if is_better and not takes_over:
            why = "another version was activated meanwhile" if is_wanted else "the retraining was cancelled"
            version.verdict += f" But {why}."
        added = versions.add_version(copy(version))  # so that this can be repeated after a rollback
        if takes_over:
            versions.activate(project=project, version=added, user=None)
        jobs.finish(job, Job.State.DONE, report={"took_over": takes_over}, losses=job.losses)


def conclude_starter(*, job: Job, version: ModelVersion) -> None:
    """Store a new starter. One that replaces a damaged starter takes over its row, which suggestions point to."""
    with locks.server():
        jobs.record(job)
        starters = ModelVersion.objects.filter(versions.IS_STARTER)
        if old := starters.first():
            starters.update(folder_name=version.folder_name)
            DamagedModel.objects.filter(version=old).delete()
            transaction.on_commit(lambda: shutil.rmtree(old.folder, ignore_errors=True))
        else:
            versions.add_version(copy(version))
        jobs.finish(job, Job.State.DONE)
