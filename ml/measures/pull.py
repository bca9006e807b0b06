"""The model's pull: how much more often people choose its technique when they see it than when it is withheld."""

from typing import Any

import numpy as np

from ml.measures.intervals import ENOUGH_SPANS, Sums, Totals, Values

SHOWN, WITHHELD = ARMS = ("shown", "withheld")


class Pull:
    """The pull, from trials with the suggestion shown and withheld. Versions are averaged by Mantel and Haenszel.

    If they were pooled, a better version that came with a smaller withheld share would look like pull.
    """

    def __init__(self) -> None:
        self._sums = Sums()
        self._versions: set[int] = set()

    def add(self, article: int, version: int, *, withheld: bool, trials: int, agreed: int) -> None:
        arm = WITHHELD if withheld else SHOWN
        self._versions.add(version)
        self._sums.add(article, (version, arm, "trials"), trials)
        self._sums.add(article, (version, arm, "agreed"), agreed)

    def _rates(self, totals: Totals) -> Values:
        """How often people agreed, by arm."""
        trials, agreed = (
            np.array([[totals((version, arm, name)) for version in sorted(self._versions)] for arm in ARMS])
            for name in ("trials", "agreed")
        )
        weights = np.nan_to_num(trials.prod(0) / trials.sum(0))
        return np.asarray((weights * np.nan_to_num(agreed / trials)).sum(1) / weights.sum(0))

    def figures(self) -> dict[str, Any]:
        trials = {arm: sum(self._sums.total((version, arm, "trials")) for version in self._versions) for arm in ARMS}
        estimates = {
            SHOWN: self._sums.estimate(lambda totals: self._rates(totals)[0]),
            WITHHELD: self._sums.estimate(lambda totals: self._rates(totals)[1]),
            "pull": self._sums.estimate(lambda totals: np.subtract(*self._rates(totals))),
        }
        if min(trials.values()) < ENOUGH_SPANS:
            for estimate in filter(None, estimates.values()):
                estimate["interval"] = None
        return {"trials": trials, "articles": self._sums.articles, **estimates}
