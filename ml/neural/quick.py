"""`quick` and `starter`: the flat and tree heads on a frozen encoder."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ml.codebooks.codebook import Codebook
from ml.codebooks.starter import starter_documents
from ml.neural.classifier import Classifier
from ml.neural.features import POOLS, FrozenEncoder, frozen_encoder
from ml.neural.heads import Heads, targets_of
from ml.neural.standardising import Standardising
from ml.neural.training import fit
from ml.progress import Progress
from ml.recipes import Recipe
from ml.text.documents import Document, Span, count_labels
from ml.text.languages import Language

CUE_GAIN = 15.0  # a few dozen cues must hold their own against thousands of state dimensions
SPAN_GAIN, OTHER_GAIN = 1.4, 0.7  # for the span's mean state, and for the other pools
HIDDEN_DROPOUT = 0.3
FAVOUR_FOR_RARE = 0.1  # the share of the log prior that predictions go without; more costs micro-F1
EXAMPLES_HALVED_AT = 500  # real labels


class Network(Standardising):
    def __init__(self, width: int, recipe: Recipe, codebook: Codebook) -> None:
        super().__init__(width)
        self.heads = Heads(width, recipe, codebook)
        self.hidden = nn.Sequential()
        if recipe.hidden:
            outputs = len(codebook.techniques) + len(codebook.answers)
            first, last = nn.Linear(width, recipe.hidden, bias=False), nn.Linear(recipe.hidden, outputs, bias=False)
            nn.init.zeros_(last.weight)
            self.hidden.extend([first, nn.GELU(), nn.Dropout(HIDDEN_DROPOUT), last])
        self.eval()

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.heads(features, self.hidden(features) if self.hidden else None)
        return logits

    def standardise(self, features: Tensor) -> Tensor:
        return (features - self.mean) * self.scale


class Frozen(Classifier):
    network: Network

    def __init__(self, recipe: Recipe, codebook: Codebook, progress: Progress) -> None:
        self.recipe, self.codebook = recipe, codebook
        self.encoder: FrozenEncoder = frozen_encoder(recipe, progress)
        self.fingerprint = self.encoder.fingerprint

    @classmethod
    def untrained(cls, recipe: Recipe, codebook: Codebook, progress: Progress) -> "Frozen":
        return cls(recipe, codebook, progress)

    @classmethod
    def load(cls, folder: Path, recipe: Recipe, codebook: Codebook, progress: Progress) -> "Frozen":
        frozen, saved = cls(recipe, codebook, progress), load_file(folder / "heads.safetensors")
        frozen.network = Network(len(saved["mean"]), recipe, codebook)
        frozen.network.load_state_dict(saved)
        return frozen

    def save(self, folder: Path) -> None:
        save_file(self.network.state_dict(), folder / "heads.safetensors")

    def fit(self, documents: Sequence[Document], progress: Progress) -> None:
        """Fit to the documents and to the starter examples, which count for less as labels grow."""
        examples, pool = starter_documents(self.codebook), self.encoder.encoder.width
        width = pool * (POOLS + self.recipe.words)
        self.encoder.read_ahead(examples)
        features = torch.cat(
            self._features(examples, "Reading the example passages", progress)
            + self._features(documents, "Reading the articles", progress)
        )
        targets = targets_of(
            (t for d in (*examples, *documents) for t in d.techniques.values()), self.recipe, self.codebook
        )
        is_example = torch.arange(len(targets)) < len(examples)
        scarcity = 1 / (1 + count_labels(documents) / EXAMPLES_HALVED_AT)
        weights = torch.where(is_example, scarcity, 1.0)

        network = self.network = Network(features.shape[1], self.recipe, self.codebook)
        network.measure(features)
        network.scale[:pool] *= SPAN_GAIN
        network.scale[pool:width] *= OTHER_GAIN
        network.scale[width:] = CUE_GAIN
        features = network.standardise(features)

        # The examples, and a project's first few articles, have techniques in other proportions than news
        # does. Shifting their logits by the ratio leaves the heads with those of news (logit adjustment).
        # The bound lets a habit that a project really has come through.
        prior = _shares(torch.tensor(list(self.codebook.frequencies.values())))
        shift = torch.where(
            is_example[:, None],
            (_shares(targets[is_example].sum(0)) / prior).log(),
            scarcity * (_shares(targets[~is_example].sum(0) + len(prior) * prior) / prior).log().clamp(-1, 1),
        )
        shift += FAVOUR_FOR_RARE * prior.log()
        network.heads.start_from(_shares(prior ** (1 - FAVOUR_FOR_RARE)))

        def loss_of(rows: list[int]) -> Tensor:
            batch = features[rows]
            batch[:, :width] = nn.functional.dropout(batch[:, :width], self.recipe.dropout)
            logits = network(batch) + shift[rows]
            return (network.heads.loss(logits, targets[rows]) * weights[rows]).sum()

        fit(network, range(len(targets)), loss_of, self.recipe, progress, body=network.hidden.parameters())

    def _features(self, documents: Sequence[Document], stage: str, progress: Progress) -> list[Tensor]:
        features = []
        for done, document in enumerate(documents, 1):
            if document.labels:
                features.append(
                    self.encoder.features(
                        document.text, document.spans, document.language, words=self.recipe.words, keep=True
                    )
                )
            progress(stage, done, len(documents))
        return features

    def prepare(self, text: str, language: Language) -> None:
        self.encoder.prepare(text, language)

    def vectors(self, text: str, spans: Sequence[Span], language: Language) -> Tensor:
        return self.network.standardise(self.encoder.features(text, spans, language, words=self.recipe.words))

    @torch.no_grad()
    def distributions(self, vectors: Tensor) -> Tensor:
        logits: Tensor = self.network(vectors)
        return logits.softmax(-1)


def _shares(counts: Tensor) -> Tensor:
    return counts / counts.sum()
