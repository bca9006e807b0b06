"""Train, save and load any recipe behind one interface."""

import errno
import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from ml.codebooks.codebook import Codebook
from ml.errors import Damaged, Refusal
from ml.neural.calibration_plan import Plan
from ml.neural.checkpoints import Checkpoint
from ml.neural.classic import Classic
from ml.neural.classifier import Marked
from ml.neural.device import best_device
from ml.neural.finder import Finder
from ml.neural.fine_tuned import FineTuned
from ml.neural.minority import fit_minority, labelled_vectors
from ml.neural.model import Model
from ml.neural.quick import Frozen
from ml.neural.thorough import Joined
from ml.progress import Progress, silent, without_loss
from ml.proposals import USUAL_CONFIDENCE, why_no_finder
from ml.recipes import STARTER, Recipe, finder_recipe, stages
from ml.store import checksums
from ml.store.folders import new_folder
from ml.store.manifest import Manifest
from ml.text.documents import Document, count_labels

__all__ = ["Marked", "Model", "checkpoint_of", "load", "save", "train"]

KINDS: dict[str, type[Frozen | Joined | FineTuned | Classic]] = {
    "frozen": Frozen,
    "joined": Joined,
    "fine-tuned": FineTuned,
    "classic": Classic,
}


def train(
    recipe: Recipe,
    codebook: Codebook,
    documents: Sequence[Document],
    progress: Progress = silent,
    *,
    with_finder: bool = True,
    calibrated: bool = True,
    unseen: Sequence[Document] = (),
    keep_checkpoint: bool = False,
    on_start: Callable[[Model], None] = lambda model: None,
    on_vectors: Callable[[torch.Tensor, torch.Tensor], None] = lambda vectors, techniques: None,
) -> Model:
    """Train for a codebook's techniques, on documents whose labels are in its terms.

    It is `calibrated` on the `unseen` documents if they are enough, which changes no ranking, or else on its own.
    `on_start` gets the model before it is trained, so that `progress` can score it on the way.
    `on_vectors` gets what the minority classifiers are fitted to.
    With `keep_checkpoint`, the caller discards it once the model is safe.
    """
    recipe = stages.adapted(recipe, codebook)
    if recipe.name == STARTER:
        documents = []
    elif not count_labels(documents):
        raise Refusal("There is no labelled span to train on.")
    for language in dict.fromkeys(document.language for document in documents):
        recipe.require_reading(language)
    plan = Plan.of(recipe, documents, unseen) if calibrated else Plan(documents)
    if checkpoint := None if keep_checkpoint else _checkpoint(recipe, codebook, plan):
        checkpoint.thin_others()
    torch.manual_seed(recipe.seed)
    classifier = KINDS[recipe.kind].untrained(recipe, codebook, progress)
    model = Model(classifier, Manifest.of(recipe, codebook, documents, best_device().type, classifier.fingerprint))
    on_start(model)

    no_finder = "This model was trained without a span finder."
    if with_finder and recipe.servable:
        no_finder = why_no_finder(sum(bool(document.labels) for document in documents), count_labels(documents))
    if not no_finder:  # first, so that a failed download cannot cost hours of fine-tuning
        finder = Finder.train(finder_recipe(recipe), codebook, documents, progress)
        model.finder = lambda: finder
    model.manifest = replace(model.manifest, no_finder=no_finder, usual_confidence=USUAL_CONFIDENCE)

    torch.manual_seed(recipe.seed)
    classifier.fit(plan.training, progress)
    if recipe.minority:
        labelled = labelled_vectors(classifier.vectors, codebook, plan.training, progress)
        on_vectors(*labelled)
        model.minority = fit_minority(recipe, codebook, *labelled, progress)
    if calibrated:
        refit = functools.partial(train, recipe, codebook, with_finder=False, calibrated=False)
        model.manifest = replace(model.manifest, calibration=plan.weights(model, refit, progress))
    if isinstance(classifier, Joined) and plan.training != documents:  # its quick half can well afford them all
        classifier.quick.fit(documents, without_loss(progress))
    if checkpoint:
        checkpoint.discard()
    return model


def checkpoint_of(
    recipe: Recipe, codebook: Codebook, documents: Sequence[Document], unseen: Sequence[Document] = ()
) -> Checkpoint | None:
    """That of a calibrated training."""
    return _checkpoint(stages.adapted(recipe, codebook), codebook, Plan.of(recipe, documents, unseen))


def _checkpoint(recipe: Recipe, codebook: Codebook, plan: Plan) -> Checkpoint | None:
    return Checkpoint(recipe, codebook, plan.training) if recipe.kind in ("fine-tuned", "joined") else None


def save(model: Model, folder: Path) -> None:
    with new_folder(folder) as draft:
        model.save(draft)
        checksums.seal(draft)


def load(folder: Path, progress: Progress = silent) -> Model:
    checksums.verify(folder)
    manifest = Manifest.read(folder)
    with _reading(folder):
        model = Model(KINDS[manifest.recipe.kind].load(folder, manifest.recipe, manifest.codebook, progress), manifest)
        if manifest.recipe.minority:
            model.minority = load_file(folder / "minority.safetensors")
    manifest.require_encoder(model.classifier.fingerprint)

    @functools.cache
    def finder() -> Finder:
        with _reading(folder):
            return Finder.load(folder / "finder", silent)

    model.finder = None if manifest.no_finder else finder
    return model


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        if getattr(error, "errno", None) not in (None, errno.ENOENT):  # the machine's trouble, and not the folder's
            raise
        raise Damaged(f"The model in {folder} is damaged: its files cannot be read.") from error
