"""From a finder's chances for a span's tokens to a proposal's confidence, and to “No technique here”.

Each is a logistic regression on a few figures of those chances, fitted to articles that the finder was not trained on.
"""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ml import proposals
from ml.measures.scoring import merge, shared_characters
from ml.neural.calibration import fit_near
from ml.text.documents import Document, Span
from ml.text.windows import Tokens

USUAL_WEIGHTS = (-1.0, 0.65, 0.6, 0.25)  # for the confidence, as they come out within PTC train
SPREAD = (1.0, 0.5, 0.5, 0.5)
GOLD_DOUBTED = 0.025  # the share of true spans that may be taken for innocent
LEAST_GOLD = 100  # spans, to tell that share
DRAWS = 2  # of an innocent span, for each true one


class Reading(NamedTuple):
    document: Document
    tokens: Tokens
    chances: Tensor  # (tokens,)

    def figures(self, span: Span) -> Tensor:
        inside = self.tokens.covering(span)
        return figures(self.chances[inside.start : inside.stop])

    def proposed(self) -> list[tuple[Span, float]]:
        """Spans, each with the chance of its surest token."""
        return proposals.decode(self.document.text, self.tokens, self.chances.tolist(), language=self.document.language)


def figures(chances: Tensor) -> Tensor:
    """What the weights multiply: 1, the log-odds of the highest and of the mean chance, and the log of the length."""
    highest, mean = torch.stack([chances.max(), chances.mean()]).logit(1e-6).tolist()
    return torch.tensor([1, highest, mean, math.log(len(chances))], dtype=torch.double)


def log_odds(weights: Sequence[float], found: Tensor) -> Tensor:
    return found @ torch.tensor(weights, dtype=torch.double)


def _regression(yes: Sequence[Tensor], no: Sequence[Tensor], usual: Sequence[float]) -> list[float]:
    rows, outcomes = torch.stack([*yes, *no]), torch.tensor([1.0] * len(yes) + [0.0] * len(no), dtype=torch.double)
    loss = nn.BCEWithLogitsLoss(reduction="sum")
    return fit_near(usual, lambda weights: loss(rows @ weights, outcomes), SPREAD)


def confidence(readings: Sequence[Reading]) -> list[float]:
    """The weights for the chance that a proposal touches a span that people would label."""
    right: list[Tensor] = []
    wrong: list[Tensor] = []
    for reading in readings:
        gold = merge(reading.document.spans)
        for span, _ in reading.proposed():
            (right if shared_characters(span, gold) else wrong).append(reading.figures(span))
    return _regression(right, wrong, USUAL_WEIGHTS) if right or wrong else list(USUAL_WEIGHTS)


def innocent_spans(document: Document, lengths: Sequence[int], draw: random.Random) -> list[Span]:
    """Stretches of about these lengths, of whole words within a line, that touch nothing marked."""
    words = list(document.language.words(document.text))
    marked, found = merge([*document.spans, *document.unjudged]), []
    for length in lengths if words else ():
        first = last = draw.randrange(len(words))
        while last + 1 < len(words) and words[last + 1][1] - words[first][0] <= length:
            last += 1
        span = Span(words[first][0], words[last][1])
        if not shared_characters(span, marked) and "\n" not in document.text[span.start : span.end]:
            found.append(span)
    return found


def innocence(readings: Sequence[Reading]) -> list[float]:
    """The weights whose log-odds are above 0 where to suggest “No technique here”. Empty with too few spans.

    Innocent spans are those where people left the tree, and others that are drawn from the unmarked text.
    """
    gold = [reading.figures(span) for reading in readings for span in reading.document.spans]
    draw, innocent = random.Random(0), list[Tensor]()
    for reading in readings:
        drawn = innocent_spans(reading.document, [span.length for span in reading.document.spans] * DRAWS, draw)
        innocent += map(reading.figures, (*reading.document.negatives, *drawn))
    if min(len(gold), len(innocent)) < LEAST_GOLD:
        return []
    weights = _regression(innocent, gold, (0, 0, -1, 0))
    by_doubt = log_odds(weights, torch.stack(gold)).sort(descending=True).values
    return [round(weights[0] - float(by_doubt[int(GOLD_DOUBTED * (len(gold) + 1)) - 1]), 4), *weights[1:]]
