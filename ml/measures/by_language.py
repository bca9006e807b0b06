"""How well a model does in each language, beside always naming that language's commonest technique."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import decided
from ml.measures import scoring
from ml.measures.held_out import ENOUGH_ARTICLES, ENOUGH_LABELS, TRAIN, HeldOut, pairs_of, scorable
from ml.measures.scoring import Pair
from ml.store.manifest import Manifest
from ml.text.documents import Document
from ml.text.languages import ENGLISH, Language

FIRST_TRY = 50  # labels in a new language at which a model is first trained for it
GROWTH = 1.5  # of the labels, from one try to the next

Scores = dict[str, dict[str, Any]]  # by language code


def label_counts(codebook: Codebook, documents: Sequence[Document]) -> dict[str, float]:
    """How many labels each technique has. Its usual frequency breaks a tie."""
    counts, usual = (
        Counter(label.technique for d in map(decided, documents) for label in d.labels),
        codebook.frequencies,
    )
    return {id: counts[id] + usual[id] / (1 + sum(usual.values())) for id in codebook.techniques}


def by_commonest(codebook: Codebook, counts: dict[str, float], document: Document) -> list[Pair]:
    """The pairs of one who always names the commonest technique, and for a span with two also the next."""
    return scoring.match_best(codebook, document.techniques.values(), [counts] * len(document.spans))


def score(held_out: HeldOut) -> Scores:
    """Empty if all is in English."""
    languages = {d.language for documents in held_out.documents.values() for d in documents if d.labels}
    if languages <= {ENGLISH}:
        return {}
    found = {language.code: _score(held_out, language) for language in sorted(languages, key=str)}
    return {code: scores for code, scores in found.items() if scores["labels"]}


def _score(held_out: HeldOut, language: Language) -> dict[str, Any]:
    codebook = held_out.model.codebook
    counts = label_counts(codebook, [d for d in held_out.documents[TRAIN] if d.language == language])
    method, tests = held_out.tests(lambda document: document.language == language)
    results = []
    for done, (model, document) in enumerate(tests, 1):
        if (scored := scorable(document, model)).labels:
            results.append((pairs_of(model, document, scored), by_commonest(codebook, counts, scored)))
        held_out.progress(f"Scoring in {language}", done, len(tests))
    ours, theirs = ([pair for result in results for pair in result[side]] for side in (0, 1))
    is_enough = len(results) >= ENOUGH_ARTICLES
    return {
        "method": method,
        "articles": len(results),
        "labels": len(ours),
        "f1": scoring.micro_f1(ours),
        "commonest_f1": scoring.micro_f1(theirs),
        "is_of_use": is_enough and scoring.chance_of_loss([(b, a) for a, b in results]) >= scoring.LIKELY,
    }


def served(manifest: Manifest, scores: Scores | None) -> list[str]:
    """The codes of the languages in which a model's output is shown.

    English has the starter's passages to go by. Another language takes a score that beats its commonest technique, or
    for a model that was trained elsewhere, and so has no `scores`, enough labels in it.
    """
    if scores is None:
        proven = {code for code, labels in manifest.languages.items() if labels >= ENOUGH_LABELS}
    else:
        proven = {code for code, one in scores.items() if one["is_of_use"]}
    return sorted(code for code in proven | {ENGLISH.code} if manifest.reads(Language(code)))
