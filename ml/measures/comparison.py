"""Is a new model better than the one in use? Judged only on articles that neither was trained on."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import decided
from ml.measures import scoring
from ml.measures.scoring import Pair
from ml.progress import Progress
from ml.proposals import Proposal
from ml.store.manifest import Manifest
from ml.text.documents import Document, Span, count_labels

ENOUGH_LABELS = 100  # for a project's own held-out articles to be preferred
ENOUGH_ARTICLES = 5  # a bootstrap over fewer mistakes luck for progress
FOLDS = 5

OWN, REFERENCE, CROSS_VALIDATION = "own", "reference", "cross-validation"
TRAIN = "train"  # with OWN and REFERENCE, a document's role in a snapshot


class Classifier(Protocol):
    @property
    def manifest(self) -> Manifest: ...

    @property
    def codebook(self) -> Codebook:
        """Whose techniques it answers in."""

    def predict(self, text: str, spans: Sequence[Span]) -> list[dict[str, float]]:
        """The probability of every technique, for each of an article's spans."""

    def propose(self, text: str) -> list[Proposal]: ...


def choose_method(own_articles: int, own_labels: int, reference_articles: int, *, can_refit: bool) -> str:
    """What to score on: the project's held-out articles, else the reference's, else cross-validation."""
    if own_articles >= ENOUGH_ARTICLES and own_labels >= ENOUGH_LABELS:
        return OWN
    if reference_articles >= ENOUGH_ARTICLES:
        return REFERENCE
    return CROSS_VALIDATION if can_refit else OWN


def pairs_of(model: Classifier, document: Document) -> list[Pair]:
    """Gold and predicted techniques. A label that is one of several is not scored, though its span is read."""
    gold = decided(document).techniques
    found = dict(zip(document.spans, model.predict(document.text, document.spans), strict=True))
    return scoring.match_best(model.codebook, gold.values(), (found[span] for span in gold))


def compare(
    new: Classifier,
    active: Classifier,
    documents: Mapping[str, Sequence[Document]],
    refit: Callable[[Sequence[Document]], Classifier] | None,
    progress: Progress,
) -> dict[str, Any]:
    """Score both models. `documents` is by role; `refit` trains the new recipe again, where that is cheap."""
    seen_by_active, seen_by_new = set(active.manifest.trained_on), set(new.manifest.trained_on)
    unseen = {
        role: [d for d in documents[role] if decided(d).labels and d.hash not in seen_by_active] for role in documents
    }
    own, reference = ([d for d in unseen[role] if d.hash not in seen_by_new] for role in (OWN, REFERENCE))
    method = choose_method(len(own), count_labels(own), len(reference), can_refit=refit is not None)

    tests = [(new, document) for document in (reference if method == REFERENCE else own)]
    if refit and method == CROSS_VALIDATION:
        folds = [fold for n in range(FOLDS) if (fold := unseen[TRAIN][n::FOLDS])]
        for done, fold in enumerate(folds):
            progress("Cross-validating", done, len(folds))
            left_out = {document.hash for document in fold}
            model = refit([document for document in documents[TRAIN] if document.hash not in left_out])
            tests += [(model, document) for document in fold]

    results = []
    for done, (model, document) in enumerate(tests, 1):
        results.append((pairs_of(model, document), pairs_of(active, document)))
        progress("Scoring both versions", done, len(tests))
    scores = {"method": method, **summarise(new.codebook, results)}
    if method != CROSS_VALIDATION and not new.manifest.no_finder:
        progress("Scoring the span finder")
        scores["finder"] = score_finder(new, [d for d in documents[method] if d.hash not in seen_by_new])
    return scores


def score_finder(model: Classifier, documents: Sequence[Document]) -> dict[str, Any]:
    gold = {document.hash: document.labels for document in documents}
    found = {document.hash: [proposal.label for proposal in model.propose(document.text)] for document in documents}
    si, flc = (scoring.overlap(gold, found, by_technique=by_technique) for by_technique in (False, True))
    return {"articles": len(documents), "si": si._asdict(), "flc": flc._asdict()}


def summarise(codebook: Codebook, results: Sequence[tuple[list[Pair], list[Pair]]]) -> dict[str, Any]:
    """Figures from each article's pairs under the new and under the active model."""
    new, active = ([pair for result in results for pair in result[side]] for side in (0, 1))
    gains = [(scoring.count_right(ours) - scoring.count_right(theirs), len(ours)) for ours, theirs in results]
    interval = scoring.bootstrap(gains) if len(results) >= ENOUGH_ARTICLES else None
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


def verdict(scores: Mapping[str, Any]) -> str:
    """Why the new model is, or is not, taken for better."""
    if not scores["articles"]:
        return "No labelled article is new to both versions, so they could not be compared."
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
    return f"It is worse: {figures}." if high < 0 else f"The difference could be chance: {figures}."
