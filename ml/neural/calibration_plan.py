"""Where the labels come from that a classifier is calibrated on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch

from ml.neural import calibration
from ml.neural.classifier import Marked
from ml.neural.heads import targets_of
from ml.neural.model import Model
from ml.progress import Progress
from ml.recipes import Recipe
from ml.text.documents import Document, count_labels

ENOUGH_LABELS, MOST_LABELS = 400, 2000
LEAST_LABELS = 150  # to train on. With fewer, none can be spared, and the recipe's usual weight stands
SHARE_SET_ASIDE = 0.15  # at most
FOLDS = 4

Refit = Callable[[Sequence[Document]], Model]


@dataclass(frozen=True)
class Plan:
    training: Sequence[Document]
    unseen: Sequence[Document] = ()  # if there are none, a frozen recipe is fitted again without some of its own

    @classmethod
    def of(cls, recipe: Recipe, documents: Sequence[Document], unseen: Sequence[Document]) -> "Plan":
        """A second pass changes rankings, so it is never fitted to the `unseen` ones, which scores come from."""
        labels = count_labels(documents)
        if count_labels(unseen) >= ENOUGH_LABELS and not recipe.second_pass:
            return cls(documents, unseen)
        if recipe.kind == "frozen" or labels < LEAST_LABELS:
            return cls(documents)
        return cls(*calibration.set_aside(documents, min(ENOUGH_LABELS, SHARE_SET_ASIDE * labels)))

    def _tests(self, model: Model, refit: Refit) -> Iterator[tuple[Model, Sequence[Document]]]:
        if self.unseen:
            yield model, calibration.first_with(self.unseen, MOST_LABELS)
        elif model.manifest.recipe.kind == "frozen" and count_labels(self.training) >= LEAST_LABELS:
            labelled, found = [document for document in self.training if document.labels], 0
            for n in range(min(FOLDS, len(labelled)) if labelled[1:] else 0):
                if found < ENOUGH_LABELS:
                    found += count_labels(labelled[n::FOLDS])
                    rest = [document for at, document in enumerate(labelled) if at % FOLDS != n]
                    yield refit(rest), calibration.first_with(labelled[n::FOLDS], MOST_LABELS)

    def weights(self, model: Model, refit: Refit, progress: Progress) -> list[float]:
        recipe, found, techniques = model.manifest.recipe, [], []
        progress("Adjusting how sure it is")
        for one, documents in self._tests(model, refit):
            articles = [Marked.of(document) for document in documents]
            for article, probabilities in zip(articles, one.uncalibrated(articles), strict=True):
                found.append(calibration.terms(article, probabilities, second_pass=recipe.second_pass))
            techniques += [of_span for document in documents for of_span in document.techniques.values()]
            progress("Adjusting how sure it is")
        if not found:
            return [recipe.usual_sharpness]
        targets = targets_of(techniques, replace(recipe, several="all"), model.manifest.codebook)
        return calibration.fit(torch.cat(found), targets, recipe.usual_sharpness)
