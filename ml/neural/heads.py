"""The flat classifier and one classifier per question (Chen and Dhingra, equations 1 to 4)."""

import torch
from torch import Tensor, nn

from ml.taxonomy import TAXONOMY

TECHNIQUES = list(TAXONOMY.techniques)


class Heads(nn.Module):
    on_path: Tensor

    def __init__(self, width: int, tree_weight: float) -> None:
        super().__init__()
        self.tree_weight = tree_weight
        self.flat = nn.Linear(width, len(TECHNIQUES))
        self.tree = nn.Linear(width, len(TAXONOMY.answers))  # the questions' classifiers, side by side
        self.answers_per_question = [len(question.answers) for question in TAXONOMY.questions.values()]
        on_path = [[float(t in TAXONOMY.below(answer)) for t in TECHNIQUES] for answer in TAXONOMY.answers]
        self.register_buffer("on_path", torch.tensor(on_path), persistent=False)  # (answers, techniques)

    @torch.no_grad()
    def start_from(self, prior: Tensor) -> None:
        """Make both classifiers answer with `prior`, whatever the span."""
        self.flat.weight.zero_()
        self.tree.weight.zero_()
        self.flat.bias.copy_(prior.log())
        self.tree.bias.copy_((self.on_path @ prior).log())

    def forward(self, spans: Tensor) -> Tensor:
        """Log-probabilities by the flat and by the tree classifiers: (2, spans, techniques)."""
        spans = spans.float()
        questions = self.tree(spans).split(self.answers_per_question, dim=-1)
        answers = torch.cat([logits.log_softmax(-1) for logits in questions], dim=-1)  # (spans, answers)
        return torch.stack([self.flat(spans).log_softmax(-1), answers @ self.on_path])

    def loss(self, log_probabilities: Tensor, targets: Tensor) -> Tensor:
        """Each span's loss. The tree's is the mean over the questions on the right path."""
        flat, tree = -log_probabilities[:, torch.arange(len(targets)), targets]
        path_length = self.on_path.sum(0)[targets]
        return torch.lerp(flat, tree / path_length, self.tree_weight)

    def probabilities(self, spans: Tensor) -> list[dict[str, float]]:
        flat, tree = self(spans).exp()
        mixed = torch.lerp(flat, tree, self.tree_weight)
        return [dict(zip(TECHNIQUES, row, strict=True)) for row in mixed.tolist()]
