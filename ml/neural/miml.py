"""Hierarchical MIML: an encoder, fine-tuned end to end, reads all the spans of a window at once."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ml.documents import Document, Span
from ml.manifest import Manifest
from ml.neural.device import best_device, mixed_precision
from ml.neural.encoder import Encoder
from ml.neural.heads import TECHNIQUES, Heads
from ml.neural.training import fit
from ml.progress import Progress
from ml.recipes import Recipe
from ml.taxonomy import TAXONOMY
from ml.windows import MarkedText, Marker


class Reading(NamedTuple):
    """A window as the network takes it."""

    ids: tuple[int, ...]
    positions: tuple[int, ...]  # of the opening markers to classify


class Network(nn.Module):
    def __init__(self, encoder: Encoder, recipe: Recipe) -> None:
        super().__init__()
        self.encoder, self.recipe = encoder, recipe
        brackets = torch.tensor([encoder.tokenize(bracket).ids[-1] for bracket in (" [", " ]")])
        markers = encoder.embed(brackets).detach().repeat(recipe.lanes, 1)  # <bop0>, <eop0>, <bop1>, …
        self.markers = nn.Parameter(markers + 0.1 * markers.std() * torch.randn_like(markers))
        self.dropout = nn.Dropout()
        self.heads = Heads(encoder.width, recipe.tree_weight)
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = recipe.dropout

    def readings(self, text: str, spans: Sequence[Span], *, each_span_once: bool) -> list[tuple[Reading, list[int]]]:
        """The article's windows, each with the indices of the spans that it is read for."""
        marked = MarkedText(self.encoder.tokenize(text), spans)
        windows = marked.windows(self.recipe.window - 2, self.recipe.stride, each_span_once=each_span_once)
        return [
            (Reading(tuple(map(self._id, w.items)), tuple(w.openings[i] for i in w.spans)), w.spans) for w in windows
        ]

    def _id(self, item: int | Marker) -> int:
        if isinstance(item, Marker):
            return self.encoder.vocabulary + 2 * (item.lane % self.recipe.lanes) + (not item.opens)
        return item

    def forward(self, batch: Sequence[Reading]) -> Tensor:
        """The state at each opening marker: (spans, width)."""
        with mixed_precision(self.markers.device):
            states = self.encoder([reading.ids for reading in batch], self.markers)
        rows = [row for row, reading in enumerate(batch) for _ in reading.positions]
        spans: Tensor = self.dropout(states[rows, [at for reading in batch for at in reading.positions]])
        return spans

    def own_weights(self) -> dict[str, Tensor]:
        return {name: weights for name, weights in self.state_dict().items() if not name.startswith("encoder.")}


class FineTunedModel:
    def __init__(self, network: Network, manifest: Manifest) -> None:
        self.network, self.manifest = network.to(best_device()).eval(), manifest
        # A new span changes only the windows near it.
        self._read = lru_cache(maxsize=4096)(self._read_window)

    @classmethod
    def train(cls, recipe: Recipe, documents: Sequence[Document], progress: Progress) -> "FineTunedModel":
        device = best_device()
        network = Network(Encoder.load(recipe.encoder, recipe.layers, progress), recipe).to(device)
        network.encoder.transformer.get_input_embeddings().requires_grad_(not recipe.freeze_words)

        def loss_of(batch: list[tuple[Reading, list[int]]]) -> Tensor:
            targets = torch.tensor([target for _, targets in batch for target in targets], device=device)
            return network.heads.loss(network.heads(network([reading for reading, _ in batch])), targets).mean()

        examples = [example for document in documents for example in training_examples(network, document)]
        pretrained = [*network.encoder.parameters(), network.markers]
        fit(network, examples, loss_of, recipe, progress, pretrained=pretrained, length=lambda e: len(e[0].ids))
        return cls(network, Manifest.of(recipe, documents, device.type))

    @classmethod
    def load(cls, folder: Path, manifest: Manifest, progress: Progress) -> "FineTunedModel":
        network = Network(Encoder.load(str(folder / "encoder"), progress=progress), manifest.recipe)
        saved = load_file(folder / "heads.safetensors")
        network.load_state_dict(network.state_dict() | {name: saved[name] for name in network.own_weights()})
        return cls(network, manifest)

    def save(self, folder: Path) -> None:
        self.network.encoder.save(folder / "encoder")
        save_file(self.network.own_weights(), folder / "heads.safetensors")
        self.manifest.write(folder)

    def prepare(self, text: str) -> None:
        """Nothing can be done ahead: the markers are part of the input."""

    def predict(self, text: str, spans: Sequence[Span]) -> list[dict[str, float]]:
        found: dict[int, dict[str, float]] = {}
        for reading, indices in self.network.readings(text, spans, each_span_once=True):
            found.update(zip(indices, self._read(reading), strict=True))
        return [found[i] for i in range(len(spans))]

    @torch.inference_mode()
    def _read_window(self, reading: Reading) -> list[dict[str, float]]:
        return self.network.heads.probabilities(self.network([reading]))


def training_examples(network: Network, document: Document) -> list[tuple[Reading, list[int]]]:
    """Windows with their targets. A span with several techniques trains on the rarest (section 3.2)."""
    targets = [TECHNIQUES.index(TAXONOMY.rarest(techniques)) for techniques in document.techniques.values()]
    readings = network.readings(document.text, document.spans, each_span_once=False)
    return [(reading, [targets[i] for i in indices]) for reading, indices in readings]
