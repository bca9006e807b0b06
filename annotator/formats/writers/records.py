"""What writers take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypedDict

IMPORTED = "import"  # in place of a person's name


class Shown(TypedDict):
    """The model's first choice when a label was made."""

    model: str
    technique: str
    probability: float
    outcome: str


class Behind(TypedDict):
    """A person's label that a reviewer had before them when they made a gold one."""

    annotator: str
    start: int
    end: int
    technique: str


class OutgoingSpan(TypedDict):
    """Without its text: spans can overlap, so that their texts together are far longer than the article."""

    start: int
    end: int
    technique: str
    annotator: str
    gold: bool
    comment: str
    unsure: bool
    proposed: bool  # the model found the span
    answers: Sequence[Mapping[str, str]]
    suggestion: Shown | None
    sources: Sequence[Behind]


class OutgoingSource(TypedDict):
    name: str
    id: str
    metadata: Mapping[str, object]


class Work(NamedTuple):
    """One person's labels on an article, or its gold. With no spans it says that there is no propaganda."""

    annotator: str  # empty for the gold
    spans: list[OutgoingSpan]

    @property
    def is_gold(self) -> bool:
        return not self.annotator


@dataclass(frozen=True)
class Outgoing:
    id: str
    title: str
    text: str
    status: str
    split: str
    sources: Sequence[OutgoingSource]
    work: Sequence[Work]  # empty where the article is unlabelled
    language: str = ""  # ISO 639-1; empty if unknown

    def quote(self, span: OutgoingSpan) -> str:
        return self.text[span["start"] : span["end"]]

    @property
    def metadata(self) -> dict[str, object]:
        """Where its sources differ, the first has its way."""
        return {key: value for source in reversed(self.sources) for key, value in source["metadata"].items()}


class Selection(Protocol):
    @property
    def is_settled(self) -> bool:
        """Whether each article has at most the one piece of work that settles it."""

    def articles(self) -> Iterator[Outgoing]: ...

    def specimens(self) -> Iterator[Outgoing]:
        """A few of the articles, which between them have a value of each type in each field."""

    def metadata_keys(self) -> list[str]:
        """The commonest first."""

    def about(self) -> list[str]:
        """Sentences on what it holds and what it leaves out."""
