"""Ask for a retraining, and say beforehand what it would do."""

from dataclasses import dataclass

from django.db import IntegrityError, transaction
from django.db.models import Count, QuerySet, Sum

from annotator.models import Annotation, Article, Job, ModelVersion, Project, User, Worker
from annotator.services import jobs, snapshots, versions
from ml import comparison
from ml.comparison import OWN, REFERENCE, TRAIN
from ml.errors import Refusal
from ml.recipes import STARTER, Recipe, load_recipe, recipe_names
from ml.recipes.cost import training_seconds
from ml.taxonomy import TAXONOMY
from propaganda_app.celery import BACKGROUND


def trainable_recipes() -> list[str]:
    return [name for name in recipe_names() if name != STARTER]


def default_recipe(device: str) -> str:
    return "hier-miml" if device == "cuda" else "quick"


@dataclass(frozen=True)
class Part:
    articles: int
    labels: int
    characters: int

    @classmethod
    def of(cls, articles: QuerySet[Article]) -> "Part":
        totals = articles.aggregate(count=Count("pk"), characters=Sum("length", default=0))
        return cls(totals["count"], _labels_in(articles).count(), totals["characters"])


def _labels_in(articles: QuerySet[Article]) -> QuerySet[Annotation]:
    return Annotation.objects.live().labels().filter(assignment__in=articles.values("settled"))


@dataclass(frozen=True)
class Option:
    recipe: Recipe
    seconds: float | None  # unknown until a worker has measured its speed
    method: str  # of scoring; empty where there is nothing to score on
    is_default: bool


@dataclass(frozen=True)
class Plan:
    own: Part
    borrowed: Part
    held_out: int  # settled articles of the project that are not trained on
    missing: list[str]  # techniques without a label
    options: list[Option]
    obstacle: str


def plan(project: Project) -> Plan:
    roles = snapshots.articles_by_role(project)
    own, borrowed = Part.of(roles[TRAIN].filter(project=project)), Part.of(roles[TRAIN].exclude(project=project))
    own_dev, reference_dev = Part.of(roles[OWN]), Part.of(roles[REFERENCE])
    present = set(_labels_in(roles[TRAIN]).order_by().values_list("technique", flat=True).distinct())
    worker = Worker.objects.alive(BACKGROUND).exclude(gflops=None).order_by("gflops").last()

    options = []
    for recipe in map(load_recipe, trainable_recipes()):
        frozen = recipe.kind == "frozen"
        method = comparison.choose_method(own_dev.articles, own_dev.labels, reference_dev.articles, can_refit=frozen)
        test = {OWN: own_dev, REFERENCE: reference_dev}.get(method)
        seconds = None
        if worker and worker.gflops:
            last = project.versions.filter(recipe=recipe.name).exclude(snapshot=None).first() if frozen else None
            characters = own.characters + borrowed.characters
            seconds = training_seconds(
                recipe,
                characters=max(characters - _characters_of(last), 0),
                held_out_characters=test.characters if test and not last else 0,
                labels=own.labels + borrowed.labels,
                fits=1 if test else 1 + comparison.FOLDS,
                gflops=worker.gflops,
            )
        is_default = recipe.name == default_recipe(worker.device if worker else "")
        options.append(Option(recipe, seconds, "" if test and not test.articles else method, is_default))

    held_out = project.articles.settled().count() - own.articles
    return Plan(
        own=own,
        borrowed=borrowed,
        held_out=held_out,
        missing=[technique for technique in TAXONOMY.techniques if technique not in present],
        options=sorted(options, key=lambda option: (not option.is_default, option.recipe.encoder_parameters)),
        obstacle="" if present else nothing_to_learn(held_out),
    )


def _characters_of(version: ModelVersion | None) -> int:
    return version.snapshot.characters if version and version.snapshot else 0


def nothing_to_learn(held_out: int = 0) -> str:
    advice = "Label an article and submit it, or add the PTC corpus."
    if held_out:
        return (
            f"There is nothing to train on yet: the submitted articles are among the fifth that is held out. {advice}"
        )
    return f"There is nothing to train on yet: no submitted article has a labelled span. {advice}"


def start_training(*, project: Project, user: User | None, recipe: str, send: bool = True) -> Job:
    if recipe not in trainable_recipes():
        raise Refusal(f"There is no recipe “{recipe}” to train. Choose from: {', '.join(trainable_recipes())}.")
    if obstacle := plan(project).obstacle:
        raise Refusal(obstacle)
    try:
        with transaction.atomic():
            return jobs.enqueue(Job.Kind.TRAIN, send=send, project=project, user=user, title=recipe)
    except IntegrityError:
        raise Refusal("This project is being retrained already. Wait for that to end, or cancel it.") from None


@transaction.atomic
def conclude(*, job: Job, project: Project, version: ModelVersion) -> None:
    """Keep the new version, and let it take over if it beat the one that is still active."""
    if not jobs.held(job).select_for_update().exists():
        raise Refusal("The job was given to another worker.")
    is_better = bool(version.scores and version.scores["better"])
    takes_over = is_better and versions.active_version(project) == version.compared_with
    if version.scores:
        version.verdict = comparison.verdict(version.scores)
    if is_better and not takes_over:
        version.verdict += " But another version was activated meanwhile."
    versions.add_version(version)
    if takes_over:
        versions.activate(project=project, version=version, user=None)
    jobs.finish(job, Job.State.DONE, report={"took_over": takes_over})
