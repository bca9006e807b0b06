"""How good the version in use is, in words for someone who knows no machine learning."""

from fractions import Fraction
from typing import NamedTuple

from annotator.models import ModelVersion
from ml.measures import succession

LEAST_LABELS = 20  # to say how often a version is right
EVERYDAY = [Fraction(n, 10) for n in range(1, 10)] + [Fraction(n, d) for d in (3, 4) for n in range(1, d)]


class Standing(NamedTuple):
    headline: str
    detail: str


def how_often(share: float) -> str:
    if not 0.05 <= share <= 0.95:
        return "nearly always" if share > 0.5 else "hardly ever"
    times, of = min(EVERYDAY, key=lambda one: abs(one - share)).as_integer_ratio()
    return "about half the time" if of == 2 else f"about {times} time{'s' * (times > 1)} in {of}"


def _name(version: ModelVersion) -> str:
    return "the starter" if version.is_starter else f"version {version.number}"


def standing(active: ModelVersion, newest: ModelVersion) -> Standing:
    """A version that is newer than the active one is mentioned too."""
    name, scores, before = _name(active).capitalize(), active.scores or {}, active.compared_with
    unused = f" {_name(newest).capitalize()} is newer, and is not in use." if newest.number > active.number else ""
    if active.is_starter:
        detail = "It is the starter, which has seen only examples. Retrain it once some articles are finished."
        return Standing("The model has not learned from your labels yet.", detail + unused)
    if not (before and scores.get("labels", 0) >= LEAST_LABELS):
        detail = f"That takes {LEAST_LABELS} labels in articles that are kept aside. Label more, and retrain."
        return Standing(f"{name} is in use. It is too early to say how often it is right.", detail + unused)
    if scores.get("better"):
        compared = f"{name} is better than {_name(before)}."
    elif succession.is_likely_worse({"chance_worse": 0} | scores):
        compared = f"{name} is probably worse than {_name(before)}."
    else:
        compared = f"{name} is not clearly better or worse than {_name(before)}."
    detail = f"That is how often its first suggestion for a marked span was right, on {scores['labels']:,} labels "
    return Standing(f"Right {how_often(scores['new']['f1'])}. {compared}", f"{detail}that it had not seen.{unused}")
