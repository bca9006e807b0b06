"""Rates of labels from a random sample of passages that people labelled, with a model's count as a helper.

It is the regression estimator of survey sampling (Särndal et al., 1992), or prediction-powered inference. The model's
total is corrected by how far people and the model differ in the sample, so a bad model only makes the interval wider.
Every array has a column for each thing that is counted, such as a technique.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ml.measures.intervals import CAUTION, TAIL, Estimate, Values

PER_WORDS = 1000
LEAST_PASSAGES = 20  # labelled, in a group that is not labelled whole
LEAST_IN_STRATUM = 5
LEAST_FOR_HELPER = 20  # labels in the sample. With fewer, nothing tells how far to trust the model
WORDS_IN_PASSAGE = 90
# A count's variance over its mean, as the intervals have it on PTC: by itself, and with a model's count as a helper.
DISPERSION, DISPERSION_WITH_MODEL = 2.4, 1.6


@dataclass(frozen=True)
class Stratum:
    """Articles whose passages were drawn from with equal chances, and settled ones, which count as they are."""

    passages: int
    words: float
    helper: Values  # (columns,): the model's count in all passages
    seen_words: Values  # (labelled passages,)
    seen_helper: Values  # (labelled passages, columns)
    seen_labels: Values
    settled_words: float = 0
    settled_labels: Values | float = 0

    @property
    def seen(self) -> int:
        return len(self.seen_words)

    def residuals(self, counts: Values) -> Values:
        """The labelled passages' counts, less what their words would have at the sample's rate."""
        return np.asarray(counts - np.outer(self.seen_words, counts.sum(0) / max(self.seen_words.sum(), 1e-9)))


class Rates(NamedTuple):
    """Labels per 1,000 words, with the ends of their 95% intervals."""

    value: Values
    low: Values
    high: Values

    def of(self, column: int) -> Estimate:
        return Estimate(value=float(self.value[column]), interval=(float(self.low[column]), float(self.high[column])))


def slopes(strata: Sequence[Stratum]) -> Values:
    """How many labels people give for each of the model's, within strata."""
    helper = np.concatenate([one.residuals(one.seen_helper) for one in strata])
    labels = np.concatenate([one.residuals(one.seen_labels) for one in strata])
    fitted = (helper * labels).sum(0) / np.maximum((helper**2).sum(0), 1e-9)
    return np.where(sum(one.seen_labels.sum(0) for one in strata) >= LEAST_FOR_HELPER, fitted.clip(0, 3), 0)


def has_enough(strata: Sequence[Stratum]) -> bool:
    open = [one for one in strata if one.seen < one.passages]
    is_spread = all(one.seen >= LEAST_IN_STRATUM for one in open)
    return not open or (is_spread and sum(one.seen for one in open) >= LEAST_PASSAGES)


def rates(strata: Sequence[Stratum], slope: Values) -> Rates | None:
    """The rates in these strata together. None if too few of their passages are labelled.

    The interval is that of a gamma distribution for the labels that nobody has seen (Fay and Feuer, 1997). Its upper
    end allows for one more passage with labels, so that it also holds for a technique that the sample has hardly met.
    """
    if not (has_enough(strata) and (words := sum(one.words + one.settled_words for one in strata))):
        return None
    zero = np.zeros(len(slope))
    known = sum((one.settled_labels + one.seen_labels.sum(0) for one in strata), zero)
    unseen, variance, doubt, weight = zero, zero, zero, 0.0
    for one in (one for one in strata if one.seen < one.passages):
        errors = one.seen_labels - slope * one.seen_helper
        others = (one.words - one.seen_words.sum()) / max(one.seen_words.sum(), 1e-9)  # words, for each that was seen
        unseen = unseen + slope * (one.helper - one.seen_helper.sum(0)) + others * errors.sum(0)
        own = others * (1 + others) * one.seen * one.residuals(errors).var(0, ddof=1)
        variance, doubt, weight = variance + own, doubt + own**2 / (one.seen - 1), max(weight, 1 + others)
    freedom = np.maximum(variance**2 / np.maximum(doubt, 1e-30), LEAST_IN_STRATUM - 1)  # Satterthwaite's
    variance = CAUTION * variance * (special.stdtrit(freedom, TAIL) / special.ndtri(TAIL)) ** 2
    counts = np.concatenate([one.seen_labels for one in strata])
    more = weight * np.maximum((counts**2).sum(0) / np.maximum(counts.sum(0), 1e-9), 1)  # labels come in clusters
    unseen, seen = unseen.clip(0), counts.sum(0)
    fewest = (_gamma(unseen + seen, variance, TAIL) - seen).clip(0)  # a small group may have no more than were seen
    ends = fewest, _gamma(unseen + more, variance + more**2, 1 - TAIL)
    return Rates(*(PER_WORDS * (known + count) / words for count in (unseen, *ends)))


def _gamma(mean: Values, variance: Values, share: float) -> Values:
    """A quantile of the gamma distribution with this mean and variance."""
    is_spread = (mean > 1e-9) & (variance > 1e-12)
    scale = np.where(is_spread, variance, 1) / np.where(is_spread, mean, 1)
    return np.where(is_spread, scale * special.gammaincinv(np.where(is_spread, mean, 1) / scale, share), mean)


def difference(first: Rates, second: Rates) -> Rates:
    """How much higher the first group's rates are, with an interval from the two groups' own (Zou and Donner, 2008)."""
    value = first.value - second.value
    below = np.hypot(first.value - first.low, second.high - second.value)
    return Rates(value, value - below, value + np.hypot(first.high - first.value, second.value - second.low))


def margin(passages: int, rate: float, *, with_model: bool) -> float:
    """About how far a rate's interval will reach on each side, as a share of the rate."""
    labels = passages * rate * WORDS_IN_PASSAGE / PER_WORDS
    return 2 * math.sqrt((DISPERSION_WITH_MODEL if with_model else DISPERSION) / labels)


def draw(sizes: Sequence[int], wanted: int, generator: np.random.Generator) -> list[tuple[int, int]]:
    """Up to `wanted` passages of each stratum, as (stratum, passage), in the order in which to hand them out.

    The strata take turns, and the order within each is random. So any number that is done is a fair sample.
    """
    drawn = [generator.choice(size, min(size, wanted), replace=False) if size else () for size in sizes]
    turns = [(turn, generator.random(), n, int(one)) for n, found in enumerate(drawn) for turn, one in enumerate(found)]
    return [(stratum, passage) for _, _, stratum, passage in sorted(turns)]
