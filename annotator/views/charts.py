"""Coordinates for the SVG charts."""

import math
from collections.abc import Sequence
from typing import Any

LEFT, RIGHT, TOP, BOTTOM = 40, 625, 12, 190


def loss_curve(losses: Sequence[Sequence[float]]) -> dict[str, Any] | None:
    """`losses` holds the share of the training done, and the loss there."""
    if len(losses) < 2:
        return None
    top = max(math.ceil(2 * max(loss for _, loss in losses)) / 2, 0.5)

    def x(share: float) -> float:
        return round(LEFT + share * (RIGHT - LEFT), 1)

    def y(loss: float) -> float:
        return round(BOTTOM - loss / top * (BOTTOM - TOP), 1)

    return {
        "points": " ".join(f"{x(share)},{y(loss)}" for share, loss in losses),
        "left": LEFT,
        "right": RIGHT,
        "x_ticks": [(x(n / 4), f"{25 * n}%") for n in range(5)],
        "y_ticks": [(y(top * n / 2), f"{top * n / 2:g}") for n in range(3)],
        "first": losses[0][1],
        "last": losses[-1][1],
    }
