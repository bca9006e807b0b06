"""How alike two spans are, by the frozen encoder's mean state over each. It needs no trained model."""

from collections.abc import Sequence

import torch

from ml.neural.features import frozen_encoder
from ml.progress import Progress
from ml.recipes import Recipe
from ml.text.documents import Span
from ml.text.languages import ENGLISH, Language

LEAST_TO_CENTRE = 30


class Likeness:
    """Vectors by the encoder of `quick` or of `quick-multilingual`. Only those of one `encoder` can be compared."""

    def __init__(self, recipe: Recipe, progress: Progress) -> None:
        self.recipe = recipe
        self._frozen = frozen_encoder(self.recipe, progress)
        self.encoder = self._frozen.fingerprint

    def vector(self, text: str, span: Span, language: Language = ENGLISH) -> bytes:
        self.recipe.require_reading(language)
        return self._frozen.states(text, span, language).mean(0).half().numpy().tobytes()


def _matrix(vectors: Sequence[bytes | memoryview]) -> torch.Tensor:
    return torch.frombuffer(bytearray().join(vectors), dtype=torch.float16).view(len(vectors), -1).float()


class Neighbours:
    def __init__(self, vectors: Sequence[bytes | memoryview]) -> None:
        matrix = _matrix(vectors)  # (spans, width)
        self._mean, self._scale = torch.zeros(1), torch.ones(1)
        if len(vectors) >= LEAST_TO_CENTRE:  # or a few channels that are large in every span would decide
            self._mean = matrix.mean(0)
            self._scale = matrix.sub_(self._mean).norm(dim=0) + 1e-6
        self._directions = torch.nn.functional.normalize(matrix.div_(self._scale))

    def rank(self, vector: bytes) -> list[int]:
        """The indices of the stored vectors, nearest to `vector` first, by cosine."""
        cosines = self._directions @ ((_matrix([vector])[0] - self._mean) / self._scale)
        return cosines.argsort(descending=True, stable=True).tolist()
