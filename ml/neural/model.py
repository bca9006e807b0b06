"""A model: a classifier of spans, Solomon's stages where its recipe has them, and a span finder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from safetensors.torch import save_file
from torch import Tensor

from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import DOES_NOT_FIT, mapping
from ml.errors import Refusal
from ml.neural.finder import Finder
from ml.neural.minority import confidences
from ml.progress import Progress
from ml.proposals import Proposal
from ml.recipes import stages
from ml.recipes.stages import Evidence
from ml.store.manifest import Manifest
from ml.text.documents import Document, Span
from ml.text.languages import ENGLISH, Language


class Classifier(Protocol):
    fingerprint: str  # of an encoder whose weights it relies on but does not save

    def fit(self, documents: Sequence[Document], progress: Progress) -> None: ...

    def save(self, folder: Path) -> None: ...

    def prepare(self, text: str, language: Language) -> None:
        """Do ahead whatever does not depend on the spans."""

    def vectors(self, text: str, spans: Sequence[Span], language: Language) -> Tensor:
        """What it classifies each span by: (spans, width)."""

    def distributions(self, vectors: Tensor) -> Tensor:
        """Probabilities by the flat and by the tree classifiers: (2, spans, techniques)."""


@dataclass
class Model:
    """It refuses a text in a language that it cannot read. `manifest.reads` tells beforehand."""

    classifier: Classifier
    manifest: Manifest
    minority: dict[str, Tensor] = field(default_factory=dict)
    finder: Callable[[], Finder] | None = None  # loaded when first asked for, as it may need a second encoder
    serves: Codebook | None = None  # whose techniques it answers in, if not those that it was trained for

    def serving(self, codebook: Codebook) -> "Model":
        """The same model, answering in another codebook's techniques."""
        if not mapping(self.manifest.codebook, codebook).fits:
            raise Refusal(DOES_NOT_FIT)
        return replace(self, serves=codebook)

    @property
    def codebook(self) -> Codebook:
        return self.serves or self.manifest.codebook

    def save(self, folder: Path) -> None:
        self.classifier.save(folder)
        if self.manifest.recipe.minority:
            save_file(self.minority, folder / "minority.safetensors")
        if self.finder:
            self.finder().save(folder / "finder")
        self.manifest.write(folder)

    def prepare(self, text: str, language: Language = ENGLISH) -> None:
        self.manifest.recipe.require_reading(language)
        self.classifier.prepare(text, language)

    def evidence(self, text: str, spans: Sequence[Span], language: Language = ENGLISH) -> list[Evidence]:
        """What each part of the model makes of each span."""
        self.manifest.recipe.require_reading(language)
        if not spans:
            return []
        vectors = self.classifier.vectors(text, spans, language)
        flat, tree = (
            [dict(zip(self.manifest.codebook.techniques, row, strict=True)) for row in rows]
            for rows in self.classifier.distributions(vectors).tolist()
        )
        matches = [stages.recurrence(text, span) if self.manifest.recipe.repetition else 0 for span in spans]
        lengths = [span.length for span in spans]
        return list(map(Evidence, flat, tree, confidences(self.minority, vectors), matches, lengths))

    def _own_answers(self, text: str, spans: Sequence[Span], language: Language) -> list[dict[str, float]]:
        return [stages.decide(evidence, self.manifest.recipe) for evidence in self.evidence(text, spans, language)]

    def predict(self, text: str, spans: Sequence[Span], language: Language = ENGLISH) -> list[dict[str, float]]:
        """The probability of every technique, for each of an article's spans."""
        into = mapping(self.manifest.codebook, self.codebook)
        return list(map(into.probabilities, self._own_answers(text, spans, language)))

    def propose(self, text: str, language: Language = ENGLISH) -> list[Proposal]:
        """Spans for an unmarked article. Where the model has no finder, the manifest says why."""
        self.manifest.recipe.require_reading(language)
        found = self.finder().find(text, language) if self.finder else []
        answers, into = (
            self._own_answers(text, [span for span, _ in found], language),
            mapping(self.manifest.codebook, self.codebook),
        )
        return [Proposal(*one, into.probabilities(p)) for one, p in zip(found, answers, strict=True) if into.keeps(p)]
