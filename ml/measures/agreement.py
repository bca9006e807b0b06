"""How far people agree: on spans, on techniques, and on each question of the tree."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ml.codebooks.codebook import Codebook
from ml.measures import disputes, scoring
from ml.measures.intervals import ENOUGH_SPANS, ROUNDS, Estimate, Sums, Totals, Values, estimate_of
from ml.text.documents import Label, Span

SPANS, TECHNIQUES = "spans", "techniques"  # with the questions' ids, what people can agree on
# Disagreements more or fewer in each resample. A sample that has met none could otherwise never doubt it.
UNSEEN = np.append(0, np.random.default_rng(0).laplace(size=ROUNDS))

Work = Mapping[Label, Mapping[str, str]]  # one person's labels on an article, each with its answers by question
Unit = dict[int, Label]  # one passage, as each person who marked it labelled it
People = tuple[int, int]
Compared = tuple[str, list[str]]  # a subject, and people's values on it at one passage
Amount = TypeVar("Amount", float, Values)


class Alpha:
    """Krippendorff's alpha for nominal values, any number of coders and missing data."""

    def __init__(self) -> None:
        self._sums = Sums()
        self._values: set[str] = set()
        self.units = self.unanimous = 0

    def add(self, article: int, values: Sequence[str]) -> None:
        """One unit's values, of at least two coders."""
        self.units += 1
        self.unanimous += len(set(values)) == 1
        self._values.update(values)
        for value, count in Counter(values).items():
            self._sums.add(article, ("value", value), count)
            self._sums.add(article, "matches", count * (count - 1) / (len(values) - 1))  # the coincidences' diagonal

    def estimate(self) -> Estimate | None:
        """Alpha with its interval. None if only one value was ever used, since alpha is then undefined."""
        return estimate_of(self.resampled())

    def resampled(self) -> Values:
        def alpha(totals: Totals) -> Values:
            counts = np.array([totals(("value", value)) for value in sorted(self._values)])
            n = counts.sum(0)
            differing = (n - totals("matches") + 2 * UNSEEN[: len(n)]).clip(0)
            return np.asarray(1 - (n - 1) * differing / (n**2 - (counts**2).sum(0)))

        return self._sums.resampled(alpha)[: None if self.units >= ENOUGH_SPANS else 1]


class Coverage(NamedTuple):
    """The parts of two people's span F1: each one's merged spans, and the sum of the shares that the other covers."""

    first_spans: int
    second_spans: int
    first_covered: float
    second_covered: float

    @classmethod
    def of(cls, first: Sequence[Span], second: Sequence[Span]) -> "Coverage":
        def covered(these: Sequence[Span], by: Sequence[Span]) -> float:
            return sum(scoring.shared_characters(span, by) / span.length for span in these)

        return cls(len(first), len(second), covered(first, second), covered(second, first))


def _weighted_f1(first_spans: Amount, second_spans: Amount, first_covered: Amount, second_covered: Amount) -> Amount:
    """A pair's F1 times its spans, from the fields of a Coverage. It is 0 where nothing is covered."""
    divisor = first_covered * second_spans + second_covered * first_spans
    f1: Amount = 2 * first_covered * second_covered / (divisor + (divisor == 0))
    return f1 * (first_spans + second_spans)


class Overlap:
    """Task SI's F1 between two people. Over several pairs it is their mean, weighted by their spans."""

    def __init__(self) -> None:
        self._pairs: defaultdict[People, list[tuple[int, Coverage]]] = defaultdict(list)  # with the article
        self.spans: Counter[int] = Counter()  # by article

    def add(self, article: int, people: People, coverage: Coverage) -> None:
        self.spans[article] += coverage.first_spans + coverage.second_spans
        if coverage.first_spans or coverage.second_spans:
            self._pairs[people].append((article, coverage))

    def estimate(self) -> Estimate | None:
        return estimate_of(self.resampled())

    def resampled(self) -> Values:
        sums, recurring = Sums(), []
        for article, count in self.spans.items():
            sums.add(article, "spans", count)
        for people, shared in self._pairs.items():
            if len(shared) == 1:  # then its F1 is the same in every draw. Most pairs of a crowd are like this
                sums.add(shared[0][0], "weighted", _weighted_f1(*map(float, shared[0][1])))
                continue
            recurring.append(people)
            for article, coverage in shared:
                for field, amount in zip(Coverage._fields, coverage, strict=True):
                    sums.add(article, (people, field), amount)

        def f1(totals: Totals) -> Values:
            scores = (_weighted_f1(*(totals((people, field)) for field in Coverage._fields)) for people in recurring)
            return sum(scores, totals("weighted")) / totals("spans")

        return sums.resampled(f1)[: None if self.spans.total() >= ENOUGH_SPANS else 1]


