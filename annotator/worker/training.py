"""The jobs that train: making a starter, and retraining a project's model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from annotator.db.outages import patiently
from annotator.models import Job, Project, Snapshot
from annotator.services.jobs import jobs
from annotator.services.jobs.runner import Work
from annotator.services.learning import fitting, snapshots, taking_over, training, training_data, versions
from annotator.worker.loaded_models import serving
from ml.codebooks.codebook import Codebook
from ml.codebooks.files import built_in
from ml.errors import Refusal
from ml.measures import by_language, comparison
from ml.measures.held_out import OWN, REFERENCE, TRAIN, HeldOut
from ml.progress import Progress, without_loss
from ml.recipes import STARTER, Recipe, first_recipe, load_recipe
from ml.text.documents import Document, count_labels, read_snapshot

if TYPE_CHECKING:
    from ml.neural import Model


def _make_starter(job: Job, progress: Progress) -> None:
    progress("Loading the libraries")
    from ml import neural

    version = versions.draft_version(None, job=job)
    neural.save(neural.train(load_recipe(STARTER), built_in(), [], progress), version.folder)
    patiently(lambda: training.conclude_starter(job=job, version=version))


def _fit_own_starter(job: Job, progress: Progress) -> None:
    project = Project.objects.get(jobs=job)
    progress("Loading the libraries")
    from ml import neural

    if codebook := fitting.codebook_to_fit(project):
        model = neural.train(load_recipe(STARTER), codebook, [], progress)
        version = versions.draft_version(project, job=job)
        neural.save(model, version.folder)
        patiently(lambda: fitting.conclude(job=job, project=project, version=version, codebook=codebook))


def fit_quickly(recipe: Recipe, codebook: Codebook, documents: Sequence[Document]) -> "Model":
    """Fit only the classifier of a frozen recipe, for one fold. Without any label, fit the starter's."""
    from ml import neural

    readable = [document for document in documents if recipe.can_read(document.language)]
    recipe = recipe if count_labels(readable) else replace(recipe, name=STARTER)
    return neural.train(recipe, codebook, readable, with_finder=False, calibrated=False)


def _train(job: Job, progress: Progress) -> None:
    project = Project.objects.get(jobs=job)
    progress("Gathering the labels")
    # A second attempt trains on the first one's snapshot, so that it can resume from its checkpoint.
    snapshot = project.snapshots.filter(pk=job.params.get("snapshot", 0)).first() or snapshots.freeze(project)
    jobs.record(job, params=job.params | {"snapshot": snapshot.pk})
    if not snapshot.labels:
        raise Refusal(training_data.nothing_to_learn(project))
    job.params["snapshot"], recipe = snapshot.pk, load_recipe(job.title)
    if recipe.first and "first" not in job.params and not training.has_learned(project, snapshot):
        _make_version(job, snapshot, first_recipe(recipe), without_loss(progress), is_last=False)
        job.refresh_from_db(fields=["params"])
    _make_version(job, snapshot, recipe, progress, is_last=True)


def _make_version(job: Job, snapshot: Snapshot, recipe: Recipe, progress: Progress, *, is_last: bool) -> None:
    """Train, score and store one version. A joined recipe's job makes its quick part first, to serve meanwhile."""
    project, codebook = Project.objects.get(jobs=job), snapshots.codebook_in(snapshot)
    documents: dict[str, list[Document]] = {TRAIN: [], OWN: [], REFERENCE: []}
    for role, document in read_snapshot(snapshot.path):
        if recipe.can_read(document.language):
            documents[role].append(document)

    from ml import neural

    unseen = documents[OWN] + documents[REFERENCE]
    if checkpoint := neural.checkpoint_of(recipe, codebook, documents[TRAIN], unseen):
        jobs.record(job, params=job.params | {"checkpoint": checkpoint.path.name})
    model = neural.train(recipe, codebook, documents[TRAIN], progress, unseen=unseen, keep_checkpoint=True)
    # From here on, an outage of the database is waited out: the model is in memory alone.
    version = versions.draft_version(project, job=job if is_last else None, snapshot=snapshot)
    refit = partial(fit_quickly, recipe, codebook) if recipe.kind == "frozen" else None
    held_out = HeldOut(model, documents, refit, progress)
    scores: dict[str, Any] = {"languages": by_language.score(held_out)}
    if not model.manifest.no_finder:
        scores["finder"] = comparison.score_finder(held_out)
    try:
        patiently(lambda: project.refresh_from_db(fields=["stored_codebook"]))
        if not (found := patiently(lambda: serving(project, progress))):
            raise Refusal("No other model serves the project just now.")
        version.compared_with, active = found[0], found[1].serving(codebook)
    except Refusal as refusal:  # hours of training must not go with a predecessor that will not load
        version.verdict = f"It could not be compared with the active version. {refusal}"
    else:
        scores |= comparison.compare(held_out, active)
    version.scores = scores
    progress("Saving the model")
    neural.save(model, version.folder)
    patiently(lambda: taking_over.conclude(job=job, project=project, version=version))
    if checkpoint:
        checkpoint.discard()


WORK: dict[str, Work] = {Job.Kind.STARTER: _make_starter, Job.Kind.FIT: _fit_own_starter, Job.Kind.TRAIN: _train}
