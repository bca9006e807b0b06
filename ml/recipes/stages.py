"""From a model's parts to its answer, with Solomon's repetition classifier (Raj et al. 2020, section 2.4)."""

from dataclasses import replace
from typing import NamedTuple

from rapidfuzz import fuzz

from ml.codebooks.codebook import Codebook
from ml.codebooks.files import built_in
from ml.codebooks.mapping import mapping
from ml.recipes import Recipe
from ml.text.documents import Span


class Evidence(NamedTuple):
    """What each part of a model makes of one span."""

    flat: dict[str, float]  # probability by technique
    tree: dict[str, float]
    minority: dict[str, float]  # confidence by minority technique
    match: float  # see `recurrence`
    length: int  # characters


def adapted(recipe: Recipe, codebook: Codebook) -> Recipe:
    """A recipe whose stages, which are written for PTC's techniques, name this codebook's. Some may have none."""
    into = mapping(built_in(), codebook)
    minority = list(dict.fromkeys(technique for id in recipe.minority for technique in into.of(id)))
    repetition = into.of(recipe.repetition)
    return replace(recipe, minority=minority, repetition=repetition[0] if len(repetition) == 1 else "")


def recurrence(text: str, span: Span) -> float:
    """The percentage of a fragment in its longest common subsequence with any other stretch of its length."""
    fragment = text[span.start : span.end].lower()
    gap = "\0" * len(fragment)  # no stretch bridges the fragment's own place, or is cut short by an end
    elsewhere = gap.join(["", text[: span.start].lower(), text[span.end :].lower(), ""])
    return fuzz.partial_ratio(fragment, elsewhere)


def decide(evidence: Evidence, recipe: Recipe) -> dict[str, float]:
    """Mix the flat and tree classifiers (Chen and Dhingra, section 3.3), and let the recipe's stages overrule.

    Repetition goes before a minority class, and that before the model, whose order stands below them.
    """
    weight = recipe.tree_weight
    probabilities = {t: (1 - weight) * flat + weight * evidence.tree[t] for t, flat in evidence.flat.items()}
    sure = [t for t in recipe.minority if evidence.minority.get(t, 0) >= recipe.minority_threshold]
    if sure:
        probabilities = _put_first(probabilities, max(sure, key=lambda technique: evidence.minority[technique]))
    threshold = max(100 - recipe.repetition_slope * evidence.length, recipe.repetition_floor)  # equation 1
    if recipe.repetition and evidence.match >= threshold:
        probabilities = _put_first(probabilities, recipe.repetition)
    return probabilities


def _put_first(probabilities: dict[str, float], chosen: str) -> dict[str, float]:
    return {technique: 0.49 * p + 0.51 * (technique == chosen) for technique, p in probabilities.items()}
