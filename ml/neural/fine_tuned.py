"""An encoder fine-tuned end to end under the heads: MIML, the single-instance baselines, and Solomon's."""

import copy
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ml.codebooks.codebook import Codebook
from ml.neural.checkpoints import Checkpoint
from ml.neural.cores import spread
from ml.neural.device import best_device, mixed_precision
from ml.neural.encoder import Encoder
from ml.neural.heads import Heads, targets_of
from ml.neural.readings import WindowInput, readings
from ml.neural.training import fit
from ml.progress import Progress
from ml.recipes import Recipe
from ml.text.documents import Document, Span
from ml.text.languages import Language

# A CPU's fused attention cannot drop out, and the unfused kind costs the square of the window.
CPU_WINDOW_WITH_ATTENTION_DROPOUT = 256
CPU_TOKENS_AT_ONCE = 2048  # a CPU that runs out of memory gets no second try


class Example(NamedTuple):
    reading: WindowInput
    targets: Tensor  # (spans, techniques)


class Network(nn.Module):
    def __init__(self, encoder: Encoder, recipe: Recipe, codebook: Codebook) -> None:
        super().__init__()
        self.encoder = encoder
        brackets = torch.tensor([encoder.tokenize(bracket).ids[-1] for bracket in (" [", " ]")])
        markers = encoder.embed(brackets).detach().repeat(recipe.lanes, 1)  # <bop0>, <eop0>, <bop1>, …
        self.markers = nn.Parameter(markers + 0.1 * markers.std() * torch.randn_like(markers))
        self.dropout = nn.Dropout()
        self.heads = Heads(encoder.width, recipe, codebook)
        is_too_slow = best_device().type == "cpu" and recipe.window > CPU_WINDOW_WITH_ATTENTION_DROPOUT
        for name, module in self.named_modules():
            if isinstance(module, nn.Dropout):
                module.p = 0 if is_too_slow and name.endswith("attention.self.dropout") else recipe.dropout

    def forward(self, batch: Sequence[WindowInput]) -> Tensor:
        """The state that stands for each span: (spans, width)."""
        with mixed_precision(self.markers.device):
            states = self.encoder([reading.ids for reading in batch], self.markers)
        rows = [row for row, reading in enumerate(batch) for _ in reading.positions]
        spans: Tensor = self.dropout(states[rows, [at for reading in batch for at in reading.positions]])
        return spans.float()

    def own_weights(self) -> dict[str, Tensor]:
        return {name: weights for name, weights in self.state_dict().items() if not name.startswith("encoder.")}


class FineTuned:
    fingerprint = ""  # the encoder's weights are saved with it

    def __init__(self, network: Network, recipe: Recipe, codebook: Codebook) -> None:
        self.network, self.recipe, self.codebook = network.to(best_device()).eval(), recipe, codebook
        self._read = lru_cache(maxsize=4096)(self._read_window)  # a new span changes only the windows near it

    @classmethod
    def untrained(cls, recipe: Recipe, codebook: Codebook, progress: Progress) -> "FineTuned":
        return cls(Network(Encoder.load(recipe.encoder, recipe.layers, progress), recipe, codebook), recipe, codebook)

    @classmethod
    def load(cls, folder: Path, recipe: Recipe, codebook: Codebook, progress: Progress) -> "FineTuned":
        network = Network(Encoder(str(folder / "encoder"), None, local=True), recipe, codebook)
        saved = load_file(folder / "heads.safetensors")
        network.load_state_dict(network.state_dict() | {name: saved[name] for name in network.own_weights()})
        return cls(network, recipe, codebook)

    def save(self, folder: Path) -> None:
        self.network.encoder.save(folder / "encoder")
        save_file(self.network.own_weights(), folder / "heads.safetensors")

    def examples(self, document: Document) -> list[Example]:
        targets = targets_of(document.techniques.values(), self.recipe, self.codebook)
        windows = readings(
            self.network.encoder, self.recipe, document.text, document.spans, document.language, each_span_once=False
        )
        return [Example(reading, targets[indices]) for reading, indices in windows]

    def fit(self, documents: Sequence[Document], progress: Progress) -> None:
        checkpoint = Checkpoint(self.recipe, self.codebook, documents)
        self.fit_examples([example for d in documents for example in self.examples(d)], progress, checkpoint)

    def fit_examples(self, examples: list[Example], progress: Progress, checkpoint: Checkpoint | None = None) -> None:
        network, recipe, device = self.network, self.recipe, self.network.markers.device
        network.encoder.transformer.get_input_embeddings().requires_grad_(not recipe.freeze_words)

        def loss_of(batch: list[Example]) -> Tensor:
            logits = network.heads(network([example.reading for example in batch]))
            return network.heads.loss(logits, torch.cat([example.targets for example in batch]).to(device)).sum()

        def length(example: Example) -> int:
            return len(example.reading.ids)

        fit(
            network,
            examples,
            loss_of,
            recipe,
            progress,
            body=[*network.encoder.parameters(), network.markers],
            length=length,
            terms=lambda example: len(example.targets),
            at_once=max(CPU_TOKENS_AT_ONCE // max(1, *map(length, examples)), 1) if device.type == "cpu" else None,
            checkpoint=checkpoint,
        )

    def prepare(self, text: str, language: Language) -> None:
        """Nothing can be done ahead: what is marked is part of the input."""

    def vectors(self, text: str, spans: Sequence[Span], language: Language) -> Tensor:
        windows = readings(self.network.encoder, self.recipe, text, spans, language, each_span_once=True)
        if self.network.training:
            vectors = [self._read_now(reading) for reading, _ in windows]
        else:
            vectors = spread(self._read, [reading for reading, _ in windows], self._serving.markers.device)
        found = {
            i: row
            for (_, indices), rows in zip(windows, vectors, strict=True)
            for i, row in zip(indices, rows, strict=True)
        }
        return torch.stack([found[i] for i in range(len(spans))])

    @torch.no_grad()
    def distributions(self, vectors: Tensor) -> Tensor:
        logits: Tensor = self.network.heads(vectors.to(self.network.markers.device))
        return logits.softmax(-1).cpu()

    @cached_property
    def _serving(self) -> Network:
        """The network that predicts: a quantised copy where that is faster, since quantising cannot be undone."""
        if not (self.recipe.int8 and self.network.encoder.can_quantise):
            return self.network
        shared: dict[int, object] = {
            id(part): part for part in (self.network.encoder.tokenizer, *self.network.parameters())
        }
        network = copy.deepcopy(self.network, shared)
        network.encoder.quantise()
        return network

    @torch.no_grad()
    def _read_window(self, reading: WindowInput) -> Tensor:
        vectors: Tensor = self._serving([reading])
        return vectors.cpu()

    @torch.no_grad()
    def _read_now(self, reading: WindowInput) -> Tensor:
        """Encode a window in the middle of training, with the current weights and past the cache."""
        vectors: Tensor = self.network.eval()([reading])
        self.network.train()
        return vectors.cpu()
