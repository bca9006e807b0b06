"""The span finder: a small BiLSTM that reads a frozen encoder's token states."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ml import proposals
from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import decided
from ml.neural import finder_calibration as calibrating
from ml.neural.calibration import set_aside
from ml.neural.cores import one_core
from ml.neural.features import FrozenEncoder, frozen_encoder
from ml.neural.finder_calibration import Reading
from ml.neural.standardising import Standardising
from ml.neural.training import fit
from ml.progress import Progress, without_loss
from ml.recipes import Recipe
from ml.store.manifest import Manifest
from ml.text.documents import Document, Span, count_labels
from ml.text.languages import ENGLISH, Language
from ml.text.windows import Tokens

HIDDEN = 128
READ_TOGETHER = 6  # articles
USUAL_TOKENS = 12  # of a span. Those of a shorter one weigh more, since the measure counts every span alike
MOST_CHARACTERS = 4_000_000  # of the newest articles, whose states take 1.3 GB; PTC train has half that
REJECTED_WEIGHT = 3.0  # of tokens that a person looked at and found no technique in
SECOND_TASK_WEIGHT = 0.5
# With enough labels, some are set aside to calibrate on. Unless very many are left, it then trains again on all.
LEAST_TO_CALIBRATE, LABELS_SET_ASIDE, SPARES_THEM_FROM = 300, 600, 4000


class Example(NamedTuple):
    states: Tensor  # (tokens, width)
    targets: Tensor  # (tokens, 1 + techniques): whether it is in any span, and in one of each technique
    weights: Tensor


class Network(Standardising):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__(width)
        self.dropout = dropout
        self.narrow = nn.Linear(width, HIDDEN)
        self.context = nn.LSTM(HIDDEN, HIDDEN // 2, batch_first=True, bidirectional=True)
        self.decide = nn.Linear(HIDDEN, 1)
        nn.init.constant_(self.decide.bias, -2)  # most tokens are in no span

    def read(self, states: Tensor) -> Tensor:
        """(windows, tokens, width) to (windows, tokens, HIDDEN)."""
        # One mask for a whole window: drawing one for each token would take longer than all the rest.
        scale = nn.functional.dropout(self.scale.expand(len(states), 1, -1), self.dropout, self.training)
        hidden: Tensor = self.narrow((states - self.mean).mul_(scale)).relu()
        return hidden.add(self.context(hidden)[0])

    def forward(self, states: Tensor) -> Tensor:
        """Each token's logit: (windows, tokens)."""
        logits: Tensor = self.decide(self.read(states))
        return logits.squeeze(-1)


