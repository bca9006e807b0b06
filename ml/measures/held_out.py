"""Choosing the labels that a new model is scored on, and the model that has not seen each of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import decided
from ml.codebooks.starter import without_examples
from ml.measures import scoring
from ml.measures.scoring import Pair
from ml.progress import Progress
from ml.proposals import Proposal
from ml.store.manifest import Manifest
from ml.text.documents import Document, Label, Span, count_labels
from ml.text.languages import Language

ENOUGH_LABELS = 100  # for a project's own held-out articles to be preferred
ENOUGH_ARTICLES = 5  # a bootstrap over fewer mistakes luck for progress
FOLDS = 5

OWN, REFERENCE, CROSS_VALIDATION = "own", "reference", "cross-validation"
TRAIN = "train"  # with OWN and REFERENCE, a document's role in a snapshot


class Classifier(Protocol):
    @property
    def manifest(self) -> Manifest: ...

    @property
    def codebook(self) -> Codebook:
        """Whose techniques it answers in."""

    def predict(self, text: str, spans: Sequence[Span], language: Language) -> list[dict[str, float]]:
        """The probability of every technique, for each of an article's spans."""

    def propose(self, text: str, language: Language) -> list[Proposal]: ...

    def find_labels(self, text: str, language: Language) -> list[Label]: ...


def choose_method(own_articles: int, own_labels: int, reference_articles: int, *, can_refit: bool) -> str:
    """What to score on: the project's held-out articles, else the reference's, else cross-validation."""
    if own_articles >= ENOUGH_ARTICLES and own_labels >= ENOUGH_LABELS:
        return OWN
    if reference_articles >= ENOUGH_ARTICLES:
        return REFERENCE
    return CROSS_VALIDATION if can_refit else OWN


def scorable(document: Document, *models: Classifier) -> Document:
    """A document without the labels that are one of several techniques, or that these models had as examples."""
    return without_examples(decided(document), *(model.manifest.codebook for model in models))


def pairs_of(model: Classifier, document: Document, scored: Document | None = None) -> list[Pair]:
    """Gold and predicted techniques for all labels, or those that are `scored`. The model reads all spans."""
    scored = scored or document
    found = dict(zip(document.spans, model.predict(document.text, document.spans, document.language), strict=True))
    return scoring.match_best(model.codebook, scored.techniques.values(), map(found.__getitem__, scored.spans))


class HeldOut:
    """A new model with its snapshot's `documents`, by role. `refit` trains its recipe again, where that is cheap."""

    def __init__(
        self,
        model: Classifier,
        documents: Mapping[str, Sequence[Document]],
        refit: Callable[[Sequence[Document]], Classifier] | None,
        progress: Progress,
    ) -> None:
        self.model, self.documents, self.progress, self._refit = model, documents, progress, refit
        self._seen = set(model.manifest.trained_on)
        self._refitted: dict[frozenset[str], Classifier] = {}

    def unseen(self, role: str) -> list[Document]:
        return [document for document in self.documents[role] if document.hash not in self._seen]

    def tests(self, is_wanted: Callable[[Document], bool]) -> tuple[str, list[tuple[Classifier, Document]]]:
        """The method, and the wanted documents that it scores on, each with a model that has not been trained on it."""

        def wanted(documents: Sequence[Document]) -> list[Document]:
            return [document for document in documents if is_wanted(document) and decided(document).labels]

        own, reference = wanted(self.unseen(OWN)), wanted(self.unseen(REFERENCE))
        method = choose_method(len(own), count_labels(own), len(reference), can_refit=self._refit is not None)
        tests = [(self.model, document) for document in (reference if method == REFERENCE else own)]
        if self._refit and method == CROSS_VALIDATION:
            trained_on = wanted(self.documents[TRAIN])
            folds = [fold for n in range(FOLDS) if (fold := trained_on[n::FOLDS])]
            for done, fold in enumerate(folds):
                self.progress("Testing on each part of the labels in turn", done, len(folds))
                if (left_out := frozenset(document.hash for document in fold)) not in self._refitted:
                    self._refitted[left_out] = self._refit([d for d in self.documents[TRAIN] if d.hash not in left_out])
                tests += [(self._refitted[left_out], document) for document in fold]
        return method, tests
