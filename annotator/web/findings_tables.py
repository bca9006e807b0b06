"""The findings' figures as tables and charts, for the page and for the report to share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from django.utils.http import urlencode

from annotator.models import ModelVersion
from annotator.services.findings import tables
from annotator.services.findings.corrected_rates import ALL
from annotator.services.findings.findings import ESTIMATE, MODEL, PEOPLE, SIDES
from annotator.services.findings.grouping import PERIODS, Grouping, first_day
from annotator.web.charts import Point, date_ticks, line_chart, round_up
from ml.codebooks.codebook import Codebook
from ml.measures.intervals import Estimate

MOST_LINES, MOST_ROWS, MOST_COLUMNS = 5, 30, 24
LONGEST = {"day": 1, "week": 7, "month": 31, "year": 366}  # in days

Figures = Mapping[str, Any]  # of one group


class Cell(NamedTuple):
    read: Figures | None  # the figures of its side
    rate: Estimate | None
    query: str  # of the page with the spans behind it
    share: float = 0  # of the highest rate in its table


def _shaded(rows: Sequence[tuple[str, list[Cell]]]) -> list[tuple[str, list[Cell]]]:
    top = max((cell.rate["value"] for _, cells in rows for cell in cells if cell.rate), default=0) or 1
    return [(name, [c._replace(share=c.rate["value"] / top) if c.rate else c for c in cells]) for name, cells in rows]


class FindingsTables:
    """`listed` are the groups that get a row. The charts are of all, for one `technique` or for ALL."""

    def __init__(
        self,
        figures: Figures,
        listed: Sequence[Figures],
        grouping: Grouping,
        technique: str,
        codebook: Codebook,
        version: ModelVersion | None,
    ) -> None:
        self.groups, self.grouping, self.technique, self.codebook = figures["groups"], grouping, technique, codebook
        self.listed = [*listed, figures["total"]]
        names = {ESTIMATE: "Corrected", PEOPLE: "People", MODEL: f"Model ({version}), unchecked"}
        self.sides = {side: names[side] for side in SIDES if any(g[side] for g in (*self.groups, figures["total"]))}

    def _cell(self, group: Figures, side: str, technique: str) -> Cell:
        query = {"value": group["values"], "technique": "" if technique == ALL else technique}
        rate = (group[side] or {"rates": {}})["rates"].get(technique)
        own = urlencode(query | ({"side": side} if side == PEOPLE else {}), doseq=True)
        return Cell(group[side], rate, f"{own}&{self.grouping.query}")

    def rates(self) -> dict[str, Any]:
        rows = [
            (group, {side: self._cell(group, side, self.technique) for side in self.sides}) for group in self.listed
        ]
        rates = (cell.rate for _, cells in rows for cell in cells.values() if cell.rate)
        return {"rows": rows, "top": round_up(max(((r["interval"] or [r["value"]])[-1] for r in rates), default=0))}

    def _leading_side(self) -> str:
        """Of a chart with room for one: the corrected rates once there are any, else the side with the most words."""
        if any(self._cell(group, ESTIMATE, ALL).rate for group in self.groups):
            return ESTIMATE
        return max((MODEL, PEOPLE), key=lambda side: (self.listed[-1][side] or {}).get("words", 0))

    def trend(self) -> dict[str, Any] | None:
        """Over the field that is a date: a line for each side, or for each of the other field's commonest values."""
        fields, leading = self.grouping.fields, self._leading_side()
        if (at := next((n for n, field in enumerate(fields) if field in PERIODS), None)) is None:
            return None
        lines: dict[str, dict[date, float]] = defaultdict(dict)
        periods, sizes = {}, defaultdict[str, int](int)
        for group in (group for group in self.groups if first_day(group["values"][at])):
            day = first_day(group["values"][at]) or date.min
            periods[day] = group["values"][at]
            for side, name in ({leading: group["values"][1 - at]} if fields[1:] else self.sides).items():
                if rate := self._cell(group, side, self.technique).rate:
                    lines[name][day] = rate["value"]
                    sizes[name] += group["articles"] if fields[1:] else 0
        series = defaultdict(list)
        for name in sorted(lines, key=lambda name: -sizes[name])[:MOST_LINES]:
            days = sorted(lines[name])
            for before, day in zip([days[0], *days], days, strict=False):
                title, is_after_gap = (
                    f"{periods[day]}, {name}: {lines[name][day]:.1f}",
                    (day - before).days > LONGEST[fields[at]],
                )
                series[name].append(Point(day.toordinal(), lines[name][day], title, is_after_gap))
        if len(periods) < 2 or not (chart := line_chart(series, date_ticks(periods, periods.__getitem__))):
            return None
        return chart | {"side": self.sides[leading] if fields[1:] else "", "left_out": len(lines) - len(series)}

    def crossed(self) -> dict[str, Any] | None:
        """One field's values against the other's. Of many dates, the latest are kept."""
        if not (self.grouping.then and self.sides):
            return None
        side, by_values = self._leading_side(), {tuple(group["values"]): group for group in self.groups}
        kept, is_cut = [], False
        for n, (field, most) in enumerate(zip(self.grouping.fields, (MOST_ROWS, MOST_COLUMNS), strict=True)):
            values = list(dict.fromkeys(group[n] for group in by_values))
            kept.append(sorted(values)[-most:] if field in PERIODS else values[:most])
            is_cut |= len(values) > most

        def cell(*values: str) -> Cell:
            return self._cell(by_values[values], side, self.technique) if values in by_values else Cell(None, None, "")

        rows = _shaded([(row, [cell(row, column) for column in kept[1]]) for row in kept[0]])
        return {"side": side, "title": self.sides.get(side), "columns": kept[1], "rows": rows, "is_cut": is_cut}

    def by_technique(self) -> list[dict[str, Any]]:
        """For each side, the listed groups against the techniques."""
        found, techniques = [], self.codebook.techniques
        for side, title in self.sides.items():
            rated = (group for group in self.listed if self._cell(group, side, ALL).rate)
            if rows := _shaded(
                [(group["name"], [self._cell(group, side, id) for id in techniques]) for group in rated]
            ):
                found.append(
                    {"side": side, "title": title, "columns": [t.tag for t in techniques.values()], "rows": rows}
                )
        return found

    def comparison(self, first: str, second: str) -> dict[str, Any] | None:
        """The corrected rates of two groups, by name, and their difference. By default those of the first two."""
        rated = {group["name"]: group for group in self.groups if self._cell(group, ESTIMATE, ALL).rate}
        if len(rated) < 2:
            return None
        first = first if first in rated else next(iter(rated))
        second = second if second in rated and second != first else next(name for name in rated if name != first)
        names = {ALL: "All techniques"} | {id: one.name for id, one in self.codebook.techniques.items()}
        rows = [
            (names[id], rated[first][ESTIMATE]["rates"][id], rated[second][ESTIMATE]["rates"][id], gain)
            for id, gain in tables.differences(rated[first], rated[second]).items()
        ]
        rows.sort(key=lambda row: -row[1]["value"] - row[2]["value"])
        reach = round_up(max(abs(end) for row in rows for end in row[3]["interval"] or ()))
        return {"choices": list(rated), "first": first, "second": second, "rows": rows, "low": -reach, "high": reach}
