"""What readers yield and writers take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ml.documents import Label


@dataclass(frozen=True)
class Incoming:
    name: str  # of the file
    text: str
    external_id: str = ""
    split: str = ""
    labels: Sequence[Label] | None = None  # None: unlabelled. Empty: holds no propaganda
    metadata: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Problem:
    name: str
    cause: str
    refused: bool = True  # else skipped, as something that was never meant to be an article


@dataclass(frozen=True)
class Outgoing:
    id: str
    title: str
    text: str
    status: str
    split: str
    sources: Sequence[Mapping[str, Any]]
    spans: Sequence[Mapping[str, Any]] | None  # None until the article is settled
