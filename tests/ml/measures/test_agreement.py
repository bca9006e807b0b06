import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.codebooks.files import built_in
from ml.measures import agreement, intervals, scoring
from ml.measures.agreement import Alpha
from ml.measures.intervals import Sums
from ml.measures.pull import Pull
from ml.text.documents import Label


def alpha_of(*coders):
    alpha = Alpha()
    for unit, values in enumerate(zip(*coders, strict=True)):
        if len(given := [value for value in values if value != "."]) > 1:
            alpha.add(unit, given)
    return alpha.estimate()


def test_alpha_equals_krippendorffs_worked_example():
    """Nominal data of four observers with gaps, from "Computing Krippendorff's Alpha-Reliability" (2011)."""
    assert round(alpha_of("123321412...", "1233224125.3", ".3332342251.", "12332441251.")["value"], 3) == 0.743


def test_alpha_at_its_edges():
    assert alpha_of("abab", "abab") == {"value": 1, "interval": None}
    assert alpha_of("aaaaaa", "aaaaaa") is None
    assert alpha_of("a.", ".b") is None
    assert alpha_of("ababab", "bababa")["value"] == pytest.approx(1 - 11 * 12 / 72)


labels = st.lists(st.builds(lambda a, n: Label(a, a + n, "Doubt"), st.integers(0, 30), st.integers(1, 9)), max_size=4)


@given(st.lists(st.tuples(labels, labels), min_size=1, max_size=4).filter(lambda articles: any(map(any, articles))))
def test_agreement_on_spans_is_the_tasks_overlap_f1(articles):
    works = [(n, {p: {label: {} for label in side} for p, side in enumerate(both)}) for n, both in enumerate(articles)]
    overall, pairs = agreement.measure(built_in(), works)
    sides = ({str(n): both[side] for n, both in enumerate(articles)} for side in (0, 1))
    expected = pytest.approx(scoring.overlap(*sides, by_technique=False).f1)
    assert (overall.overlap.estimate()["value"], pairs[0, 1].overlap.estimate()["value"]) == (expected, expected)


def test_spans_that_barely_touch_do_not_count_for_alpha_even_with_one_technique():
    works = {1: {Label(0, 100, "Doubt"): {}}, 2: {Label(95, 105, "Doubt"): {}}, 3: {Label(0, 98, "Doubt"): {}}}
    assert [set(unit) for unit in agreement.shared_passages(built_in(), works)] == [{1, 3}]


def test_drawing_articles_in_lots_keeps_the_interval(monkeypatch):
    def interval():
        sums, draw = Sums(), random.Random(0)
        for article in range(1500):
            sums.add(article, "hits", draw.random() < 0.5)
            sums.add(article, "all")
        return sums.estimate(lambda totals: totals("hits") / totals("all"))["interval"]

    low, high = interval()
    assert high - low == pytest.approx(2 * 1.96 * 0.5 / 1500**0.5, rel=0.1)
    monkeypatch.setattr(intervals, "MOST_LOTS", 1500)
    assert interval() == pytest.approx((low, high), abs=0.004)


def test_the_pulls_interval_holds_the_truth_about_95_times_in_100():
    draw, held = random.Random(0), 0
    for _ in range(200):
        pull = Pull()
        for article in range(60):
            ease = draw.uniform(0.3, 0.8)
            lots = [draw.random() < 0.1 for _ in range(15)]
            for withheld in lots:
                agreed = draw.random() < ease + (0 if withheld else 0.15)
                pull.add(article, 1, withheld=withheld, trials=1, agreed=agreed)
        low, high = pull.figures()["pull"]["interval"]
        held += low < 0.15 < high
    assert 180 <= held <= 198


def test_a_better_version_with_less_withheld_is_no_pull():
    pull = Pull()
    for version, withheld, trials, share in [
        (1, True, 50, 0.4),
        (1, False, 50, 0.4),
        (2, True, 10, 0.8),
        (2, False, 90, 0.8),
    ]:
        pull.add(0, version, withheld=withheld, trials=trials, agreed=trials * share)
    assert pull.figures()["pull"]["value"] == pytest.approx(0)
