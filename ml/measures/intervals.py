"""A 95% interval for any figure that follows from sums over articles."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import special

ROUNDS, TAIL = 2000, 0.025
CAUTION = 1.15  # times the variance. Labels come in clusters, and a sample tends to miss the largest
ENOUGH_ARTICLES, ENOUGH_SPANS = 15, 50  # for an interval that holds
MOST_LOTS = 500  # more articles are pooled into this many lots, which bounds the cost and keeps the variance
FEW_LOTS = 100  # below this, copying the draws of an amount's own lots is quicker than going through all

Values = NDArray[np.float64]  # the sample's own value, then each resample's
Totals = Callable[[Hashable], Values]


class Estimate(TypedDict):
    value: float
    interval: tuple[float, float] | None  # None for too few articles


class Sums:
    """Named sums by article, for a bootstrap that draws whole articles: the spans of one are not independent."""

    def __init__(self) -> None:
        self._amounts: defaultdict[Hashable, Counter[int]] = defaultdict(Counter)  # by name and lot
        self._lot_of: dict[int, int] = {}

    def add(self, article: int, name: Hashable, amount: float = 1) -> None:
        lot = self._lot_of.setdefault(article, len(self._lot_of) % MOST_LOTS)
        self._amounts[name][lot] += amount  # type: ignore[assignment]

    @property
    def articles(self) -> int:
        return len(self._lot_of)

    def total(self, name: Hashable) -> int:
        return self._amounts[name].total()

    def estimate(self, figure: Callable[[Totals], Values]) -> Estimate | None:
        """A figure of the totals, with its interval. None if it is undefined, as by a division by zero."""
        return estimate_of(self.resampled(figure))

    def resampled(self, figure: Callable[[Totals], Values]) -> Values:
        """A figure of the totals, and then of each resample if there are enough articles to draw from."""
        if not self.articles:
            return np.array([np.nan])
        draws = _draws(min(self.articles, MOST_LOTS))[:, : None if self.articles >= ENOUGH_ARTICLES else 1]

        def totals(name: Hashable) -> Values:
            lots, amounts = list(self._amounts[name]), np.array(list(self._amounts[name].values()), dtype=float)
            if len(lots) < FEW_LOTS:
                return np.asarray(amounts @ draws[lots])
            return np.asarray(np.bincount(lots, amounts, minlength=len(draws)) @ draws)

        with np.errstate(divide="ignore", invalid="ignore"):
            return figure(totals)


def estimate_of(values: Values) -> Estimate | None:
    if not np.isfinite(values[0]):
        return None
    if len(values) == 1:
        return Estimate(value=float(values[0]), interval=None)
    low, high = np.percentile(values[np.isfinite(values)], [100 * TAIL, 100 - 100 * TAIL])
    return Estimate(value=float(values[0]), interval=(float(low), float(high)))


def difference(first: Values, second: Values) -> Estimate | None:
    """How much higher the second figure is than the first, where they come from different articles."""
    if len(first) != len(second):
        return estimate_of(second[:1] - first[:1])
    # All figures are drawn with one seed. Round by round their luck would be alike, and the interval too narrow.
    with np.errstate(invalid="ignore"):
        return estimate_of(np.concatenate([second[:1], np.roll(second[1:], ROUNDS // 2)]) - first)


@lru_cache(maxsize=4)
def _draws(lots: int) -> Values:
    """How often each lot is drawn in each round: (lots, 1 + ROUNDS). Seeded, so a page gives the same twice.

    A round draws fewer than all, which widens the interval of a ratio as Student's t does, and then by CAUTION.
    """
    size = int((lots - 1) * (special.ndtri(TAIL) / special.stdtrit(lots - 1, TAIL)) ** 2 / CAUTION) if lots > 1 else 1
    drawn = np.random.default_rng(0).integers(lots, size=(ROUNDS, max(size, 1))) + lots * np.arange(ROUNDS)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=ROUNDS * lots).reshape(ROUNDS, lots)
    return np.ascontiguousarray(np.vstack([np.ones(lots), counts]).T)
