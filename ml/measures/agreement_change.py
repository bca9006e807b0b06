"""Agreement under two states of a codebook, on different work, and how much it differs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ml.codebooks.codebook import Codebook, Question
from ml.codebooks.differences import differences
from ml.measures.agreement import SPANS, TECHNIQUES, Agreement, Alpha, Work, compared, coverages_of
from ml.measures.intervals import ENOUGH_SPANS, Values, difference, estimate_of

Articles = Iterable[tuple[int, Mapping[int, Work]]]
Family = tuple[str, ...]  # techniques that one codebook tells apart and the other does not


def changed_parts(before: Codebook, after: Codebook) -> tuple[list[str], set[str]]:
    """The techniques that a change is about, and the questions whose wording or answers it touches."""
    nodes = [one.node for one in differences(before, after)]
    techniques = [id for node in nodes if node in after.known for id in (node, *after.known[node].successors)]
    questions = {id for id in {*before.questions, *after.questions} if _as_asked(before, id) != _as_asked(after, id)}
    return list(dict.fromkeys(techniques)), questions


def _as_asked(codebook: Codebook, id: str) -> object:
    """All that a person reads when they answer a question. None if the codebook lacks it."""
    question = codebook.questions.get(id)
    return question and (question.text, [(one.to, one.text, one.definition, one.examples) for one in question.answers])


def families(before: Codebook, after: Codebook) -> list[Family]:
    """The techniques that merges and splits between two states of a codebook join, directly or through others."""
    links = [{id, *after.heirs(id)} for id in after.known if id in before.techniques or id not in before.known]
    links += [{id, *before.heirs(id)} for id in after.techniques]
    groups: list[set[str]] = []
    for link in links:
        groups = [*(one for one in groups if not one & link), link.union(*(one for one in groups if one & link))]
    in_use = before.techniques.keys() | after.techniques.keys()
    return sorted(tuple(sorted(group)) for group in groups if len(group & in_use) > 1)


class Figure(NamedTuple):
    resampled: Values
    spans: int


class Tally:
    """Agreement on one side of a change, and on some techniques of their own. Each of `joined` counts as one."""

    def __init__(self, codebook: Codebook, techniques: Iterable[str], joined: Iterable[Family] = ()) -> None:
        self.codebook, self.agreement = codebook, Agreement(codebook)
        self._first = {id: family[0] for family in joined for id in family}
        self._own = {id: Alpha() for id in techniques}  # of "this technique or another"
        self._chosen = dict.fromkeys(self._own, 0)

    def add(self, article: int, works: Mapping[int, Work]) -> None:
        if self._first:
            works = {person: self._joined(work) for person, work in works.items()}
        units = compared(self.codebook, works)
        self.agreement.add(article, {} if self._first else coverages_of(works), units)
        for values in (values for subject, values in units if subject == TECHNIQUES):
            for id, alpha in self._own.items():
                alpha.add(article, [str(value == id) for value in values])
                self._chosen[id] += id in values

    def _joined(self, work: Work) -> Work:
        first = self._first.get
        return {
            label._replace(technique=first(label.technique, label.technique)): {
                q: first(a, a) for q, a in given.items()
            }
            for label, given in work.items()
        }

    def figure(self, subject: str) -> Figure:
        """On SPANS, on TECHNIQUES, on a question or on one technique."""
        if subject == SPANS:
            return Figure(self.agreement.overlap.resampled(), self.agreement.overlap.spans.total())
        if subject in self._own:
            count = self._chosen[subject]
            return Figure(self._own[subject].resampled()[: None if count >= ENOUGH_SPANS else 1], count)
        alpha = self.agreement.alphas.get(subject)
        return Figure(alpha.resampled(), alpha.units) if alpha else Figure(np.array([np.nan]), 0)


def _row(name: str, subject: str, tallies: Iterable[Tally], **about: Any) -> dict[str, Any]:
    """One line of the comparison. `verdict` in `about` says why the two sides cannot be compared."""
    before, after = (tally.figure(subject) for tally in tallies)
    gain = None if "verdict" in about else difference(before.resampled, after.resampled)
    if not (gain and gain["interval"]):
        is_uniform = not gain and before.spans and after.spans
        verdict = "uniform" if is_uniform else "few"
    else:
        verdict = "higher" if gain["interval"][0] > 0 else "lower" if gain["interval"][1] < 0 else "chance"
    sides = [{"estimate": estimate_of(side.resampled), "count": side.spans} for side in (before, after)]
    return {"name": name, "subject": subject, "sides": sides, "difference": gain, "verdict": verdict} | about


class Comparison:
    """Agreement `before` a change, and `after` it under the `latest` codebook, which may have further changes.

    Fewer techniques are easier to agree on. So where some were merged or split, the figures as they were labelled get
    no difference, and a further row counts each family of them as one technique on both sides.
    """

    def __init__(self, before: Codebook, after: Codebook, latest: Codebook) -> None:
        self._codebooks, self._families = (before, latest), families(before, latest)
        self._techniques, self._questions = changed_parts(before, after)
        self._touched = [family for family in self._families if set(family) & set(self._techniques)]
        firsts = [family[0] for family in self._touched]
        self._plain = [Tally(book, self._techniques) for book in self._codebooks]
        self._joined = [Tally(book, firsts, self._families) for book in self._codebooks]

    def figures(self, before: Articles, after: Articles) -> dict[str, Any]:
        for articles, plain, joined in zip((before, after), self._plain, self._joined, strict=True):
            for article, works in articles:
                plain.add(article, works)
                if self._families:
                    joined.add(article, works)
        old, new = self._codebooks
        questions = [*new.questions.values(), *(one for id, one in old.questions.items() if id not in new.questions)]
        by_question = [row for question in questions for row in self._question_rows(question)]
        return {
            "articles": [len(tally.agreement.overlap.spans) for tally in self._plain],
            "families": [self._names(family) for family in self._families],
            "overall": [
                _row("Spans", SPANS, self._plain),
                *self._rows("Techniques", TECHNIQUES, is_uneven=bool(self._families)),
            ],
            "changed_techniques": list(self._technique_rows()),
            "changed_questions": [row for row in by_question if row["subject"] in self._questions],
            "other_questions": [row for row in by_question if row["subject"] not in self._questions],
        }

    def _names(self, family: Family) -> list[str]:
        old, new = self._codebooks
        return [new.technique(id).name for id in family if id in old.techniques or id in new.techniques]

    def _rows(self, name: str, subject: str, *, is_uneven: bool) -> list[dict[str, Any]]:
        if not is_uneven:
            return [_row(name, subject, self._plain)]
        return [_row(name, subject, self._plain, verdict="uneven"), _row(name, subject, self._joined, is_joined=True)]

    def _question_rows(self, question: Question) -> list[dict[str, Any]]:
        if why := _one_sided([question.id in book.questions for book in self._codebooks]):
            return [_row(question.text, question.id, self._plain, verdict=why)]
        offered = [{answer.to for answer in book.questions[question.id].answers} for book in self._codebooks]
        is_uneven = any(len(answers.intersection(family)) > 1 for answers in offered for family in self._families)
        return self._rows(question.text, question.id, is_uneven=is_uneven)

    def _technique_rows(self) -> Iterator[dict[str, Any]]:
        for id in self._techniques:
            why = _one_sided([id in book.techniques for book in self._codebooks])
            why = why or ("uneven" if any(id in family for family in self._touched) else "")
            yield _row(self._codebooks[1].technique(id).name, id, self._plain, **({"verdict": why} if why else {}))
        for family in self._touched:
            yield _row(" or ".join(self._names(family)), family[0], self._joined, is_joined=True)


def _one_sided(is_there: list[bool]) -> str:
    """The verdict on a question or a technique that only one of the two codebooks has. Empty if both do."""
    return "" if all(is_there) else "gone" if is_there[0] else "new"
