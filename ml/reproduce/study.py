"""The data, scale and seed that a reproduction works with, and the training runs that they define."""

import hashlib
import random
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ml import ptc
from ml.errors import Refusal
from ml.recipes import Recipe, load_recipe
from ml.text.documents import Document

SCALES = tomllib.loads(Path(__file__).with_name("scales.toml").read_text(encoding="utf-8"))
FOLDS = 6


@dataclass(frozen=True)
class Run:
    """One model, trained on some articles and asked about others."""

    recipe: Recipe
    split: str
    train: Sequence[Document]
    test: Sequence[Document]
    watched: bool = False  # scored during training too, to find its best checkpoint
    evaluate_every: int | None = None  # steps; by default, each epoch

    @cached_property
    def name(self) -> str:
        """The run's folder name: a hash of its recipe and data, so that experiments share equal runs."""
        data = [[(d.hash, d.labels) for d in documents] for documents in (self.train, self.test)]
        identity = replace(self.recipe, name="", summary=""), self.watched, self.evaluate_every, data
        return f"{self.split}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:12]}"


def deal_folds(documents: Sequence[Document], folds_file: Path | None, seed: int) -> dict[str, int]:
    """Each article's fold, from 1: as a file of id and fold says, or at random."""
    if folds_file is None:
        shuffled = random.Random(seed).sample(sorted(document.id for document in documents), len(documents))
        return {id: 1 + n % FOLDS for n, id in enumerate(shuffled)}
    folds = {}
    for number, columns in ptc.rows(folds_file.read_bytes()):
        if len(columns) != 2 or not columns[1].isdecimal() or not 1 <= int(columns[1]) <= FOLDS:
            raise Refusal(f"{folds_file}, line {number}: expected an article's id, a tab, and a fold from 1 to {FOLDS}")
        folds[columns[0]] = int(columns[1])
    if missing := [document.id for document in documents if document.id not in folds]:
        raise Refusal(f"{folds_file} gives no fold to {len(missing)} articles, first {missing[0]}.")
    return folds


class Study:
    def __init__(self, data: Path, scale: str, seed: int, folds_file: Path | None, only_fold: int | None) -> None:
        self.data, self.scale, self.seed, self.folds_file = data, scale, seed, folds_file
        self.settings: dict[str, Any] = SCALES[scale]
        self.train, self.dev = ptc.read_split(data, "train"), ptc.read_split(data, "dev")
        self.folds = deal_folds(self.train + self.dev, folds_file, seed)
        self.fold_numbers = [only_fold] if only_fold else list(range(1, FOLDS + 1))
        if articles := self.settings.get("articles"):
            self.train, self.dev = self._draw(self.train, articles), self._draw(self.dev, articles // 4)

    def _draw(self, documents: Sequence[Document], count: int) -> list[Document]:
        """Labelled articles, as evenly from the folds as they allow."""
        shuffled = random.Random(self.seed).sample(documents, len(documents))
        by_fold = [[d for d in shuffled if d.labels and self.folds[d.id] == 1 + n] for n in range(FOLDS)]
        return [document for turn in zip_longest(*by_fold) for document in turn if document][:count]

    def recipe(self, name: str, **changes: Any) -> Recipe:
        """A recipe adapted to the study's seed and scale. It predicts in full precision, as the papers did."""
        recipe = replace(load_recipe(name), seed=self.seed, int8=False, **changes)
        if recipe.encoder and (smaller := self.settings.get("recipe")):
            # Without a stride each span is read once an epoch, so that an epoch is the same budget for all.
            recipe = replace(recipe, **smaller, stride=None)
        return recipe

    def on_dev(self, name: str) -> Run:
        return Run(self.recipe(name), "dev", self.train, self.dev)

    def on_folds(self, name: str, **changes: Any) -> list[Run]:
        runs = []
        for number in self.fold_numbers:
            train, test = (
                [d for d in self.train + self.dev if (self.folds[d.id] == number) == t] for t in (False, True)
            )
            if not any(document.labels for document in test):
                raise Refusal(f"Fold {number} has no labelled article.")
            every = self.settings.get("evaluate_every")
            runs.append(Run(self.recipe(name, **changes), f"fold{number}", train, test, True, every))
        return runs

    def for_timing(self, name: str) -> Run:
        """A run of one epoch on the first fold."""
        fold = self.on_folds(name)[0]
        return replace(fold, recipe=replace(fold.recipe, epochs=1), split="timing")

    @property
    def template(self) -> Path:
        """The spans to label for the leaderboard: the test set's where the corpus has them, else dev's."""
        test = self.data / "test-task-tc-template.out"
        return test if test.exists() else self.data / "dev-task-flc-tc.labels"

    def for_leaderboard(self, name: str) -> Run:
        split = self.template.name.partition("-")[0]
        if split == "dev":
            return replace(self.on_dev(name), test=ptc.read_split(self.data, "dev"))
        documents = ptc.read_documents(self.data / "test-articles", ptc.read_labels(self.template, None))
        return Run(self.recipe(name), split, self.train, documents)
