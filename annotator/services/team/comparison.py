"""Several people's labels on one article, lined up passage by passage. A "version" here is one assignment."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mode

from annotator.models import Annotation, Assignment
from ml.codebooks.codebook import EXITS, Codebook, Question
from ml.measures import disputes
from ml.text.documents import Label, Span

LEAVE_OUT, ALL, WIDEST, NARROWEST = "leave-out", "all", "widest", "narrowest"


@dataclass(frozen=True)
class Point:
    """One passage that somebody labelled, with each version's label there or None. It is agreed or a dispute."""

    codebook: Codebook
    versions: Sequence[Assignment]
    rows: Sequence[Annotation | None]

    @cached_property
    def group(self) -> disputes.Group:
        return tuple(row.label if row else None for row in self.rows)

    @cached_property
    def labels(self) -> list[Label]:
        return [label for label in self.group if label]

    @cached_property
    def key(self) -> str:
        """An id that stays the same for as long as the same people have the same labels here, merged or not."""
        said = [
            (work.pk, (*row.span, row.chosen[0])) for work, row in zip(self.versions, self.rows, strict=True) if row
        ]
        return hashlib.sha256(repr(said).encode()).hexdigest()[:16]

    @cached_property
    def kind(self) -> disputes.Kind:
        return disputes.kind_of(self.group)

    @property
    def fork(self) -> Question | None:
        return disputes.fork(self.codebook, *(label.technique for label in self.labels))

    @cached_property
    def span(self) -> Span:
        return Span(min(label.start for label in self.labels), max(label.end for label in self.labels))

    def choice_of(self, label: Label | None) -> str:
        """The name of the ruling that adopts this label, or for None leaves the passage out."""
        return f"as-{self.versions[self.group.index(label)].pk}" if label else LEAVE_OUT

    @cached_property
    def choices(self) -> dict[str, list[Label]]:
        """What each possible ruling puts into the gold. An exit stands in the place of a technique."""
        found = {self.choice_of(label): [label] for label in self.labels}
        if self.kind == disputes.Kind.TECHNIQUE:
            found[ALL] = list({label.technique: label for label in reversed(self.labels)}.values())
        else:
            shared = max(label.start for label in self.labels), min(label.end for label in self.labels)
            for name, edges in ((WIDEST, self.span), (NARROWEST, shared)):
                if (label := Label(*edges, self.labels[0].technique)) not in self.labels:
                    found[name] = [label]
        usual = mode(label.span for label in self.labels)
        others = {
            other: [Label(*usual, other)] for other in (*self.codebook.techniques, Annotation.Kind.UNJUDGEABLE.value)
        }
        return found | others | {LEAVE_OUT: []}


class Comparison:
    def __init__(
        self, codebook: Codebook, versions: Sequence[Assignment], rows: Iterable[Annotation] | None = None
    ) -> None:
        """A caller that has the versions' live annotations passes them as `rows`, which saves a query."""
        self.codebook, self.versions = codebook, versions
        self.labelled: dict[int, dict[Label, Annotation]] = defaultdict(dict)
        self.exits: list[Annotation] = []
        for row in Annotation.objects.live().filter(assignment__in=versions) if rows is None else rows:
            if row.kind == Annotation.Kind.LABEL:
                self.labelled[row.assignment_id][row.label] = row
            elif row.kind in EXITS and not row.is_rejection:
                self.exits.append(row)
        by_version = [self.labelled[work.pk] for work in versions]
        self.points = [
            Point(codebook, versions, [label and own[label] for own, label in zip(by_version, group, strict=True)])
            for group in disputes.line_up(codebook, *by_version)
        ]

    def exit_at(self, point: Point, work: Assignment) -> Annotation | None:
        """The exit that a version has at a point, which shows that its author considered the passage."""
        own = (row for row in self.exits if row.assignment_id == work.pk)
        return next((row for row in own if any(disputes.same_passage(row.label, one) for one in point.labels)), None)
