"""Labels that a model confidently disagrees with. It must not have been trained on them, or it would echo them."""

from collections.abc import Iterator
from typing import NamedTuple

from ml.codebooks.codebook import ranked
from ml.measures.comparison import Classifier
from ml.text.documents import Document, Label

# The test is on the label's own probability: that finds more wrong labels, and fewer right ones, than the top one.
UNLIKELY = 0.01


class DoubtedLabel(NamedTuple):
    label: Label
    probability: float
    suggested: str


def doubts(model: Classifier, document: Document) -> Iterator[DoubtedLabel]:
    """The labels that the model finds unlikely. A span is passed over if it also has the model's best technique."""
    predictions = model.predict(document.text, document.spans)
    for (span, techniques), probabilities in zip(document.techniques.items(), predictions, strict=True):
        best = ranked(probabilities)[0]
        for technique in techniques:
            if best not in techniques and probabilities.get(technique, 1) < UNLIKELY:
                yield DoubtedLabel(Label(*span, technique), probabilities[technique], best)
