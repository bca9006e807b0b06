"""Train, save, load and run any recipe behind one interface."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import torch
from safetensors import SafetensorError

from ml.comparison import Classifier
from ml.documents import Document, count_labels
from ml.errors import Refusal
from ml.folders import data_folder, new_folder
from ml.manifest import Manifest
from ml.neural.miml import FineTunedModel
from ml.neural.quick import FrozenModel
from ml.progress import Progress, silent
from ml.recipes import STARTER, Recipe


class Model(Classifier, Protocol):
    def prepare(self, text: str) -> None:
        """Do ahead whatever does not depend on the spans."""

    def save(self, folder: Path) -> None: ...


def train(recipe: Recipe, documents: Sequence[Document], progress: Progress = silent) -> Model:
    if recipe.name == STARTER:
        documents = []
    elif not count_labels(documents):
        raise Refusal("There is no labelled span to train on.")
    torch.manual_seed(recipe.seed)
    if recipe.kind == "frozen":
        return FrozenModel.train(recipe, documents, data_folder() / "cache", progress)
    return FineTunedModel.train(recipe, documents, progress)


def save(model: Model, folder: Path) -> None:
    with new_folder(folder) as draft:
        model.save(draft)


def load(folder: Path, progress: Progress = silent) -> Model:
    manifest = Manifest.read(folder)
    try:
        if manifest.recipe.kind == "frozen":
            return FrozenModel.load(folder, manifest, data_folder() / "cache", progress)
        return FineTunedModel.load(folder, manifest, progress)
    except (OSError, KeyError, SafetensorError) as error:
        raise Refusal(f"The model in {folder} is damaged: {error}") from error
