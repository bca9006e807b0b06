"""The one training loop."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from ml.errors import Refusal
from ml.progress import Progress
from ml.recipes import Recipe

Example = TypeVar("Example")

WARM_UP = 0.06  # share of the steps
BATCHES_SORTED_TOGETHER = 50


def fit(
    network: nn.Module,
    examples: Sequence[Example],
    loss_of: Callable[[list[Example]], Tensor],
    recipe: Recipe,
    progress: Progress,
    *,
    pretrained: Iterable[nn.Parameter] = (),
    length: Callable[[Example], int] | None = None,
) -> None:
    """Train `network` in place. Its `pretrained` parameters learn at the encoder's rate."""
    steps_per_epoch = math.ceil(len(examples) / recipe.batch_size)
    epochs = max(recipe.epochs, math.ceil(recipe.least_steps / steps_per_epoch))
    steps = epochs * steps_per_epoch

    slow = set(pretrained)
    groups = [
        {
            "params": [p for p in network.parameters() if p.requires_grad and (p in slow, p.ndim > 1) == (old, matrix)],
            "lr": recipe.learning_rate if old else recipe.head_learning_rate,
            "weight_decay": recipe.weight_decay if matrix else 0.0,
        }
        for old in (True, False)
        for matrix in (True, False)
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)

    def rate(step: int) -> float:
        if recipe.schedule == "step":
            return 1.0 if step < recipe.decay_after_epoch * steps_per_epoch else 0.1
        return min((step + 1) / (WARM_UP * steps), 1.0) * (1 - step / steps)

    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)
    shuffler = random.Random(recipe.seed)
    batches = (b for _ in range(epochs) for b in _batches(examples, recipe.batch_size, length, shuffler))
    network.train()
    for step, batch in enumerate(batches, 1):
        loss = loss_of(batch)
        if not loss.isfinite():
            raise Refusal(f"Training diverged at step {step}: the loss is no longer a number.")
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        progress("Training", step, steps, loss.item())
    network.eval()


def _batches(
    examples: Sequence[Example], size: int, length: Callable[[Example], int] | None, shuffler: random.Random
) -> list[list[Example]]:
    """One epoch. Examples of like length share a batch, so that little of it is padding."""
    order = shuffler.sample(examples, len(examples))
    if length:
        run = size * BATCHES_SORTED_TOGETHER
        order = [e for at in range(0, len(order), run) for e in sorted(order[at : at + run], key=length)]
    batches = [order[at : at + size] for at in range(0, len(order), size)]
    shuffler.shuffle(batches)
    return batches
