"""Is a new model better than the one in use? Judged only on articles that neither was trained on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ml.codebooks.codebook import Codebook
from ml.measures import scoring
from ml.measures.held_out import ENOUGH_ARTICLES, OWN, REFERENCE, Classifier, HeldOut, choose_method, pairs_of, scorable
from ml.measures.scoring import Pair
from ml.text.documents import count_labels


def compare(held_out: HeldOut, active: Classifier) -> dict[str, Any]:
    """Score both models, in the languages that both read."""
    new, seen = held_out.model, set(active.manifest.trained_on)
    method, tests = held_out.tests(lambda d: d.hash not in seen and active.manifest.reads(d.language))
    results = []
    for done, (model, document) in enumerate(tests, 1):
        if (scored := scorable(document, model, active)).labels:
            results.append((pairs_of(model, document, scored), pairs_of(active, document, scored)))
        held_out.progress("Scoring both versions", done, len(tests))
    return {"method": method, **summarise(new.codebook, results)}


def score_finder(held_out: HeldOut) -> dict[str, Any]:
    """On the project's held-out articles, or on the reference's if those are too few."""
    model, own, reference = held_out.model, held_out.unseen(OWN), held_out.unseen(REFERENCE)
    documents = own if choose_method(len(own), count_labels(own), len(reference), can_refit=False) == OWN else reference
    held_out.progress("Scoring the span finder")
    gold = {d.hash: d.labels for d in documents}
    found = {d.hash: [proposal.label for proposal in model.propose(d.text, d.language)] for d in documents}
    si, flc = (scoring.overlap(gold, found, by_technique=by_technique) for by_technique in (False, True))
    return {"articles": len(documents), "si": si._asdict(), "flc": flc._asdict()}


def summarise(codebook: Codebook, results: Sequence[tuple[list[Pair], list[Pair]]]) -> dict[str, Any]:
    """Figures from each article's pairs under the new and under the active model."""
    new, active = ([pair for result in results for pair in result[side]] for side in (0, 1))
    interval = scoring.gain_interval(results) if len(results) >= ENOUGH_ARTICLES else None
    support = Counter(gold for gold, _ in new)
    by_new, by_active = scoring.per_technique(codebook, new), scoring.per_technique(codebook, active)
    return {
        "articles": len(results),
        "labels": len(new),
        "new": {"f1": scoring.micro_f1(new), "tree_f1": scoring.tree_f1(codebook, new)},
        "active": {"f1": scoring.micro_f1(active), "tree_f1": scoring.tree_f1(codebook, active)},
        "techniques": {t: {"labels": support[t], "new": by_new[t].f1, "active": by_active[t].f1} for t in by_new},
        "confusion": [[*pair, count] for pair, count in Counter(new).items()],
        "gain_interval": interval,
        "better": interval is not None and interval[0] > 0,
    }


def is_worse(scores: Mapping[str, Any]) -> bool:
    """Whether the new model is worse beyond chance."""
    return bool(scores.get("gain_interval") and scores["gain_interval"][1] < 0)


def verdict(scores: Mapping[str, Any]) -> str:
    """Why the new model is, or is not, taken for better."""
    if not scores["articles"]:
        return "No labelled article that both versions can read is new to both, so they could not be compared."
    if scores["gain_interval"] is None:
        return (
            f"Only {scores['articles']} of the labelled articles could be used to compare the versions. "
            f"It takes {ENOUGH_ARTICLES} to tell a better model from a lucky one."
        )
    gain = 100 * (scores["new"]["f1"] - scores["active"]["f1"])
    low, high = (100 * bound for bound in scores["gain_interval"])
    figures = f"{gain:+.1f} points of micro-F1, with a 95% interval from {low:+.1f} to {high:+.1f}"
    if scores["better"]:
        return f"It is better: {figures}."
    return f"It is worse: {figures}." if is_worse(scores) else f"The difference could be chance: {figures}."
