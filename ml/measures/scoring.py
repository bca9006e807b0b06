"""The measures of SemEval 2020 task 11, Tree-F1, and a paired bootstrap."""

import random
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeVar

from ml.codebooks.codebook import Codebook, ranked
from ml.errors import Refusal
from ml.text.documents import Label, Span

Item = TypeVar("Item")
Labels = Mapping[str, Sequence[Label]]  # by article
Pair = tuple[str, str]  # gold and predicted technique
LIKELY = 0.9  # the `chance_of_loss` from which one side is taken to be the worse


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, precision: float, recall: float) -> "Score":
        return cls(precision, recall, 2 * precision * recall / (precision + recall) if precision + recall else 0.0)


def match(codebook: Codebook, gold: Sequence[str], predicted: Sequence[str]) -> list[Pair]:
    """Pair the techniques of one span in the best order: equal ones first, then the nearest in the tree."""
    left, pairs = list(predicted), []
    for technique in sorted(gold, key=lambda technique: technique not in predicted):
        nearest = max(left, key=lambda other: tree_f1(codebook, [(technique, other)]))
        left.remove(nearest)
        pairs.append((technique, nearest))
    return pairs


def match_best(
    codebook: Codebook, gold: Iterable[Sequence[str]], probabilities: Iterable[Mapping[str, float]]
) -> list[Pair]:
    """Pair gold and predicted techniques span by span. A span with k gold techniques gets the model's best k."""
    spans = zip(gold, probabilities, strict=True)
    return [pair for techniques, p in spans for pair in match(codebook, techniques, ranked(p)[: len(techniques)])]


def match_files(codebook: Codebook, gold: Labels, predicted: Labels) -> list[Pair]:
    expected, given = _by_span(gold), _by_span(predicted)
    for article, span in sorted(expected.keys() | given.keys()):
        want, have = len(expected[article, span]), len(given[article, span])
        if want != have:
            raise Refusal(
                f"Task tc needs the same spans on both sides, but {span.start}–{span.end} of article {article} "
                f"is listed {want} times in the gold and {have} times in the predictions."
            )
    return [pair for key, techniques in expected.items() for pair in match(codebook, techniques, given[key])]


def _by_span(labels: Labels) -> dict[tuple[str, Span], list[str]]:
    techniques = defaultdict(list)
    for article, rows in labels.items():
        for label in rows:
            techniques[article, label.span].append(label.technique)
    return techniques


def count_right(pairs: Sequence[Pair]) -> int:
    return sum(gold == predicted for gold, predicted in pairs)


def micro_f1(pairs: Sequence[Pair]) -> float:
    """Every label gets one prediction, so precision, recall and F1 are all the share that is right."""
    return count_right(pairs) / len(pairs) if pairs else 0.0


def per_technique(codebook: Codebook, pairs: Sequence[Pair]) -> dict[str, Score]:
    right = Counter(gold for gold, predicted in pairs if gold == predicted)
    wanted, given = Counter(gold for gold, _ in pairs), Counter(predicted for _, predicted in pairs)
    return {t: Score.of(right[t] / max(given[t], 1), right[t] / max(wanted[t], 1)) for t in codebook.techniques}


def tree_f1(codebook: Codebook, pairs: Sequence[Pair]) -> float:
    """F1 over the nodes on the paths to both techniques, so a near miss counts in part (Chen and Dhingra, app. C)."""
    lineages = [(set(codebook.lineage(gold)), set(codebook.lineage(predicted))) for gold, predicted in pairs]
    return sum(2 * len(a & b) / (len(a) + len(b)) for a, b in lineages) / len(pairs) if pairs else 0.0


def merge(spans: Iterable[Span]) -> list[Span]:
    """Join spans that share a character."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start < merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged


def shared_characters(span: Span, merged: Sequence[Span]) -> int:
    """How many of a span's characters lie in the `merged` spans, which must come from `merge`."""
    count, at = 0, bisect_right(merged, span.start, key=attrgetter("end"))
    while at < len(merged) and merged[at].start < span.end:
        count += span.overlap(merged[at])
        at += 1
    return count


def overlap(gold: Labels, predicted: Labels, *, by_technique: bool) -> Score:
    """SemEval's score for partly overlapping spans: task SI, or with `by_technique` task FLC."""

    def grouped(labels: Labels) -> dict[tuple[str, str], list[Span]]:
        groups = defaultdict(list)
        for article, rows in labels.items():
            for label in rows:
                groups[article, label.technique if by_technique else ""].append(label.span)
        return {key: merge(spans) for key, spans in groups.items()}

    def covered(these: dict[tuple[str, str], list[Span]], by: dict[tuple[str, str], list[Span]]) -> float:
        shares = [shared_characters(s, by.get(key, ())) / s.length for key, spans in these.items() for s in spans]
        return sum(shares) / len(shares) if shares else 0.0

    wanted, given = grouped(gold), grouped(predicted)
    return Score.of(covered(given, wanted), covered(wanted, given)) if wanted or given else Score(1.0, 1.0, 1.0)


def interval(
    articles: Sequence[Item], figure: Callable[[list[Item]], float], rounds: int = 2000
) -> tuple[float, float]:
    """A figure's 95% interval. Whole articles are drawn, because the spans of one article are not independent."""
    draw = random.Random(0)
    values = sorted(figure(draw.choices(articles, k=len(articles))) for _ in range(rounds))
    return values[int(0.025 * rounds)], values[int(0.975 * rounds)]


def bootstrap(articles: Sequence[tuple[int, int]], rounds: int = 2000) -> tuple[float, float]:
    """The interval of a ratio of sums, given each article's (numerator, denominator)."""
    return interval(articles, lambda sample: sum(n for n, _ in sample) / sum(d for _, d in sample), rounds)


def gain_interval(articles: Sequence[tuple[list[Pair], list[Pair]]]) -> tuple[float, float]:
    """The interval of the first side's gain in micro-F1 over the second, from each article's pairs on both."""
    return bootstrap([(count_right(ours) - count_right(theirs), len(ours)) for ours, theirs in articles])


def chance_of_loss(articles: Sequence[tuple[list[Pair], list[Pair]]], rounds: int = 2000) -> float:
    """The share of draws of whole articles in which the first side gets fewer right than the second."""
    gains, draw = [count_right(ours) - count_right(theirs) for ours, theirs in articles], random.Random(0)
    return sum(sum(draw.choices(gains, k=len(gains))) < 0 for _ in range(rounds)) / rounds


def calibration_error(outcomes: Sequence[tuple[float, bool]], bins: int = 10) -> float:
    """The mean gap between confidence and accuracy over bins of equal width, from (confidence, right) pairs."""
    gaps: dict[int, float] = defaultdict(float)
    for confidence, right in outcomes:
        gaps[min(int(confidence * bins), bins - 1)] += confidence - right
    return sum(map(abs, gaps.values())) / len(outcomes)
