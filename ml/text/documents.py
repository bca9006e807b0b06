"""Articles and their labels, as the models see them. Offsets are code points, end exclusive."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ml.errors import Refusal
from ml.text.languages import ENGLISH, Language


class Span(NamedTuple):
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    def overlap(self, other: "Span") -> int:
        """How many characters the two share."""
        return max(min(self.end, other.end) - max(self.start, other.start), 0)

    def check(self, text: str) -> None:
        if not 0 <= self.start < self.end <= len(text):
            raise Refusal(f"the span {self.start}–{self.end} does not fit a text of {len(text)} characters")


class Label(NamedTuple):
    start: int
    end: int
    technique: str

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True)
class Document:
    id: str
    text: str
    labels: tuple[Label, ...] = ()
    negatives: tuple[Span, ...] = ()  # passages that a person judged to hold no technique
    unjudged: tuple[Span, ...] = ()  # and those that they could not judge
    language: Language = ENGLISH

    @cached_property
    def hash(self) -> str:
        return text_hash(self.text)

    @cached_property
    def techniques(self) -> dict[Span, list[str]]:
        """The techniques of each labelled span, in the text's order."""
        techniques = defaultdict(list)
        for label in sorted(self.labels):
            techniques[label.span].append(label.technique)
        return dict(techniques)

    @property
    def spans(self) -> list[Span]:
        return list(self.techniques)


def snapshot_line(document: Document, **about: object) -> str:
    return json.dumps(asdict(document) | {"language": document.language.code} | about, ensure_ascii=False) + "\n"


def read_snapshot(path: Path) -> Iterator[tuple[str, Document]]:
    """Each document of a snapshot, with its role there. Its first line may hold its codebook instead."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        for record in (record for record in map(json.loads, lines) if "codebook" not in record):
            labels = tuple(Label(*label) for label in record["labels"])
            negatives, unjudged = (tuple(Span(*span) for span in record[key]) for key in ("negatives", "unjudged"))
            language = Language(record.get("language", ENGLISH.code))  # snapshots of format 1 name none
            yield record["role"], Document(record["id"], record["text"], labels, negatives, unjudged, language)


def count_labels(documents: Iterable[Document]) -> int:
    return sum(len(document.labels) for document in documents)
