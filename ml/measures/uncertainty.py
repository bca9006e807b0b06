"""How much a model would learn from an article that nobody has labelled: how unsure it is of the techniques there."""

import math
from collections.abc import Mapping
from statistics import fmean

from ml.measures.held_out import Classifier
from ml.text.documents import Span
from ml.text.languages import ENGLISH, Language

MOST_CHARACTERS = 20_000  # of one article
MOST_SENTENCES = 24
SHORTEST_SENTENCE, LONGEST_SENTENCE = 20, 400  # characters; a longer one is cut


def _entropy(probabilities: Mapping[str, float]) -> float:
    return -sum(p * math.log(p) for p in probabilities.values() if p)


def by_proposals(model: Classifier, text: str, language: Language = ENGLISH) -> float:
    """The mean entropy of the proposals' techniques. A sum would favour long articles, which cost more to label."""
    found = model.propose(text, language)
    return fmean([_entropy(p.techniques) for p in found], [p.confidence for p in found]) if found else 0


def by_sentences(model: Classifier, text: str, language: Language = ENGLISH) -> float:
    found = language.sentences(text[:MOST_CHARACTERS])
    sentences = [Span(a, min(b, a + LONGEST_SENTENCE)) for a, b in found if b - a >= SHORTEST_SENTENCE]
    predictions = model.predict(text, sentences[:: len(sentences) // MOST_SENTENCES + 1], language)
    return fmean(map(_entropy, predictions)) if predictions else 0


def worth(model: Classifier, text: str, language: Language = ENGLISH) -> float:
    """An article's score for the queue's order. A model without a span finder is asked about sentences instead."""
    text = text[:MOST_CHARACTERS]
    return by_sentences(model, text, language) if model.manifest.no_finder else by_proposals(model, text, language)


def most(model: Classifier) -> float:
    """The worth of an article of which the model can say nothing."""
    return math.log(len(model.codebook.techniques))
