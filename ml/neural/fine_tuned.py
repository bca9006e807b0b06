"""An encoder fine-tuned end to end under the heads: MIML, the single-instance baselines, and Solomon's."""

import copy
import threading
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import torch
from cachetools import LRUCache
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ml.codebooks.codebook import Codebook
from ml.neural.checkpoints import Checkpoint
from ml.neural.classifier import Classifier, Marked
from ml.neural.cores import spread
from ml.neural.device import best_device, mixed_precision
from ml.neural.encoder import Encoder
from ml.neural.heads import Heads, cue_network, targets_of
from ml.neural.readings import WindowInput, readings
from ml.neural.training import fit
from ml.progress import Progress
from ml.recipes import Recipe
from ml.text.cues import cues
from ml.text.documents import Document, Span
from ml.text.languages import Language

# A CPU's fused attention cannot drop out, and the unfused kind costs the square of the window.
CPU_WINDOW_WITH_ATTENTION_DROPOUT = 256
CPU_TOKENS_AT_ONCE = 2048  # a CPU that runs out of memory gets no second try
GPU_TOKENS_IN_BATCH = 16_384  # in prediction, padding included


class Example(NamedTuple):
    reading: WindowInput
    targets: Tensor  # (spans, techniques)
    cues: Tensor  # (spans, cues), of which a recipe may take none


class Network(nn.Module):
    def __init__(self, encoder: Encoder, recipe: Recipe, codebook: Codebook) -> None:
        super().__init__()
        self.encoder = encoder
        brackets = torch.tensor([encoder.tokenize(bracket).ids[-1] for bracket in (" [", " ]")])
        markers = encoder.embed(brackets).detach().repeat(recipe.lanes, 1)  # <bop0>, <eop0>, <bop1>, …
        self.markers = nn.Parameter(markers + 0.1 * markers.std() * torch.randn_like(markers))
        self.dropout = nn.Dropout()
        self.heads = Heads(encoder.width, recipe, codebook)
        self.cues = cue_network(codebook) if recipe.cues else None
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

    def logits(self, vectors: Tensor) -> Tensor:
        """From each span's state, which is followed by any cues."""
        states, its_cues = vectors[:, : self.encoder.width], vectors[:, self.encoder.width :]
        logits: Tensor = self.heads(states, self.cues(its_cues) if self.cues else None)
        return logits

    def own_weights(self) -> dict[str, Tensor]:
        return {name: weights for name, weights in self.state_dict().items() if not name.startswith("encoder.")}


class FineTuned(Classifier):
    def __init__(self, network: Network, recipe: Recipe, codebook: Codebook) -> None:
        self.network, self.recipe, self.codebook = network.to(best_device()).eval(), recipe, codebook
        # A CPU is quickest with one window on each core.
        self.tokens_in_batch = 0 if best_device().type == "cpu" else GPU_TOKENS_IN_BATCH
        self._read: LRUCache[WindowInput, Tensor] = LRUCache(4096)  # a new span changes only the windows near it
        self._reading = threading.Lock()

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
        its_cues = self._cues(Marked.of(document))
        return [Example(reading, targets[indices], its_cues[indices]) for reading, indices in windows]

    def _cues(self, article: Marked) -> Tensor:
        return torch.tensor(cues(*article)) if self.recipe.cues else torch.zeros(len(article.spans), 0)

    def fit(self, documents: Sequence[Document], progress: Progress) -> None:
        checkpoint = Checkpoint(self.recipe, self.codebook, documents)
        self.fit_examples([example for d in documents for example in self.examples(d)], progress, checkpoint)

    def fit_examples(self, examples: list[Example], progress: Progress, checkpoint: Checkpoint | None = None) -> None:
        network, recipe, device = self.network, self.recipe, self.network.markers.device
        network.encoder.transformer.get_input_embeddings().requires_grad_(not recipe.freeze_words)

        def loss_of(batch: list[Example]) -> Tensor:
            states, its_cues = network([one.reading for one in batch]), torch.cat([one.cues for one in batch])
            logits = network.logits(torch.cat([states, its_cues.to(device)], dim=1))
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
        return self.vectors_of([Marked(text, spans, language)])[0]

    def vectors_of(self, articles: Sequence[Marked]) -> list[Tensor]:
        cut = [readings(self.network.encoder, self.recipe, *article, each_span_once=True) for article in articles]
        states = self._states([reading for windows in cut for reading, _ in windows])
        found = []
        for article, windows in zip(articles, cut, strict=True):
            rows = {i: row for reading, indices in windows for i, row in zip(indices, states[reading], strict=True)}
            found.append(torch.cat([torch.stack([rows[i] for i in sorted(rows)]), self._cues(article)], dim=1))
        return found

    def _states(self, windows: Sequence[WindowInput]) -> dict[WindowInput, Tensor]:
        if self.network.training:  # it is scored on the way, with the current weights and past the cache
            found = self._encode(self.network.eval(), windows)
            self.network.train()
            return found
        with self._reading:
            known = {window: self._read[window] for window in windows if window in self._read}
        new = self._encode(self._serving, [window for window in windows if window not in known])
        with self._reading:
            self._read.update(new)
        return known | new

    def _encode(self, network: Network, windows: Sequence[WindowInput]) -> dict[WindowInput, Tensor]:
        """Windows of like length share a batch, whichever articles they are of."""
        batches: list[list[WindowInput]] = []
        for window in sorted(set(windows), key=lambda window: (-len(window.ids), window)):
            if not batches or (len(batches[-1]) + 1) * len(batches[-1][0].ids) > self.tokens_in_batch:
                batches.append([])
            batches[-1].append(window)

        @torch.no_grad()
        def run(batch: list[WindowInput]) -> Sequence[Tensor]:
            states: Sequence[Tensor] = network(batch).cpu().split([len(window.positions) for window in batch])
            return states

        encoded = spread(run, batches, network.markers.device)
        return dict(zip(chain.from_iterable(batches), chain.from_iterable(encoded), strict=True))

    @torch.no_grad()
    def distributions(self, vectors: Tensor) -> Tensor:
        return self.network.logits(vectors.to(self.network.markers.device)).softmax(-1).cpu()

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
