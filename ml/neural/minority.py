"""Solomon's minority classifiers (Raj et al. 2020, section 2.3): one against each other technique."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import decided
from ml.progress import Progress
from ml.recipes import Recipe
from ml.text.documents import Document, Span
from ml.text.languages import Language


def labelled_vectors(
    vectors_of: Callable[[str, Sequence[Span], Language], Tensor],
    codebook: Codebook,
    documents: Sequence[Document],
    progress: Progress,
) -> tuple[Tensor, Tensor]:
    """The vector of every label's span, and its technique's index."""
    rows: list[Tensor] = []
    targets: list[int] = []
    for done, document in enumerate(map(decided, documents), 1):
        if document.labels:
            vectors = vectors_of(document.text, document.spans, document.language)
            for vector, techniques in zip(vectors, document.techniques.values(), strict=True):
                rows += [vector] * len(techniques)
                targets += map(list(codebook.techniques).index, techniques)
        progress("Reading the labelled spans", done, len(documents))
    return torch.stack(rows), torch.tensor(targets)


def fit_minority(
    recipe: Recipe, codebook: Codebook, vectors: Tensor, targets: Tensor, progress: Progress
) -> dict[str, Tensor]:
    """For each minority technique, its logistic regressions, with the bias last: (others, width + 1).

    A pair with no examples on one side gets no classifier.
    """
    weights, techniques = {}, list(codebook.techniques)
    for done, technique in enumerate(recipe.minority):
        progress("Fitting the minority classifiers", done, len(recipe.minority))
        own = vectors[targets == techniques.index(technique)]
        others = [vectors[targets == t] for t in targets.unique().tolist() if techniques[t] != technique]
        if len(own) and others:
            weights[technique] = torch.stack([_one_versus_one(own, other) for other in others])
    return weights


def _one_versus_one(own: Tensor, other: Tensor) -> Tensor:
    """A logistic regression of `own` against `other`. `own` is oversampled: a row drawn k times gets weight k."""
    from sklearn.linear_model import LogisticRegression  # here, since it takes a worker two seconds to load

    drawn = torch.randint(len(own), (max(len(other) - len(own), 0),))
    counts = torch.cat([1 + drawn.bincount(minlength=len(own)), torch.ones(len(other))])
    classes = [1] * len(own) + [0] * len(other)
    fitted = LogisticRegression(max_iter=1000).fit(torch.cat([own, other]).numpy(), classes, counts.numpy())
    return torch.tensor([*fitted.coef_[0], fitted.intercept_[0]], dtype=torch.float)


def confidences(weights: dict[str, Tensor], vectors: Tensor) -> list[dict[str, float]]:
    """Each span's confidence by minority technique: the mean of that technique's one-versus-one probabilities."""
    means = {t: (vectors @ w[:, :-1].T + w[:, -1]).sigmoid().mean(1).tolist() for t, w in weights.items()}
    return [{technique: column[row] for technique, column in means.items()} for row in range(len(vectors))]
