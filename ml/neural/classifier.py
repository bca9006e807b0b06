"""What every kind of recipe trains: a classifier of an article's marked spans."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from ml.progress import Progress
from ml.text.documents import Document, Span
from ml.text.languages import Language


class Marked(NamedTuple):
    """An article with the spans that are to be classified."""

    text: str
    spans: Sequence[Span]
    language: Language

    @classmethod
    def of(cls, document: Document) -> "Marked":
        return cls(document.text, document.spans, document.language)


class Classifier(ABC):
    fingerprint = ""  # of an encoder whose weights it relies on but does not save

    @abstractmethod
    def fit(self, documents: Sequence[Document], progress: Progress) -> None: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def prepare(self, text: str, language: Language) -> None:
        """Do ahead whatever does not depend on the spans."""

    @abstractmethod
    def vectors(self, text: str, spans: Sequence[Span], language: Language) -> Tensor:
        """What it classifies each span by: (spans, width)."""

    def vectors_of(self, articles: Sequence[Marked]) -> list[Tensor]:
        """The `vectors` of several articles, each with at least one span."""
        return [self.vectors(*article) for article in articles]

    @abstractmethod
    def distributions(self, vectors: Tensor) -> Tensor:
        """Probabilities by the flat and by the tree classifiers: (2, spans, techniques)."""