class Finder:
    def __init__(self, encoder: FrozenEncoder, networks: Sequence[Network], manifest: Manifest) -> None:
        """It takes the mean of its `networks`."""
        self.encoder, self.networks, self.manifest = encoder, [network.eval() for network in networks], manifest
        self._chances_in = lru_cache(maxsize=256)(self._read_window)  # by identity: the encoder caches its states

    @classmethod
    def train(cls, recipe: Recipe, codebook: Codebook, documents: Sequence[Document], progress: Progress) -> "Finder":
        """Train on the newest documents. They are settled, so every token outside a span is a negative example."""
        encoder, chosen, characters = frozen_encoder(recipe, progress), [], 0
        for document in reversed(documents):
            if characters < MOST_CHARACTERS:
                chosen.append(document)
                characters += len(document.text)
        examples = {}
        for done, document in enumerate(chosen):
            if done % READ_TOGETHER == 0:
                encoder.read_ahead(chosen[done : done + READ_TOGETHER])
            examples[id(document)] = _examples(encoder, codebook, document)
            progress("Reading the unmarked text", done + 1, len(chosen))

        def fitted_to(some: Sequence[Document]) -> list[Network]:
            own = [example for document in some for example in examples[id(document)]]
            return [_fit(replace(recipe, seed=recipe.seed + n), own, progress) for n in range(recipe.finders)]

        labels, manifest = count_labels(chosen), Manifest.of(recipe, codebook, chosen, "cpu", encoder.fingerprint)
        training, aside = set_aside(chosen, LABELS_SET_ASIDE if labels >= LEAST_TO_CALIBRATE else 0)
        finder = cls(encoder, fitted_to(training), manifest)
        readings = [Reading(d, *finder.chances(d.text, d.language)) for d in aside]
        weights = {"calibration": calibrating.confidence(readings), "innocence": calibrating.innocence(readings)}
        networks = fitted_to(chosen) if aside and labels < SPARES_THEM_FROM else finder.networks
        return cls(encoder, networks, replace(manifest, **weights))  # type: ignore[arg-type]

    @classmethod
    def load(cls, folder: Path, progress: Progress) -> "Finder":
        manifest = Manifest.read(folder)
        encoder = frozen_encoder(manifest.recipe, progress)
        manifest.require_encoder(encoder.fingerprint)
        networks = [Network(encoder.encoder.width, manifest.recipe.dropout) for _ in range(manifest.recipe.finders)]
        _as_one(networks).load_state_dict(load_file(folder / "finder.safetensors"))
        return cls(encoder, networks, manifest)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        save_file(_as_one(self.networks).state_dict(), folder / "finder.safetensors")
        self.manifest.write(folder)

    @torch.no_grad()
    @one_core()
    def _read_window(self, states: Tensor) -> Tensor:
        return torch.stack([network(states[None])[0] for network in self.networks]).sigmoid().mean(0)

    def chances(self, text: str, language: Language = ENGLISH) -> tuple[Tokens, Tensor]:
        """Each token's chance of lying in a span."""
        tokens, windows = self.encoder.read(text, language)
        return tokens, torch.cat(list(map(self._chances_in, windows)))

    def find(self, text: str, language: Language) -> list[tuple[Span, float]]:
        """Spans with their confidence. A finder of format 1 has no calibration, and gives its surest token's chance."""
        reading, weights = (
            Reading(Document("", text, language=language), *self.chances(text, language)),
            self.manifest.calibration,
        )
        found = [
            (span, float(calibrating.log_odds(weights, reading.figures(span)).sigmoid()) if weights else surest)
            for span, surest in reading.proposed()
        ]
        return [(span, confidence) for span, confidence in found if confidence >= proposals.LEAST_CONFIDENCE]

    def is_innocent(self, text: str, span: Span, language: Language) -> bool:
        if not self.manifest.innocence:
            return False
        windows = self.encoder.windows_at(text, self.encoder.tokens(text, language).covering(span), language)
        chances = torch.cat([self._chances_in(states)[part] for states, part in windows])
        return bool(calibrating.log_odds(self.manifest.innocence, calibrating.figures(chances)) > 0)


def _as_one(networks: Sequence[Network]) -> nn.Module:
    return nn.ModuleList(networks) if networks[1:] else networks[0]


@one_core()
def _fit(recipe: Recipe, examples: Sequence[Example], progress: Progress) -> Network:
    """Naming each token's techniques is a second task, whose head is dropped afterwards."""
    network = Network(examples[0].states.shape[1], recipe.dropout)
    network.measure(torch.cat([example.states for example in examples[:: len(examples) // 50 + 1]]).float())
    naming = nn.Linear(HIDDEN, examples[0].targets.shape[1] - 1)
    nn.init.constant_(naming.bias, -5)

    def loss_of(batch: list[Example]) -> Tensor:
        states, targets, weights = (pad_sequence(list(part), batch_first=True) for part in zip(*batch, strict=True))
        hidden = network.read(states)
        logits = torch.cat([network.decide(hidden), naming(hidden)], dim=-1)
        losses = nn.functional.binary_cross_entropy_with_logits(logits, targets, weights[..., None], reduction="none")
        return losses[..., 0].sum() + SECOND_TASK_WEIGHT * losses[..., 1:].sum()

    def length(example: Example) -> int:
        return len(example.states)

    both, told = nn.ModuleList([network, naming]), without_loss(progress, "Training the span finder")
    fit(both, examples, loss_of, recipe, told, length=length, terms=length)
    return network


def _examples(encoder: FrozenEncoder, codebook: Codebook, document: Document) -> list[Example]:
    tokens, windows = encoder.read(document.text, document.language)
    targets, weights = torch.zeros(len(tokens.ids), 1 + len(codebook.techniques)), torch.ones(len(tokens.ids))
    for spans, weight in (document.negatives, REJECTED_WEIGHT), (document.unjudged, 0):
        for inside in map(tokens.covering, spans):
            weights[inside.start : inside.stop] = weight
    for inside in sorted(map(tokens.covering, document.spans), key=len, reverse=True):
        targets[inside.start : inside.stop, 0] = 1
        weights[inside.start : inside.stop] = max(USUAL_TOKENS / len(inside), 1) ** 0.5
    columns = {technique: number for number, technique in enumerate(codebook.techniques, 1)}
    for label in decided(document).labels:
        inside = tokens.covering(label.span)
        targets[inside.start : inside.stop, columns[label.technique]] = 1
    sizes = [len(states) for states in windows]
    return list(map(Example, windows, targets.split(sizes), weights.split(sizes)))