def passages(codebook: Codebook, works: Mapping[int, Work]) -> list[Unit]:
    """Every passage that someone labelled."""
    groups = disputes.line_up(codebook, *works.values())
    return [{person: label for person, label in zip(works, group, strict=True) if label} for group in groups]


def shared_passages(codebook: Codebook, works: Mapping[int, Work]) -> Iterator[Unit]:
    """Passages that several people marked. Spans that line up only by their technique would inflate alpha, and go."""
    for passage in passages(codebook, works):
        core: Unit = {}
        for label in dict.fromkeys(passage.values()):
            near = {person: other for person, other in passage.items() if disputes.same_passage(label, other)}
            if len(core := max(core, near, key=len)) == len(passage):
                break
        if len(core) > 1:
            yield core


@lru_cache(maxsize=4096)
def standing_answers(codebook: Codebook, technique: str) -> Mapping[tuple[str, str], str]:
    """A label's stored answers that mean the same in this codebook: each (question, answer), and its id here.

    They are those on the path to the label's technique. An answer that named a merged technique follows the merge.
    A split or retired technique has no answer of its own, and keeps those that may still lead to what it becomes.
    """
    paths = [set(codebook.path(heir)) for heir in codebook.heirs(technique)]
    on_path = (
        set.intersection(*paths) if paths else {a for a in codebook.answers.values() if a.to not in codebook.known}
    )
    found = {(answer.question, answer.to): answer.to for answer in on_path}
    if own := codebook.answers.get(technique):
        found |= {(own.question, id): technique for id in codebook.known if codebook.merged(id) == technique}
    return found


def values_on(codebook: Codebook, subject: str, unit: Unit, works: Mapping[int, Work]) -> dict[int, str]:
    """Each person's technique, or their answer to a question. Empty unless there are two to compare.

    A label of a split technique is left out beside a label of one of its parts: the two may or may not agree.
    """
    if subject == TECHNIQUES:
        chosen = {label.technique for label in unit.values()}
        unclear = {id for id in chosen if id not in codebook.techniques and chosen.intersection(codebook.heirs(id))}
        given = {person: label.technique for person, label in unit.items() if label.technique not in unclear}
    else:
        given = {person: answer for person, label in unit.items() if (answer := works[person][label].get(subject))}
    return given if len(given) > 1 else {}


def coverages_of(works: Mapping[int, Work]) -> dict[People, Coverage]:
    spans = {person: scoring.merge(label.span for label in work) for person, work in works.items()}
    return {(a, b): Coverage.of(spans[a], spans[b]) for a, b in combinations(sorted(works), 2)}


def compared(codebook: Codebook, works: Mapping[int, Work]) -> list[Compared]:
    units = (
        (subject, values_on(codebook, subject, unit, works))
        for unit in shared_passages(codebook, works)
        for subject in (TECHNIQUES, *codebook.questions)
    )
    return [(subject, list(values.values())) for subject, values in units if values]


class Agreement:
    """The agreement figures of one pair of people, or of everybody."""

    def __init__(self, codebook: Codebook) -> None:
        self.overlap = Overlap()
        self.alphas = {subject: Alpha() for subject in (TECHNIQUES, *codebook.questions)}

    def add(self, article: int, coverages: Mapping[People, Coverage], units: Iterable[Compared]) -> None:
        for people, coverage in coverages.items():
            self.overlap.add(article, people, coverage)
        for subject, values in units:
            self.alphas[subject].add(article, values)

    def figures(self) -> dict[str, Any]:
        alphas = {
            subject: {"estimate": alpha.estimate(), "count": alpha.units, "unanimous": alpha.unanimous}
            for subject, alpha in self.alphas.items()
        }
        return {
            "articles": len(self.overlap.spans),
            SPANS: {"estimate": self.overlap.estimate(), "count": self.overlap.spans.total()},
            TECHNIQUES: alphas.pop(TECHNIQUES),
            "questions": alphas,
        }


def measure(
    codebook: Codebook, articles: Iterable[tuple[int, Mapping[int, Work]]], listed: Container[People] | None = None
) -> tuple[Agreement, dict[People, Agreement]]:
    """Agreement overall and by pair, from each article's works by person.

    `listed` limits the pairs that get figures.
    """
    overall = Agreement(codebook)
    pairs: defaultdict[People, Agreement] = defaultdict(lambda: Agreement(codebook))
    for article, works in articles:
        overall.add(article, coverages := coverages_of(works), units := compared(codebook, works))
        for people, coverage in coverages.items():
            if listed is None or people in listed:
                theirs = units if len(works) == 2 else compared(codebook, {person: works[person] for person in people})
                pairs[people].add(article, {people: coverage}, theirs)
    return overall, pairs
