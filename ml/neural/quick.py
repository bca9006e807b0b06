"""`quick` and `starter`: the flat and tree heads on a frozen encoder."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ml.documents import Document, Span, count_labels
from ml.errors import Refusal
from ml.manifest import Manifest
from ml.neural.features import FrozenEncoder, frozen_encoder
from ml.neural.heads import TECHNIQUES, Heads
from ml.neural.training import fit
from ml.progress import Progress
from ml.recipes import Recipe
from ml.starter import starter_documents
from ml.taxonomy import TAXONOMY

CUE_GAIN = 15.0  # a few dozen cues must hold their own against thousands of state dimensions
EXAMPLES_HALVED_AT = 500  # real labels


class Network(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, width: int, recipe: Recipe) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.heads = Heads(width, recipe.tree_weight)

    def standardise(self, features: Tensor) -> Tensor:
        return (features - self.mean) * self.scale


class FrozenModel:
    def __init__(self, encoder: FrozenEncoder, network: Network, manifest: Manifest) -> None:
        self.encoder, self.network, self.manifest = encoder, network.eval(), manifest

    @classmethod
    def train(cls, recipe: Recipe, documents: Sequence[Document], cache: Path, progress: Progress) -> "FrozenModel":
        """Fit to the documents and to the starter examples, which count for less as labels grow."""
        encoder = frozen_encoder(recipe, cache, progress)
        examples, example_targets = _rows(encoder, starter_documents(), "Reading the example passages", progress)
        real, real_targets = _rows(encoder, documents, "Reading the articles", progress)
        features, targets = torch.stack(examples + real), torch.tensor(example_targets + real_targets)
        is_example = torch.arange(len(targets)) < len(examples)
        weights = torch.where(is_example, 1 / (1 + count_labels(documents) / EXAMPLES_HALVED_AT), 1.0)

        network = Network(features.shape[1], recipe)
        network.mean = features.mean(0)
        network.scale[: encoder.width] = 1 / (features[:, : encoder.width].std(0) + 1e-6)
        network.scale[encoder.width :] = CUE_GAIN
        features = network.standardise(features)

        # The examples come in other proportions than techniques do in news. Shifting their logits by
        # the ratio leaves the heads to learn the proportions of news (logit adjustment).
        prior = _shares(torch.tensor([TAXONOMY.techniques[t].frequency for t in TECHNIQUES]))
        shift = (_shares(targets[is_example].bincount()) / prior).log()
        network.heads.start_from(prior)

        def loss_of(rows: list[int]) -> Tensor:
            batch = features[rows]
            batch[:, : encoder.width] = nn.functional.dropout(batch[:, : encoder.width], recipe.dropout)
            shifted = (network.heads(batch) + is_example[rows, None] * shift).log_softmax(-1)
            return (network.heads.loss(shifted, targets[rows]) * weights[rows]).mean()

        fit(network, range(len(targets)), loss_of, recipe, progress)
        device = encoder.encoder.transformer.device.type
        return cls(encoder, network, Manifest.of(recipe, documents, device, encoder.fingerprint))

    @classmethod
    def load(cls, folder: Path, manifest: Manifest, cache: Path, progress: Progress) -> "FrozenModel":
        encoder = frozen_encoder(manifest.recipe, cache, progress)
        if encoder.fingerprint != manifest.encoder_fingerprint:
            raise Refusal(f"The encoder {manifest.recipe.encoder} has changed since this model was trained on it.")
        saved = load_file(folder / "heads.safetensors")
        network = Network(len(saved["mean"]), manifest.recipe)
        network.load_state_dict(saved)
        return cls(encoder, network, manifest)

    def save(self, folder: Path) -> None:
        save_file(self.network.state_dict(), folder / "heads.safetensors")
        self.manifest.write(folder)

    def prepare(self, text: str) -> None:
        self.encoder.prepare(text)

    @torch.no_grad()
    def predict(self, text: str, spans: Sequence[Span]) -> list[dict[str, float]]:
        if not spans:
            return []
        return self.network.heads.probabilities(self.network.standardise(self.encoder.features(text, spans)))


def _rows(
    encoder: FrozenEncoder, documents: Sequence[Document], stage: str, progress: Progress
) -> tuple[list[Tensor], list[int]]:
    """Features and target of every label."""
    rows: list[Tensor] = []
    targets: list[int] = []
    for done, document in enumerate(documents, 1):
        if document.labels:
            features = encoder.features(document.text, document.spans, keep=True)
            for row, techniques in zip(features, document.techniques.values(), strict=True):
                rows += [row] * len(techniques)
                targets += map(TECHNIQUES.index, techniques)
        progress(stage, done, len(documents))
    return rows, targets


def _shares(counts: Tensor) -> Tensor:
    return counts / counts.sum()
