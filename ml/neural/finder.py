"""The span finder: a small BiLSTM that reads a frozen encoder's token states."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ml import proposals
from ml.codebooks.codebook import Codebook
from ml.neural.features import FrozenEncoder, frozen_encoder
from ml.neural.standardising import Standardising
from ml.neural.training import fit
from ml.progress import Progress
from ml.recipes import Recipe
from ml.store.manifest import Manifest
from ml.text.documents import Document, Span
from ml.text.languages import ENGLISH, Language
from ml.text.windows import Tokens

HIDDEN = 128
READ_TOGETHER = 6  # articles
USUAL_TOKENS = 12  # of a span. Those of a shorter one weigh more, since the measure counts every span alike
MOST_CHARACTERS = 4_000_000  # of the newest articles, whose states take 1.3 GB; PTC train has half that
REJECTED_WEIGHT = 3.0  # of tokens that a person looked at and found no technique in


class Example(NamedTuple):
    states: Tensor  # (tokens, width)
    targets: Tensor  # (tokens,)
    weights: Tensor


class Network(Standardising):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__(width)
        self.dropout = dropout
        self.narrow = nn.Linear(width, HIDDEN)
        self.context = nn.LSTM(HIDDEN, HIDDEN // 2, batch_first=True, bidirectional=True)
        self.decide = nn.Linear(HIDDEN, 1)
        nn.init.constant_(self.decide.bias, -2)  # most tokens are in no span

    def forward(self, states: Tensor) -> Tensor:
        """(windows, tokens, width) to logits, (windows, tokens)."""
        # One mask for a whole window: drawing one for each token would take longer than all the rest.
        scale = nn.functional.dropout(self.scale.expand(len(states), 1, -1), self.dropout, self.training)
        hidden = self.narrow((states - self.mean).mul_(scale)).relu()
        logits: Tensor = self.decide(hidden + self.context(hidden)[0])
        return logits.squeeze(-1)


class Finder:
    def __init__(self, encoder: FrozenEncoder, network: Network, manifest: Manifest) -> None:
        self.encoder, self.network, self.manifest = encoder, network.eval(), manifest

    @classmethod
    def train(cls, recipe: Recipe, codebook: Codebook, documents: Sequence[Document], progress: Progress) -> "Finder":
        """Train on the newest documents. They are settled, so every token outside a span is a negative example."""
        encoder, chosen, characters = frozen_encoder(recipe, progress), [], 0
        for document in reversed(documents):
            if characters < MOST_CHARACTERS:
                chosen.append(document)
                characters += len(document.text)
        examples = []
        for done, document in enumerate(chosen):
            if done % READ_TOGETHER == 0:
                encoder.read_ahead(chosen[done : done + READ_TOGETHER])
            examples += _examples(encoder, document)
            progress("Reading the unmarked text", done + 1, len(chosen))

        network = Network(encoder.encoder.width, recipe.dropout)
        network.measure(torch.cat([example.states for example in examples[:: len(examples) // 50 + 1]]).float())

        def loss_of(batch: list[Example]) -> Tensor:
            states, targets, weights = (pad_sequence(list(part), batch_first=True) for part in zip(*batch, strict=True))
            return nn.functional.binary_cross_entropy_with_logits(network(states), targets, weights, reduction="sum")

        def length(example: Example) -> int:
            return len(example.states)

        def without_loss(stage: str, done: int = 0, total: int = 0, loss: float | None = None) -> None:
            progress("Training the span finder", done, total)  # the loss curve is the classifier's

        fit(network, examples, loss_of, recipe, without_loss, length=length, terms=length)
        return cls(encoder, network, Manifest.of(recipe, codebook, chosen, "cpu", encoder.fingerprint))

    @classmethod
    def load(cls, folder: Path, progress: Progress) -> "Finder":
        manifest = Manifest.read(folder)
        encoder = frozen_encoder(manifest.recipe, progress)
        manifest.require_encoder(encoder.fingerprint)
        network = Network(encoder.encoder.width, manifest.recipe.dropout)
        network.load_state_dict(load_file(folder / "finder.safetensors"))
        return cls(encoder, network, manifest)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        save_file(self.network.state_dict(), folder / "finder.safetensors")
        self.manifest.write(folder)

    @torch.no_grad()
    def chances(self, text: str, language: Language = ENGLISH) -> tuple[Tokens, list[float]]:
        tokens, windows = self.encoder.read(text, language)
        return tokens, torch.cat([self.network(states[None])[0] for states in windows]).sigmoid().tolist()

    def find(self, text: str, language: Language) -> list[tuple[Span, float]]:
        return proposals.decode(text, *self.chances(text, language), language=language)


def _examples(encoder: FrozenEncoder, document: Document) -> list[Example]:
    tokens, windows = encoder.read(document.text, document.language)
    targets, weights = torch.zeros(len(tokens.ids)), torch.ones(len(tokens.ids))
    for spans, weight in (document.negatives, REJECTED_WEIGHT), (document.unjudged, 0):
        for inside in map(tokens.covering, spans):
            weights[inside.start : inside.stop] = weight
    for inside in sorted(map(tokens.covering, document.spans), key=len, reverse=True):
        targets[inside.start : inside.stop] = 1
        weights[inside.start : inside.stop] = max(USUAL_TOKENS / len(inside), 1) ** 0.5
    sizes = [len(states) for states in windows]
    return list(map(Example, windows, targets.split(sizes), weights.split(sizes)))
