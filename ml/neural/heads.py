"""The flat classifier and one classifier per question (Chen and Dhingra, equations 1 to 4)."""

import random
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import OR
from ml.recipes import Recipe
from ml.text.cues import CUES

CUE_UNITS = 64


def targets_of(spans: Iterable[Sequence[str]], recipe: Recipe, codebook: Codebook) -> Tensor:
    """Ones for the techniques that each span trains on: (spans, techniques).

    A label that is one of several techniques gives each an equal part of its one.
    """
    rows = []
    for techniques in spans:
        certain = [technique for technique in techniques if OR not in technique]
        row = dict.fromkeys(codebook.techniques, 0.0)
        if recipe.several == "rarest" and certain:
            row[codebook.rarest(certain)] = 1.0
        else:
            for parts in sorted((technique.split(OR) for technique in techniques), key=len, reverse=True):
                row |= dict.fromkeys(parts, 1 / len(parts))
        rows.append(list(row.values()))
    return torch.tensor(rows)


def cue_network(codebook: Codebook) -> nn.Module:
    """A small network from a span's cues to what `Heads.forward` takes as `more`."""
    outputs = len(codebook.techniques) + len(codebook.answers)
    return nn.Sequential(nn.Linear(CUES, CUE_UNITS), nn.GELU(), nn.Linear(CUE_UNITS, outputs))


class Heads(nn.Module):
    on_path: Tensor

    def __init__(self, width: int, recipe: Recipe, codebook: Codebook) -> None:
        super().__init__()
        self.recipe, techniques = recipe, list(codebook.techniques)
        self.flat = nn.Linear(width, len(techniques))
        self.tree = nn.Linear(width, len(codebook.answers))  # the questions' classifiers, side by side
        self.answers_per_question = [len(question.answers) for question in codebook.questions.values()]
        leaves = random.Random(recipe.seed).sample(techniques, len(techniques)) if recipe.shuffle_tree else techniques
        on_path = [[float(leaf in codebook.below(answer)) for leaf in leaves] for answer in codebook.answers]
        self.register_buffer("on_path", torch.tensor(on_path), persistent=False)  # (answers, techniques)

    @torch.no_grad()
    def start_from(self, prior: Tensor) -> None:
        """Make both classifiers answer with `prior`, whatever the span."""
        self.flat.weight.zero_()
        self.tree.weight.zero_()
        self.flat.bias.copy_(prior.log())
        self.tree.bias.copy_((self.on_path @ prior).log())

    def forward(self, spans: Tensor, more: Tensor | None = None) -> Tensor:
        """Logits by the flat and by the tree classifiers: (2, spans, techniques). `more` adds to their OUTPUTS."""
        outputs = torch.cat([self.flat(spans.float()), self.tree(spans.float())], dim=-1)
        flat, *questions = (outputs if more is None else outputs + more).split(
            [self.flat.out_features, *self.answers_per_question], dim=-1
        )
        answers = torch.cat([logits.log_softmax(-1) for logits in questions], dim=-1)  # (spans, answers)
        return torch.stack([flat, answers @ self.on_path])

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Each span's loss. The tree's is the mean over the questions on the right path.

        The parts of a label's one go where the classifier itself would put them, so it only learns to favour their sum.
        """
        parts = targets.frac()
        leaning = logits.detach().masked_fill(parts == 0, -1e9).softmax(-1) * parts.sum(-1, keepdim=True)
        targets = targets.floor() + leaning
        surprise = -logits.log_softmax(-1) * targets / targets.sum(-1, keepdim=True)
        flat, tree = surprise[0].sum(-1), (surprise[1] / self.on_path.sum(0)).sum(-1)
        if self.recipe.loss == "binary":
            flat = nn.functional.binary_cross_entropy_with_logits(
                logits[0], targets[0].clamp(max=1), reduction="none"
            ).mean(-1)
        return torch.lerp(flat, tree, self.recipe.tree_weight)
