"""Is a new model better than the one in use? Judged only on articles that neither was trained on."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import decided
from ml.measures import by_language, scoring, succession
from ml.measures.held_out import (
    ENOUGH_ARTICLES,
    OWN,
    REFERENCE,
    TRAIN,
    Classifier,
    HeldOut,
    choose_method,
    pairs_of,
    scorable,
)
from ml.measures.scoring import Pair
from ml.text.documents import Document, count_labels

MOST_NEWLY_LEARNED = 30  # articles that the active model is asked about, to tell whether their labels are spoilt


def compare(held_out: HeldOut, active: Classifier) -> dict[str, Any]:
    """Score both models, in the languages that both read."""
    new, seen = held_out.model, set(active.manifest.trained_on)

    def is_new(document: Document) -> bool:
        return document.hash not in seen and active.manifest.reads(document.language)

    method, tests = held_out.tests(is_new)
    results = []
    for done, (model, document) in enumerate(tests, 1):
        if (scored := scorable(document, model, active)).labels:
            results.append((pairs_of(model, document, scored), pairs_of(active, document, scored)))
        held_out.progress("Scoring both versions", done, len(tests))
    learned = [d for d in map(decided, held_out.documents[TRAIN]) if d.labels and is_new(d)][-MOST_NEWLY_LEARNED:]
    return summarise(new.codebook, results) | {
        "method": method,
        "commonest_f1": _commonest_f1(new.codebook, [decided(document) for _, document in tests]),
        "has_learned_more": succession.has_only_learned_more(new.manifest, active.manifest),
        "newly_learned": {
            "labels": count_labels(learned),
            "active_f1": scoring.micro_f1([pair for document in learned for pair in pairs_of(active, document)]),
            "commonest_f1": _commonest_f1(new.codebook, learned),
        },
    }


def _commonest_f1(codebook: Codebook, documents: Sequence[Document]) -> float:
    counts = by_language.label_counts(codebook, documents)
    return scoring.micro_f1([pair for d in documents for pair in by_language.by_commonest(codebook, counts, d)])


def score_finder(held_out: HeldOut) -> dict[str, Any]:
    """On the project's held-out articles, or on the reference's if those are too few."""
    model, own, reference = held_out.model, held_out.unseen(OWN), held_out.unseen(REFERENCE)
    documents = own if choose_method(len(own), count_labels(own), len(reference), can_refit=False) == OWN else reference
    held_out.progress("Scoring the span finder")
    gold = {d.hash: d.labels for d in documents}
    found = {d.hash: model.find_labels(d.text, d.language) for d in documents}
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
        "chance_worse": interval and scoring.chance_of_loss(results),
        "better": interval is not None and interval[0] > 0,
    }
