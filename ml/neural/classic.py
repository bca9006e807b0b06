"""Solomon's baselines that train no network: logistic regression on length, and SVMs on embeddings."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from ml.codebooks.codebook import Codebook
from ml.errors import Refusal
from ml.neural.classifier import Classifier
from ml.neural.device import best_device
from ml.neural.encoder import Encoder
from ml.neural.minority import labelled_vectors
from ml.neural.readings import readings
from ml.progress import Progress
from ml.recipes import Recipe
from ml.text.documents import Document, Span
from ml.text.languages import Language


class Classic(Classifier):
    """A scikit-learn classifier. That could only be pickled, so its training vectors are saved, and loading refits."""

    def __init__(self, recipe: Recipe, codebook: Codebook, progress: Progress) -> None:
        self.recipe, self.codebook = recipe, codebook
        self.encoder = None
        if recipe.classifier != "length":
            self.encoder = Encoder.load(recipe.encoder, recipe.layers, progress).to(best_device()).eval()
        self.fingerprint = self.encoder.fingerprint() if self.encoder else ""

    @classmethod
    def untrained(cls, recipe: Recipe, codebook: Codebook, progress: Progress) -> "Classic":
        return cls(recipe, codebook, progress)

    @classmethod
    def load(cls, folder: Path, recipe: Recipe, codebook: Codebook, progress: Progress) -> "Classic":
        classic = cls(recipe, codebook, progress)
        classic._solve(load_file(folder / "vectors.safetensors"))
        return classic

    def save(self, folder: Path) -> None:
        save_file(self._data, folder / "vectors.safetensors")

    def fit(self, documents: Sequence[Document], progress: Progress) -> None:
        vectors, targets = labelled_vectors(self.vectors, self.codebook, documents, progress)
        progress("Fitting")
        self._solve({"vectors": vectors, "targets": targets})

    def _solve(self, data: dict[str, Tensor]) -> None:
        if len(data["targets"].unique()) < 2:
            raise Refusal(f"{self.recipe.name} needs labels of at least two techniques.")
        # Here, since they take a worker two seconds to load.
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import SVC

        self._data = data
        self._solver = SVC(kernel=self.recipe.classifier) if self.encoder else LogisticRegression(max_iter=5000)
        self._solver.fit(data["vectors"].numpy(), data["targets"].numpy())

    def prepare(self, text: str, language: Language) -> None:
        """Nothing can be done ahead."""

    @torch.no_grad()
    def vectors(self, text: str, spans: Sequence[Span], language: Language) -> Tensor:
        if self.encoder is None:
            return torch.tensor([[float(span.length)] for span in spans])
        fragments = [r.ids for r, _ in readings(self.encoder, self.recipe, text, spans, language, each_span_once=True)]
        return torch.stack([self.encoder([ids])[0].mean(0).cpu() for ids in fragments])

    def distributions(self, vectors: Tensor) -> Tensor:
        """A softmax over decision values: good for ranking, and no more."""
        values = torch.tensor(self._solver.decision_function(vectors.numpy()), dtype=torch.float)
        logits = torch.full((len(vectors), len(self.codebook.techniques)), -torch.inf)
        logits[:, self._solver.classes_] = values if values.ndim == 2 else torch.stack([0 * values, values], dim=1)
        return logits.softmax(-1).expand(2, -1, -1)
