"""Making a model's probabilities true, with a few weights that are fitted to labels that it was not trained on.

The first weight scales its log-probabilities. Any others are the second pass, and weigh the answers for other spans:
all, those with the same stems, those in its line, and the two next to it.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate

import torch
from torch import Tensor

from ml.neural.classifier import Marked
from ml.text.documents import Document, count_labels
from ml.text.passages import line_of


def set_aside(documents: Sequence[Document], labels: float) -> tuple[list[Document], list[Document]]:
    """The documents to train on, and others with about so many labels, but never a third of all. They keep order."""
    aside: set[int] = set()
    found, most = 0, count_labels(documents) / 3
    for at in random.Random(0).sample(range(len(documents)), len(documents)):
        if found < labels and found + len(documents[at].labels) <= most:
            aside.add(at)
            found += len(documents[at].labels)
    return [d for at, d in enumerate(documents) if at not in aside], [documents[at] for at in sorted(aside)]


def first_with(documents: Sequence[Document], labels: int) -> list[Document]:
    """The first labelled documents, up to the one that brings their labels to this number."""
    labelled = [document for document in documents if document.labels]
    before = accumulate((len(document.labels) for document in labelled), initial=0)
    return [document for document, count in zip(labelled, before, strict=False) if count < labels]


def fit_near(usual: Sequence[float], loss_of: Callable[[Tensor], Tensor], spread: Sequence[float]) -> list[float]:
    """The likeliest weights, where each is expected within `spread` of its `usual` value. The loss is a sum."""
    prior = torch.tensor(usual, dtype=torch.double)
    weights = prior.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimizer.zero_grad()
        loss = loss_of(weights) + (((weights - prior) / torch.tensor(spread)) ** 2).sum() / 2
        torch.autograd.backward(loss)
        return loss

    with torch.enable_grad():
        optimizer.step(closure)
    return [round(weight, 4) for weight in weights.tolist()]


def terms(article: Marked, probabilities: Tensor, *, second_pass: bool) -> Tensor:
    """What the weights multiply: (spans, techniques, weights)."""
    own = probabilities.clamp(min=1e-12).log()
    if not second_pass:
        return own[..., None]
    text, spans, language = article
    stems = [language.stems(text[span.start : span.end]) or span for span in spans]
    groups: list[Sequence[Hashable]] = [[0] * len(spans), stems, [line_of(text, span).start for span in spans]]
    order = torch.tensor(sorted(range(len(spans)), key=spans.__getitem__))
    padded = torch.nn.functional.pad(probabilities[order], (0, 0, 1, 1))
    beside = ((padded[:-2] + padded[2:]) / 2)[order.argsort()]
    return torch.stack([own, *(_of_others(probabilities, keys) for keys in groups), beside], dim=-1)


def _of_others(probabilities: Tensor, keys: Sequence[Hashable]) -> Tensor:
    """For each span, the probabilities of the others with its key. One counts half, and many as their mean."""
    numbers: defaultdict[Hashable, int] = defaultdict(lambda: len(numbers))
    group = torch.tensor([numbers[key] for key in keys])
    sums = torch.zeros_like(probabilities).index_add(0, group, probabilities)
    return (sums[group] - probabilities) / group.bincount()[group, None]


def apply(weights: Sequence[float], article: Marked, probabilities: Tensor) -> Tensor:
    found = terms(article, probabilities, second_pass=len(weights) > 1)
    return (found @ torch.tensor(weights, dtype=found.dtype)).softmax(-1)


def fit(found: Tensor, targets: Tensor, usual: float) -> list[float]:
    """The weights for these `terms`. Any of a span's techniques is a right answer. `usual` is the first's default."""
    others = found.shape[-1] - 1

    def loss_of(weights: Tensor) -> Tensor:
        return -(found.double() @ weights).log_softmax(-1).masked_fill(targets == 0, -1e9).logsumexp(-1).sum()

    return fit_near([usual, *[0] * others], loss_of, [0.3, *[1] * others])
