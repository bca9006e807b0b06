"""Small charts for a table's cell. They repeat a number that stands beside them, so screen readers skip them."""

from typing import Any

from django import template

from ml.measures.intervals import Estimate

register = template.Library()

STYLES = {
    "alpha": "{:.2f}",
    "alpha_gain": "{:+.2f}",
    "points": "{:.1f}",
    "percent": "{:.0f}%",
    "gain": "{:+.1f}",
    "rate": "{:,.1f}",
    "fine_rate": "{:,.2f}",
    "rate_gain": "{:+,.1f}",
}
IN_HUNDREDTHS = ("points", "percent", "gain")


def _place(value: float, low: float, high: float) -> float:
    return round(100 * min(max((value - low) / (high - low), 0), 1), 2) if high > low else 0


@register.inclusion_tag("findings/bar.html")
def bar(value: float, top: float, interval: tuple[float, float] | None = None) -> dict[str, Any]:
    return {"width": _place(value, 0, top), "ends": [_place(end, 0, top) for end in interval or ()]}


@register.inclusion_tag("findings/whisker.html")
def whisker(estimate: Estimate | None, low: float, high: float) -> dict[str, Any]:
    """A dot with its interval, on a scale that marks zero."""
    if not estimate:
        return {}
    ends = [_place(end, low, high) for end in estimate["interval"] or ()]
    return {"dot": _place(estimate["value"], low, high), "ends": ends, "zero": _place(0, low, high)}


@register.filter
def styled(number: float, style: str) -> str:
    return STYLES[style].format(100 * number if style in IN_HUNDREDTHS else number).replace("-", "−")


@register.filter
def value(estimate: Estimate | None, style: str) -> str:
    return styled(estimate["value"], style) if estimate else "–"


@register.filter
def interval(estimate: Estimate | None, style: str) -> str:
    if not estimate:
        return ""
    return " to ".join(styled(end, style) for end in estimate["interval"] or ()) or "too few for an interval"
