import random
from itertools import permutations

import pytest

from ml.measures import gamma
from ml.text.documents import Label


def labels(draw, count, length):
    starts = (draw.randrange(length) for _ in range(count))
    return [Label(start, start + draw.randint(1, 30), draw.choice("ab")) for start in starts]


@pytest.mark.parametrize("seed", range(20))
def test_the_disorder_is_that_of_the_best_of_all_alignments(seed):
    first, second = (labels(random.Random(seed + n), count, 60) for n, count in ((0, 4), (99, 5)))
    costs = ([gamma.cost(*pair) for pair in zip(first, order, strict=False)] for order in permutations(second))
    assert gamma.disorder(first, second) == pytest.approx(1 + min(sum(min(one, 2) for one in row) for row in costs))


def test_gamma_is_1_for_the_same_labels_and_0_by_chance():
    draw = random.Random(0)
    works = [(labels(draw, 10, 900), labels(draw, 10, 900)) for _ in range(30)]
    assert gamma.gamma((900, (first, first)) for first, _ in works) == 1
    assert gamma.gamma((900, both) for both in works) == pytest.approx(0, abs=0.04)
    assert gamma.gamma([(900, ([], []))]) is None
