"""Whether a new model should take over from the one in use, why, and what would help.

A few corrections can hardly ever prove a model better. So one that has only learned more takes over unless the scores
speak against it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ml.measures.held_out import ENOUGH_ARTICLES
from ml.measures.scoring import LIKELY
from ml.store.manifest import Manifest

# Labels show no pattern if a model that has learned them leads the commonest technique by less than this.
LEAST_LEAD = 0.02
CLEAR_LEAD = 0.1
LEAST_FOR_PATTERN = 30  # labels
ONE_SIDED = 0.6  # the commonest technique's share from which labels are a habit, and no noise


class Verdict(NamedTuple):
    takes_over: bool
    reason: str
    advice: str = ""  # for one that does not take over


def is_likely_worse(scores: Mapping[str, Any]) -> bool:
    return bool(scores.get("gain_interval") and scores["chance_worse"] >= LIKELY)


def has_only_learned_more(new: Manifest, active: Manifest) -> bool:
    """Whether it is the same kind of model, with more labels. A starter is a `quick` with none."""
    is_same_kind = new.recipe.name == active.recipe.name or new.recipe.kind == active.recipe.kind == "frozen"
    return is_same_kind and new.labels > active.labels


def _shows_no_pattern(scores: Mapping[str, Any]) -> bool:
    commonest = scores["commonest_f1"]
    return bool(scores["labels"] >= LEAST_FOR_PATTERN and scores["new"]["f1"] - LEAST_LEAD < commonest < ONE_SIDED)


def _new_labels_look_spoilt(scores: Mapping[str, Any]) -> bool:
    """Whether the active model, which does well elsewhere, does no better on them than the commonest technique."""
    new = scores["newly_learned"]
    does_well = scores["active"]["f1"] > scores["commonest_f1"] + CLEAR_LEAD
    return bool(does_well and new["labels"] >= LEAST_FOR_PATTERN and new["active_f1"] < new["commonest_f1"] < ONE_SIDED)


def judge(scores: Mapping[str, Any]) -> Verdict:
    """`scores` are from `comparison.compare`."""
    if not scores["articles"]:
        reason = "No labelled article that both versions can read is new to both, so they could not be compared."
        return Verdict(False, reason, "Submit more articles: a fifth of them is kept aside to compare on.")
    gain = 100 * (scores["new"]["f1"] - scores["active"]["f1"])
    figures = f"{gain:+.1f} percentage points of right techniques"
    if scores["gain_interval"]:
        low, high = (100 * bound for bound in scores["gain_interval"])
        figures += f", with a 95% interval from {low:+.1f} to {high:+.1f}"
    else:
        figures += f", on only {scores['articles']} of the {ENOUGH_ARTICLES} articles that it takes to be sure"
    check = "Look for likely mistakes on the dashboard, and take back an upload whose labels came in wrong."
    if _shows_no_pattern(scores):
        reason = (
            f"It does hardly better than always naming the commonest technique. Beside the other version: {figures}."
        )
        return Verdict(False, reason, f"The labels may be too few, or contradict each other. {check}")
    if scores["better"]:
        return Verdict(True, f"It is better: {figures}.")
    if is_likely_worse(scores):
        advice = (
            check
            if scores["has_learned_more"]
            else "Keep the version in use, or try this kind of model with more labels."
        )
        return Verdict(False, f"It is probably worse: {figures}.", advice)
    if _new_labels_look_spoilt(scores):
        reason = f"The labels that it has newly learned do not fit the earlier ones, and it is no better: {figures}."
        return Verdict(False, reason, check)
    if scores["has_learned_more"] and (scores["gain_interval"] or gain >= 0):
        return Verdict(True, f"It has learned more labels, and has not shown itself worse: {figures}.")
    if scores["gain_interval"] and gain > 0:
        return Verdict(True, f"It scored higher, though that could be chance: {figures}.")
    return Verdict(False, f"It has not shown itself better: {figures}.", "Submit more articles, and retrain.")
