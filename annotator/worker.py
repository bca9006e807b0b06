"""What each kind of job does. The only importer of ml.neural, which takes seconds and loads torch."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from django.db.models.functions import Coalesce, Greatest

from annotator import runner
from annotator.models import Article, Assignment, Job, ModelVersion, Project, Worker
from annotator.services import imports, jobs, snapshots, suggestions, training, versions
from ml import comparison
from ml.documents import Document, count_labels, read_snapshot
from ml.errors import Refusal
from ml.manifest import Manifest
from ml.progress import Progress, silent
from ml.recipes import STARTER, load_recipe

if TYPE_CHECKING:
    from ml.neural import Model

MODELS_KEPT = 2
_models: dict[str, "Model"] = {}  # by folder, the one used last at the end


def run_job(pk: int, echo: Progress = silent) -> None:
    runner.run(pk, lambda job, progress: WORK[job.kind](job, progress), echo)


def device() -> str:
    from ml.neural.device import best_device

    return best_device().type


def describe_device() -> None:
    from ml.neural.device import best_device, measure_gflops

    best = Greatest(Coalesce("gflops", 0.0), measure_gflops(best_device()))  # other work only ever slows it
    Worker.objects.filter(name=runner.worker_name()).update(device=device(), gflops=best)


def _model(version: ModelVersion, progress: Progress) -> "Model":
    model = _models.pop(version.folder_name, None)
    if model is None:
        progress("Loading the model")
        from ml import neural

        model = neural.load(version.folder, progress)
    _models[version.folder_name] = model
    for folder in list(_models)[:-MODELS_KEPT]:
        _models.pop(folder, None)
    return model


def _suggest(job: Job, progress: Progress) -> None:
    assignment = Assignment.objects.select_related("article__project").filter(pk=job.subject or 0).first()
    if assignment is None or not (version := versions.active_version(assignment.article.project)):
        return
    model = _model(version, progress)
    spans = suggestions.spans_of(assignment)
    if spans and not suggestions.find_prediction(assignment, version, spans):
        suggestions.store_prediction(assignment, version, spans, model.predict(assignment.article.text, spans))


def _prepare(job: Job, progress: Progress) -> None:
    article = Article.objects.filter(pk=job.subject or 0).first()
    version = article and versions.active_version(article.project)
    if article and version and Manifest.read(version.folder).recipe.kind == "frozen":
        _model(version, progress).prepare(article.text)


def _make_starter(job: Job, progress: Progress) -> None:
    progress("Loading the libraries")
    from ml import neural

    version = versions.draft_version(None, job=job)
    neural.save(neural.train(load_recipe(STARTER), [], progress), version.folder)
    versions.add_version(version)


def _train(job: Job, progress: Progress) -> None:
    project = Project.objects.get(jobs=job)
    progress("Freezing a snapshot")
    # A second attempt trains on the first one's snapshot, so that it can resume from its checkpoint.
    snapshot = project.snapshots.filter(pk=job.params.get("snapshot", 0)).first() or snapshots.freeze(project)
    jobs.held(job).update(params={"snapshot": snapshot.pk})
    if not snapshot.labels:
        raise Refusal(training.nothing_to_learn())
    documents: dict[str, list[Document]] = {comparison.TRAIN: [], comparison.OWN: [], comparison.REFERENCE: []}
    for role, document in read_snapshot(snapshot.path):
        documents[role].append(document)

    from ml import neural

    recipe = load_recipe(job.title)
    model = neural.train(recipe, documents[comparison.TRAIN], progress)
    version = versions.draft_version(project, job=job, snapshot=snapshot)
    version.compared_with = versions.active_version(project)

    def refit(subset: Sequence[Document]) -> "Model":
        return neural.train(recipe if count_labels(subset) else load_recipe(STARTER), subset, with_finder=False)

    try:
        if version.compared_with is None:
            raise Refusal("There is no starter model yet.")
        active = _model(version.compared_with, progress)
    except Refusal as refusal:  # hours of training must not go with a damaged predecessor
        version.verdict = f"It could not be compared with the active version. {refusal}"
    else:
        version.scores = comparison.compare(
            model, active, documents, refit if recipe.kind == "frozen" else None, progress
        )
    progress("Saving the model")
    neural.save(model, version.folder)
    training.conclude(job=job, project=project, version=version)


WORK: dict[str, Callable[[Job, Progress], None]] = {
    Job.Kind.SUGGEST: _suggest,
    Job.Kind.PREPARE: _prepare,
    Job.Kind.IMPORT: imports.run_import,
    Job.Kind.STARTER: _make_starter,
    Job.Kind.TRAIN: _train,
}
