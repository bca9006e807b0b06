"""`thorough`: the mean of `quick` and of fine-tuned upper layers, which err differently."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ml.codebooks.codebook import Codebook
from ml.neural.checkpoints import Checkpoint
from ml.neural.classifier import Classifier
from ml.neural.device import best_device, mixed_precision
from ml.neural.encoder import Encoder
from ml.neural.heads import Heads, cue_network, targets_of
from ml.neural.quick import Frozen
from ml.neural.training import fit
from ml.neural.upper_layers import UpperLayers, excerpt
from ml.progress import Progress, without_loss
from ml.recipes import Recipe, first_recipe
from ml.text.cues import CUES, cues
from ml.text.documents import Document, Span
from ml.text.languages import Language

HALF_ITS_SHARE_AT = 500  # labelled spans. The upper layers have no starter passages, so at first they count for less


class Network(nn.Module):
    share: Tensor  # in the mean

    def __init__(self, encoder: Encoder, recipe: Recipe, codebook: Codebook) -> None:
        super().__init__()
        self.upper = UpperLayers(encoder, recipe.upper_layers)
        self.dropout = nn.Dropout(recipe.dropout)
        self.heads = Heads(2 * encoder.width, recipe, codebook)
        self.cues = cue_network(codebook)
        self.register_buffer("share", torch.zeros(()))

    def forward(self, states: Tensor, its_cues: Tensor) -> Tensor:
        logits: Tensor = self.heads(self.dropout(states), self.cues(its_cues))
        return logits


class Joined(Classifier):
    def __init__(self, quick: Frozen, recipe: Recipe, codebook: Codebook) -> None:
        self.quick, self.recipe, self.codebook, self.fingerprint = quick, recipe, codebook, quick.fingerprint
        self.network = Network(quick.encoder.encoder, recipe, codebook).to(best_device()).eval()
        self._state_of = lru_cache(maxsize=8192)(self._read)  # it does not depend on the other spans

    @classmethod
    def untrained(cls, recipe: Recipe, codebook: Codebook, progress: Progress) -> "Joined":
        joined = cls(Frozen(first_recipe(recipe), codebook, progress), recipe, codebook)
        joined.network.upper.start_from(Encoder.load(recipe.encoder, (recipe.layers or 0) + recipe.upper_layers))
        return joined

    @classmethod
    def load(cls, folder: Path, recipe: Recipe, codebook: Codebook, progress: Progress) -> "Joined":
        joined = cls(Frozen.load(folder, first_recipe(recipe), codebook, progress), recipe, codebook)
        joined.network.load_state_dict(load_file(folder / "upper.safetensors"))
        return joined

    def save(self, folder: Path) -> None:
        self.quick.save(folder)
        save_file(
            {name: weights.half() for name, weights in self.network.state_dict().items()}, folder / "upper.safetensors"
        )

    def fit(self, documents: Sequence[Document], progress: Progress) -> None:
        self.quick.fit(documents, without_loss(progress))
        network, device = self.network, best_device()
        spans = [(document, span) for document in documents for span in document.spans]
        excerpts = [excerpt(self.quick.encoder, document.text, span, document.language) for document, span in spans]
        its_cues = torch.tensor([row for d in documents for row in cues(d.text, d.spans, d.language)], device=device)
        targets = targets_of((t for d in documents for t in d.techniques.values()), self.recipe, self.codebook).to(
            device
        )
        network.heads.start_from((targets.sum(0) + 1) / (targets.sum() + targets.shape[1]))
        network.share.fill_(0.5 * len(spans) / (len(spans) + HALF_ITS_SHARE_AT))

        def loss_of(rows: list[int]) -> Tensor:
            with mixed_precision(device):
                states = network.upper([excerpts[row] for row in rows])
            return network.heads.loss(network(states.float(), its_cues[rows]), targets[rows]).sum()

        checkpoint, body = Checkpoint(self.recipe, self.codebook, documents), network.upper.layers.parameters()
        fit(network, range(len(spans)), loss_of, self.recipe, progress, body=body, checkpoint=checkpoint)
        network.half().float()  # as it is saved

    def prepare(self, text: str, language: Language) -> None:
        self.quick.prepare(text, language)

    @torch.no_grad()
    def _read(self, text: str, span: Span, language: Language) -> Tensor:
        states: Tensor = self.network.upper([excerpt(self.quick.encoder, text, span, language)])
        return states[0].cpu()

    def vectors(self, text: str, spans: Sequence[Span], language: Language) -> Tensor:
        """The upper layers' states, then quick's vectors, which end in the cues."""
        quick = self.quick.vectors(text, spans, language)  # first, as it encodes the windows on all cores
        return torch.cat([torch.stack([self._state_of(text, span, language) for span in spans]), quick], dim=1)

    @torch.no_grad()
    def distributions(self, vectors: Tensor) -> Tensor:
        states, quick = vectors.tensor_split([self.network.heads.flat.in_features], dim=1)
        scaled = self.quick.network
        its_cues = quick[:, -CUES:] / scaled.scale[-CUES:] + scaled.mean[-CUES:]
        upper = self.network(states.to(best_device()), its_cues.to(best_device())).softmax(-1).cpu()
        return torch.lerp(self.quick.distributions(quick), upper, float(self.network.share))
