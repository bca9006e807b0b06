"""Line up several people's labels on one text, and say how they differ."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from itertools import pairwise

from ml.codebooks.codebook import Codebook, Question
from ml.measures.scoring import tree_f1
from ml.text.documents import Label, Span

SAME_PASSAGE = 0.5  # the least `closeness` at which two spans are one passage, whatever their techniques
DEEPEST_PILE = 50  # of different labels on one character. In a deeper one, only those with near edges are compared

Group = tuple[Label | None, ...]  # what each version has at one place


class Kind(StrEnum):
    AGREED = "agreed"
    MISSED = "missed"
    EDGES = "edges"
    TECHNIQUE = "technique"


def closeness(a: Label | Span, b: Label | Span) -> float:
    """Dice's coefficient of two spans' characters."""
    shared = max(min(a.end, b.end) - max(a.start, b.start), 0)
    return 2 * shared / (a.end - a.start + b.end - b.start)


def same_passage(a: Label | Span, b: Label | Span) -> bool:
    """Whether two spans mark one passage, though their edges may differ. Reviews, agreement and repeats all ask here.

    It is blind to technique, so agreement on techniques can be measured over the pairs that pass.
    """
    return closeness(a, b) >= SAME_PASSAGE


def _belong_together(a: Label, b: Label) -> bool:
    """Whether two labels are about one finding: they are the same passage, or overlap and have one technique."""
    return (a.technique == b.technique and a.start < b.end and b.start < a.end) or same_passage(a, b)


def _overlapping(edges: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Pairs of indexes of overlapping spans, the lower first. Each is paired with at most DEEPEST_PILE before it."""
    pile: list[int] = []
    for index in sorted(range(len(edges)), key=edges.__getitem__):
        start = edges[index][0]
        pile = [other for other in pile[-DEEPEST_PILE:] if edges[other][1] > start]
        yield from ((other, index) if other < index else (index, other) for other in pile)
        pile.append(index)


def _matches(codebook: Codebook, labels: Sequence[Label], holders: Sequence[set[int]]) -> list[tuple[Label, Label]]:
    """The pairs of labels from different versions that belong together, the best match first."""
    by_start = _overlapping([(label.start, label.end) for label in labels])
    by_end = _overlapping([(-label.end, -label.start) for label in labels])
    pairs = {(i, j) for sweep in (by_start, by_end) for i, j in sweep if holders[i].isdisjoint(holders[j])}
    ranked, kinship = [], cache(lambda *techniques: tree_f1(codebook, [techniques]))
    for i, j in pairs:
        a, b = labels[i], labels[j]
        if _belong_together(a, b):
            near, is_alike = closeness(a, b), a.technique == b.technique
            ranked.append((near < SAME_PASSAGE, not is_alike, -near, -kinship(a.technique, b.technique), i, j))
    return [(labels[rank[-2]], labels[rank[-1]]) for rank in sorted(ranked)]


@dataclass(eq=False)
class _Place:
    """A group while it is being put together."""

    labels: list[Label]
    by_version: dict[int, Label]

    def fits(self, other: "_Place") -> bool:
        is_free = self.by_version.keys().isdisjoint(other.by_version.keys())
        return is_free and all(_belong_together(a, b) for a in self.labels for b in other.labels)


def line_up(codebook: Codebook, *versions: Iterable[Label]) -> list[Group]:
    """Put each label in one group, in the text's order. A group has a label or None for each version.

    Equal labels are joined first, and then the best matches. All labels of a group belong together pair by pair.
    """
    holders = defaultdict(set)
    for version, labels in enumerate(versions):
        for label in labels:
            holders[label].add(version)
    places = {label: _Place([label], dict.fromkeys(holders[label], label)) for label in sorted(holders)}
    disputed = [label for label in places if len(holders[label]) < len(versions)]
    for one, other in _matches(codebook, disputed, [holders[label] for label in disputed]):
        left, right = places[one], places[other]
        if left.fits(right):
            left.labels += right.labels
            left.by_version |= right.by_version
            places |= dict.fromkeys(right.labels, left)
    return [tuple(map(place.by_version.get, range(len(versions)))) for place in dict.fromkeys(places.values())]


def kind_of(group: Group) -> Kind:
    """How the labels of a group differ. A different technique outranks a missed span, and that different edges."""
    labels = [label for label in group if label]
    if len({label.technique for label in labels}) > 1:
        return Kind.TECHNIQUE
    if len(labels) < len(group):
        return Kind.MISSED
    return Kind.EDGES if len(set(labels)) > 1 else Kind.AGREED


def fork(codebook: Codebook, *techniques: str) -> Question | None:
    """The first question that the paths to these techniques answer differently. None if the techniques are equal."""
    for steps in zip(*(pairwise(codebook.lineage(technique)) for technique in techniques), strict=False):
        if len(set(steps)) > 1:
            return codebook.questions[steps[0][0]]
    return None
