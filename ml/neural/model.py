"""A model: a classifier of spans, Solomon's stages where its recipe has them, and a span finder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import DOES_NOT_FIT, mapping
from ml.errors import Refusal
from ml.neural import calibration
from ml.neural.classifier import Classifier, Marked
from ml.neural.finder import Finder
from ml.neural.minority import confidences
from ml.proposals import Proposal
from ml.recipes import stages
from ml.recipes.stages import Evidence
from ml.store.manifest import Manifest
from ml.text.documents import Label, Span
from ml.text.languages import ENGLISH, Language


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

    def evidence(self, articles: Sequence[Marked]) -> list[list[Evidence]]:
        """What each part of the model makes of each span. A GPU reads the articles together."""
        for article in articles:
            self.manifest.recipe.require_reading(article.language)
        vectors = iter(self.classifier.vectors_of([article for article in articles if article.spans]))
        return [self._evidence(article, next(vectors)) if article.spans else [] for article in articles]

    def _evidence(self, article: Marked, vectors: Tensor) -> list[Evidence]:
        flat, tree = (
            [dict(zip(self.manifest.codebook.techniques, row, strict=True)) for row in rows]
            for rows in self.classifier.distributions(vectors).tolist()
        )
        text, spans, _ = article
        matches = [stages.recurrence(text, span) if self.manifest.recipe.repetition else 0 for span in spans]
        lengths = [span.length for span in spans]
        return list(map(Evidence, flat, tree, confidences(self.minority, vectors), matches, lengths))

    def uncalibrated(self, articles: Sequence[Marked]) -> list[Tensor]:
        """The probabilities of its own techniques: (spans, techniques) for each article."""
        decided = ([stages.decide(one, self.manifest.recipe) for one in found] for found in self.evidence(articles))
        return [torch.tensor([list(one.values()) for one in found], dtype=torch.double) for found in decided]

    def _own_answers(self, articles: Sequence[Marked]) -> list[list[dict[str, float]]]:
        answers, weights, techniques = [], self.manifest.calibration, self.manifest.codebook.techniques
        for article, found in zip(articles, self.uncalibrated(articles), strict=True):
            rows = calibration.apply(weights, article, found) if weights and article.spans else found
            answers.append([dict(zip(techniques, row, strict=True)) for row in rows.tolist()])
        return answers

    def predict(self, text: str, spans: Sequence[Span], language: Language = ENGLISH) -> list[dict[str, float]]:
        """The probability of every technique, for each of an article's spans."""
        return self.predict_many([Marked(text, spans, language)])[0]

    def predict_many(self, articles: Sequence[Marked]) -> list[list[dict[str, float]]]:
        into = mapping(self.manifest.codebook, self.codebook)
        return [list(map(into.probabilities, answers)) for answers in self._own_answers(articles)]

    def innocent(self, text: str, spans: Sequence[Span], language: Language = ENGLISH) -> list[bool]:
        """For each span, whether to suggest “No technique here”. That takes a finder."""
        return [self.finder is not None and self.finder().is_innocent(text, span, language) for span in spans]

    def propose(self, text: str, language: Language = ENGLISH) -> list[Proposal]:
        """Spans for an unmarked article. Where the model has no finder, the manifest says why."""
        self.manifest.recipe.require_reading(language)
        found = self.finder().find(text, language) if self.finder else []
        (answers,) = self._own_answers([Marked(text, [span for span, _ in found], language)])
        into = mapping(self.manifest.codebook, self.codebook)
        return [Proposal(*one, into.probabilities(p)) for one, p in zip(found, answers, strict=True) if into.keeps(p)]

    def find_labels(self, text: str, language: Language = ENGLISH) -> list[Label]:
        """The proposals that count by default, each with its likeliest technique."""
        return [one.label for one in self.propose(text, language) if one.confidence >= self.manifest.usual_confidence]
