"""The quick ways to line labels up, to measure agreement and to find cues, each against a plain slow one."""

import math
import random
from itertools import combinations

import numpy as np
import pytest
from rapidfuzz import fuzz

from ml.codebooks.files import built_in
from ml.measures import agreement, disputes, scoring
from ml.measures.intervals import Sums
from ml.text import cues
from ml.text.documents import Label, Span
from ml.text.languages import ENGLISH

TECHNIQUES = ["Loaded_Language", "Doubt", "Flag-Waving", "Slogans"]


def some_labels(draw, most):
    starts = (draw.randrange(0, 90, 3) for _ in range(draw.randrange(most + 1)))
    return {Label(start, start + draw.choice([3, 6, 6, 9, 30]), draw.choice(TECHNIQUES)) for start in starts}


def some_versions(draw, count):
    common = sorted(some_labels(draw, 6))
    return [some_labels(draw, 8) | {label for label in common if draw.random() < 0.6} for _ in range(count)]


def slow_line_up(versions):
    def belong(a, b):
        return disputes.closeness(a, b) >= 0.5 or (a.technique == b.technique and disputes.closeness(a, b) > 0)

    def strength(link):
        (a, _), (b, _) = link
        near = disputes.closeness(a, b)
        return near >= 0.5, a.technique == b.technique, near, scoring.tree_f1(built_in(), [(a.technique, b.technique)])

    members = sorted((label, version) for version, labels in enumerate(versions) for label in labels)
    groups = {member: {member} for member in members}
    links = [(one, other) for one, other in combinations(members, 2) if belong(one[0], other[0])]
    for one, other in sorted(links, key=strength, reverse=True):
        joined = groups[one] | groups[other]
        if all(a[1] != b[1] and belong(a[0], b[0]) for a, b in combinations(joined, 2)):
            groups |= dict.fromkeys(joined, joined)
    said = ({version: label for label, version in groups[member]} for member in members)
    return list(dict.fromkeys(tuple(map(one.get, range(len(versions)))) for one in said))


def test_labels_line_up_as_when_every_pair_is_weighed():
    draw = random.Random(0)
    for _ in range(200):
        versions = some_versions(draw, draw.randint(1, 5))
        assert disputes.line_up(built_in(), *versions) == slow_line_up(versions)


@pytest.mark.parametrize("edges", [lambda n: (3 * n, 5000 - 3 * n), lambda n: (0, 9 + 3 * n), lambda n: (3 * n, 5000)])
def test_a_deep_pile_finds_its_matches_without_weighing_every_pair(edges, monkeypatch):
    weighed, closeness = [], disputes.closeness
    monkeypatch.setattr(disputes, "closeness", lambda a, b: weighed.append(1) or closeness(a, b))
    first = [Label(*edges(n), TECHNIQUES[n % 4]) for n in range(400)]
    second = [Label(start + 1, end + 1, technique) for start, end, technique in first]
    assert set(disputes.line_up(built_in(), first, second)) == set(zip(first, second, strict=True))
    assert len(weighed) < 400 * 400 / 2


def slow_span_f1(articles):
    sums, pairs = Sums(), set()
    for article, works in articles:
        for pair in combinations(sorted(works), 2):
            pairs.add(pair)
            for person, other in (pair, pair[::-1]):
                spans = scoring.merge(label.span for label in works[person])
                marked = {at for label in works[other] for at in range(label.start, label.end)}
                shares = [len(marked.intersection(range(*span))) / span.length for span in spans]
                sums.add(article, (pair, person, "spans"), len(shares))
                sums.add(article, (pair, person, "covered"), sum(shares))

    def f1(totals):
        spans, covered = (
            np.array([[totals((pair, p, n)) for p in pair] for pair in pairs]) for n in ("spans", "covered")
        )
        shares = covered / spans
        scores = np.nan_to_num(2 * shares.prod(1) / shares.sum(1))
        return (scores * spans.sum(1)).sum(0) / spans.sum((0, 1))

    return sums.estimate(f1)


def test_agreement_on_spans_and_its_interval_are_those_of_the_pairs_mean():
    draw, articles = random.Random(0), []
    for article in range(20):
        people = draw.sample(range(9), draw.randint(2, 4))
        versions = some_versions(draw, len(people))
        articles.append((article, {p: {label: {} for label in v} for p, v in zip(people, versions, strict=True)}))
    articles.append((20, {0: {}, 1: {}, 9: {Label(0, 5, "Doubt"): {}}}))
    found, expected = agreement.measure(built_in(), articles)[0].overlap.estimate(), slow_span_f1(articles)
    assert [found["value"], *found["interval"]] == pytest.approx([expected["value"], *expected["interval"]])


def test_cues_are_as_when_every_span_is_set_against_every_other():
    draw = random.Random(0)
    for _ in range(40):
        text = " ".join(draw.choices(["the", "vile", "plot", "plots", "rats", "—", "swamp", "lies."], k=40))
        spans = [label.span for label in some_labels(draw, 12)]
        article, phrases = ENGLISH.stems(text), [ENGLISH.stems(text[start:end]) for start, end in spans]
        for index, (span, phrase, row) in enumerate(zip(spans, phrases, cues.cues(text, spans), strict=True)):
            count = sum(article[at : at + len(phrase)] == phrase for at in range(len(article))) if phrase else 0
            rivals = phrases[:index] + phrases[index + 1 :]
            nearest = max((fuzz.ratio(" ".join(phrase), " ".join(rival)) for rival in rivals), default=0)
            others = set(spans) - {span}
            is_inner = any(span.overlap(other) == span.length for other in others)
            is_outer = any(span.overlap(other) == other.length for other in others)
            expected = [math.log(max(count, 1)), (nearest / 100) ** 2, is_inner, is_outer]
            assert [row[-12], *row[-3:]] == pytest.approx(list(map(float, expected)))


def test_among_thousands_of_spans_each_meets_a_bounded_number_and_still_its_nearest(monkeypatch):
    rivals, nearest = [], cues.process.extractOne
    monkeypatch.setattr(cues.process, "extractOne", lambda a, b, **how: rivals.append(len(b)) or nearest(a, b, **how))
    text = "".join(f"plot {number:04} " for number in range(1500))
    rows = cues.cues(text, [Span(0, 4), *(Span(10 * n, 10 * n + 9) for n in range(1500))])
    assert max(rivals) == cues.MOST_RIVALS
    assert rows[0][-12] == pytest.approx(math.log(1500))
    assert [row[-3] for row in rows[1:]] == pytest.approx([(8 / 9) ** 2] * 1500)
