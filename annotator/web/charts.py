"""Coordinates for the SVG charts, and cells for the shaded tables."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Any, NamedTuple

from ml.codebooks.codebook import Codebook

LEFT, RIGHT, TOP, BOTTOM = 52, 600, 12, 190
MOST_MARKS = 40  # on one line; more would hide it
MOST_TICKS = 5


class Point(NamedTuple):
    x: float
    y: float
    title: str = ""  # a point with one gets a mark
    is_after_gap: bool = False  # no line leads to it


def round_up(value: float) -> float:
    """The next round number whose half is round too, for the end of an axis."""
    if value <= 0:
        return 1
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10) if step * unit >= value)


def line_chart(
    series: Mapping[str, Sequence[Point]], ticks: Sequence[tuple[float, str]], least_top: float = 0
) -> dict[str, Any] | None:
    """The coordinates of a line chart. The first and last `ticks` are the ends of the x axis, and y starts at 0."""
    if not any(series.values()):
        return None
    top = round_up(max(least_top, *(point.y for points in series.values() for point in points)))
    first, last = ticks[0][0], ticks[-1][0]

    def x(value: float) -> float:
        return round(LEFT + ((value - first) / (last - first) if last > first else 0.5) * (RIGHT - LEFT), 1)

    def y(value: float) -> float:
        return round(BOTTOM - value / top * (BOTTOM - TOP), 1)

    def line(name: str, points: Sequence[Point]) -> dict[str, Any]:
        numbered = zip(accumulate(p.is_after_gap for p in points), points, strict=True)
        runs = [[point for _, point in run] for _, run in groupby(numbered, itemgetter(0))]
        marked = points if len(points) <= MOST_MARKS else [run[0] for run in runs if len(run) == 1]
        return {
            "name": name,
            "runs": [" ".join(f"{x(p.x)},{y(p.y)}" for p in run) for run in runs if len(run) > 1],
            "marks": [Point(x(p.x), y(p.y), p.title) for p in marked if p.title],
        }

    return {
        "lines": [line(name, points) for name, points in series.items()],
        "left": LEFT,
        "right": RIGHT,
        "x_ticks": [(x(value), label) for value, label in ticks if label],
        "y_ticks": [(y(top * n / 2), f"{top * n / 2:,g}") for n in range(3)],
    }


def date_ticks(days: Iterable[date], name: Callable[[date], str]) -> list[tuple[float, str]]:
    """Ticks for the first and the last day, and for those between them whose names have room."""
    ordered = sorted(days)
    ticks = ordered[:1]
    for day in ordered[1:]:
        room = (ordered[-1] - ordered[0]).days / MOST_TICKS
        if day == ordered[-1] or min((day - ticks[-1]).days, (ordered[-1] - day).days) >= room:
            ticks.append(day)
    return [(day.toordinal(), name(day)) for day in ticks]


def loss_curve(losses: Sequence[Sequence[float]]) -> dict[str, Any] | None:
    """The chart of a training's loss. Each of `losses` is the share of the training done, and the loss there."""
    if len(losses) < 2:
        return None
    points = [Point(share, loss) for share, loss in losses]
    chart = line_chart({"Loss": points}, [(n / 4, f"{25 * n}%") for n in range(5)])
    return {"chart": chart, "first": points[0].y, "last": points[-1].y}


def confusion_matrix(codebook: Codebook, counts: Iterable[Sequence[Any]]) -> dict[str, Any] | None:
    """A shaded table from [row's technique, column's, count]. In the tree's order, each branch forms a block."""
    cells = Counter({(row, column): count for row, column, count in counts})
    if not cells:
        return None
    techniques = list(codebook.techniques)
    rows = []
    for row in techniques:
        if total := sum(cells[row, column] for column in techniques):
            shaded = [(cells[row, column], cells[row, column] / total, row == column) for column in techniques]
            rows.append({"technique": row, "cells": shaded, "total": total, "right": cells[row, row] / total})
    return {"codebook": codebook, "columns": techniques, "rows": rows}
