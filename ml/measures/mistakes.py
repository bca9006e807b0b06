"""Labels that a model confidently disagrees with. It must not have been trained on them, or it would echo them."""

from collections.abc import Iterator
from typing import NamedTuple

from ml.codebooks.codebook import ranked
from ml.codebooks.mapping import OR
from ml.measures.held_out import Classifier
from ml.text.documents import Document, Label

# The test is on the label's own probability: that finds more wrong labels, and fewer right ones, than the top one.
UNLIKELY = 0.01
TIMES_BELOW_EVEN = 7  # in a large codebook, where an even share of the probability is hardly more than UNLIKELY


class DoubtedLabel(NamedTuple):
    label: Label
    probability: float
    suggested: str


def doubts(model: Classifier, document: Document) -> Iterator[DoubtedLabel]:
    """The labels that the model finds unlikely. A span is passed over if it also has the model's best technique."""
    unlikely = min(UNLIKELY, 1 / (TIMES_BELOW_EVEN * len(model.codebook.techniques)))
    predictions = model.predict(document.text, document.spans, document.language)
    for (span, techniques), probabilities in zip(document.techniques.items(), predictions, strict=True):
        best = ranked(probabilities)[0]
        if any(best in technique.split(OR) for technique in techniques):
            continue
        for technique in techniques:
            if OR not in technique and probabilities[technique] < unlikely:
                yield DoubtedLabel(Label(*span, technique), probabilities[technique], best)
