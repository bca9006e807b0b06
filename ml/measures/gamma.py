"""Gamma (Mathet, Widlöcher and Métivier, 2015): agreement on spans and their techniques at once, beyond chance.

Two people's labels are lined up in the cheapest way. A pair costs the squared distance of its edges over its lengths,
plus 1 if the techniques differ, and a label without a partner costs 1. Gamma is 1 less that disorder over the disorder
of labels that are shifted at random. Both are summed over articles, and over the pairs of people on each.
"""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from ml.text.documents import Label

APART = 2  # the cost of leaving both labels of a pair without a partner
SHIFTS = 10  # for each pair of people
MOST_PAIRS = 10  # on one article; from more, so many are drawn


def cost(one: Label, other: Label) -> float:
    distance = (abs(one.start - other.start) + abs(one.end - other.end)) / (one.span.length + other.span.length)
    return distance**2 + (one.technique != other.technique)


def _near(first: Sequence[Label], second: Sequence[Label]) -> Iterator[tuple[int, int]]:
    """The pairs that can cost less than APART: those that overlap once each is stretched by its root."""
    reaches = sorted(
        ((label.start + label.end) / 2 + sign * label.span.length * math.sqrt(APART) / 2, sign, side, index)
        for side, labels in enumerate((first, second))
        for index, label in enumerate(labels)
        for sign in (-1, 1)
    )
    open: tuple[set[int], set[int]] = set(), set()
    for _, sign, side, index in reaches:
        if sign > 0:
            open[side].remove(index)
        else:
            open[side].add(index)
            yield from ((other, index) if side else (index, other) for other in open[1 - side])


def disorder(first: Sequence[Label], second: Sequence[Label]) -> float:
    """The cost of the cheapest way to line two people's labels up."""
    pairs = {pair: found for pair in _near(first, second) if (found := cost(first[pair[0]], second[pair[1]])) < APART}
    if not pairs:
        return len(first) + len(second)
    pairs |= {(index, len(second) + index): APART for index in range(len(first))}  # each may stay alone
    rows, columns = np.array(list(pairs), dtype=np.int32).T
    graph = csr_array((1 + np.array(list(pairs.values())), (rows, columns)))  # a cost of 0 would be no edge
    matched = zip(*min_weight_full_bipartite_matching(graph), strict=True)
    return len(first) + len(second) - sum(APART - pairs[pair] for pair in matched)


def _shifted(labels: Sequence[Label], length: int, by: int) -> list[Label]:
    starts = ((label.start + by) % length for label in labels)
    return [Label(start, start + one.span.length, one.technique) for start, one in zip(starts, labels, strict=True)]


def gamma(articles: Iterable[tuple[int, Sequence[Sequence[Label]]]]) -> float | None:
    """From each article's length and each person's labels on it. None if there is no label to agree on."""
    observed = expected = 0.0
    draw = random.Random(0)
    for length, works in articles:
        pairs = list(combinations(works, 2))
        for first, second in (pairs := draw.sample(pairs, min(len(pairs), MOST_PAIRS))):
            shifts = (int(length * (n + draw.random()) / SHIFTS) for n in range(SHIFTS))
            observed += disorder(first, second) / len(pairs)
            expected += sum(disorder(first, _shifted(second, length, by)) for by in shifts) / SHIFTS / len(pairs)
    return 1 - observed / expected if expected else None
