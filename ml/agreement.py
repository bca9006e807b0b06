"""How far people agree: on spans, on techniques, and on each question of the tree."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ml import disputes, measures
from ml.documents import Label
from ml.intervals import Estimate, Sums, Totals, Values
from ml.taxonomy import TAXONOMY

SPANS, TECHNIQUES = "spans", "techniques"  # with the questions' ids, what people can agree on
SUBJECTS = (TECHNIQUES, *TAXONOMY.questions)  # of an alpha

Work = Mapping[Label, Mapping[str, str]]  # one person's labels on an article, each with its answers by question
Unit = dict[int, Label]  # one passage, as each person who marked it labelled it
People = tuple[int, int]
Compared = tuple[str, list[str]]  # a subject, and people's values on it at one passage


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
        """None where only one value was ever used: then chance explains all."""

        def alpha(totals: Totals) -> Values:
            counts = np.array([totals(("value", value)) for value in sorted(self._values)])
            n = counts.sum(0)
            return np.asarray(1 - (n - 1) * (n - totals("matches")) / (n**2 - (counts**2).sum(0)))

        return self._sums.estimate(alpha)


class Overlap:
    """Task SI's F1 between two people. Over several pairs it is their mean, weighted by their spans."""

    def __init__(self) -> None:
        self.sums = Sums()
        self._pairs: set[People] = set()
        self.spans = 0

    def add(self, article: int, people: People, works: Mapping[int, Work]) -> None:
        self._pairs.add(people)
        sides = [list(works[person]) for person in people]
        score = measures.overlap({"": sides[0]}, {"": sides[1]}, by_technique=False)
        for person, labels, share in zip(people, sides, (score.recall, score.precision), strict=True):
            count = len(measures.merge(label.span for label in labels))
            self.sums.add(article, (people, person, "spans"), count)
            self.sums.add(article, (people, person, "covered"), count * share)
            self.spans += count

    def estimate(self) -> Estimate | None:
        def f1(totals: Totals) -> Values:
            scores, weights = [], []
            for people in sorted(self._pairs):
                spans, covered = (
                    np.array([totals((people, p, name)) for p in people]) for name in ("spans", "covered")
                )
                shares = covered / spans
                scores.append(np.nan_to_num(2 * shares.prod(0) / shares.sum(0)))
                weights.append(spans.sum(0))
            return np.asarray((np.array(scores) * weights).sum(0) / np.sum(weights, 0))

        return self.sums.estimate(f1)


def passages(works: Mapping[int, Work]) -> list[Unit]:
    """Every place that someone labelled."""
    groups = disputes.line_up(*works.values())
    return [{person: label for person, label in zip(works, group, strict=True) if label} for group in groups]


def shared_passages(works: Mapping[int, Work]) -> Iterator[Unit]:
    """Passages that several people marked. Spans that are joined only by their equal technique would flatter alpha."""
    for passage in passages(works):
        cores = (
            {person: other for person, other in passage.items() if disputes.same_passage(label, other)}
            for label in passage.values()
        )
        if len(core := max(cores, key=len)) > 1:
            yield core


def values_on(subject: str, unit: Unit, works: Mapping[int, Work]) -> dict[int, str]:
    """Each person's technique, or their answer to a question. Empty unless there are two to compare."""
    if subject == TECHNIQUES:
        return {person: label.technique for person, label in unit.items()}
    answers = {person: works[person][label].get(subject) for person, label in unit.items()}
    given = {person: answer for person, answer in answers.items() if answer}
    return given if len(given) > 1 else {}


def _compared(works: Mapping[int, Work]) -> list[Compared]:
    units = ((subject, values_on(subject, unit, works)) for unit in shared_passages(works) for subject in SUBJECTS)
    return [(subject, list(values.values())) for subject, values in units if values]


class Agreement:
    """Of one pair, or of everybody."""

    def __init__(self) -> None:
        self.overlap = Overlap()
        self.alphas = {subject: Alpha() for subject in SUBJECTS}

    def add(self, article: int, works: Mapping[int, Work], units: Iterable[Compared]) -> None:
        for people in combinations(sorted(works), 2):
            self.overlap.add(article, people, works)
        for subject, values in units:
            self.alphas[subject].add(article, values)

    def figures(self) -> dict[str, Any]:
        alphas = {
            subject: {"estimate": alpha.estimate(), "count": alpha.units, "unanimous": alpha.unanimous}
            for subject, alpha in self.alphas.items()
        }
        return {
            "articles": self.overlap.sums.articles,
            SPANS: {"estimate": self.overlap.estimate(), "count": self.overlap.spans},
            TECHNIQUES: alphas.pop(TECHNIQUES),
            "questions": alphas,
        }


def measure(articles: Iterable[tuple[int, Mapping[int, Work]]]) -> tuple[Agreement, dict[People, Agreement]]:
    """Overall and by pair, from the works on each article by person."""
    overall = Agreement()
    pairs: defaultdict[People, Agreement] = defaultdict(Agreement)
    for article, works in articles:
        overall.add(article, works, units := _compared(works))
        for people in combinations(sorted(works), 2):
            theirs = {person: works[person] for person in people}
            pairs[people].add(article, theirs, units if len(works) == 2 else _compared(theirs))
    return overall, pairs
