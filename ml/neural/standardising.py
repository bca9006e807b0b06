"""The base of the networks that standardise a frozen encoder's states before they read them."""

import torch
from torch import Tensor, nn


class Standardising(nn.Module):
    """A network on a frozen encoder's states, which keeps their mean and scale with its weights."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def measure(self, sample: Tensor) -> None:
        self.mean = sample.mean(0)
        if len(sample) > 1:  # a single row has no spread
            self.scale = 1 / (sample.std(0) + 1e-6)
