"""What the review page and a practice result both show: several people's labels on a text, and one in detail."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest

from annotator.models import Annotation, Assignment, Origin
from annotator.services.team.comparison import Comparison, Point
from annotator.templatetags.display import hue
from ml.codebooks.codebook import EXITS, Answer, Codebook
from ml.text.documents import Label, Span

CONTEXT = 36  # characters on each side of a quote
LONGEST_QUOTE = 320
DEEPEST_DRAWN = 24  # marks under one character. Each is drawn on every line that it passes


@dataclass(frozen=True)
class Opinion:
    """What one person, or the gold, has at one passage."""

    number: int
    work: Assignment
    row: Annotation | None  # its label, else its exit
    fork: Answer | None

    @property
    def exit(self) -> str:
        return EXITS[self.row.kind].name if self.row and self.row.kind in EXITS else ""

    @property
    def origin(self) -> str:
        """How its answer at the fork came about, where the person did not give it themselves."""
        answers = self.row.answers if self.row and self.fork and not self.work.is_gold else []
        origin = next((one["origin"] for one in answers if self.fork and one["answer"] == self.fork.to), "")
        said = {Origin.MODEL.value: "took the model’s answer", Origin.IMPLIED.value: "named the technique directly"}
        return said.get(origin, "")


@dataclass(frozen=True)
class Side:
    """The people who have the same label at one passage."""

    choice: str
    label: Label | None
    voices: list[Opinion]
    quote: tuple[str, str, str] | None


def quoted(text: str, span: Span, within: Span) -> tuple[str, str, str]:
    """A span, between the words that lead to it and follow it in its paragraph."""
    start, end = max(within.start - CONTEXT, 0), within.end + CONTEXT
    lead, tail = text[start : within.start], text[within.end : end]
    lead = lead.rpartition("\n")[2] if "\n" in lead or not start else "…" + lead.partition(" ")[2]
    tail = tail.partition("\n")[0] if "\n" in tail or end >= len(text) else tail.rpartition(" ")[0] + "…"
    parts = lead + text[within.start : span.start], text[span.start : span.end], text[span.end : within.end] + tail
    before, middle, after = map(_shortened, parts)
    return before, middle, after


def _shortened(words: str) -> str:
    half = LONGEST_QUOTE // 2
    return words if len(words) <= LONGEST_QUOTE else f"{words[:half]} … {words[-half:]}"


def sides(comparison: Comparison, point: Point, text: str) -> list[Side]:
    found: dict[Label | None, Side] = {}
    question = point.fork
    for number, (work, row) in enumerate(zip(point.versions, point.rows, strict=True), 1):
        label = row.label if row else None
        path = point.codebook.path(label.technique) if label and question else []
        answer = next((answer for answer in path if question and answer.question == question.id), None)
        quote = label and quoted(text, label.span, point.span)
        side = found.setdefault(label, Side(point.choice_of(label), label, [], quote))
        side.voices.append(Opinion(number, work, row or comparison.exit_at(point, work), answer))
    return list(found.values())


def detail(comparison: Comparison, point: Point, text: str) -> dict[str, Any]:
    same_edges = len({label.span for label in point.labels}) == 1
    quote = quoted(text, point.span, point.span) if same_edges else None
    return {"point": point, "sides": sides(comparison, point, text), "quote": quote}


def asked_point(request: HttpRequest, points: Sequence[Point]) -> Point | None:
    """The point that a request names, by its key or by an offset in the text."""
    key, at = request.GET.get("point"), request.GET.get("at", "")
    if at.isdecimal() and len(at) < 10:
        return min(points, key=lambda point: min(abs(one.start - int(at)) for one in point.labels), default=None)
    return next((point for point in points if point.key == key), None)


def neighbours(points: Sequence[Point], point: Point | None) -> dict[str, Point | None]:
    if not points:
        return {}
    if point is None:
        return {"previous": points[-1], "following": points[0]}
    index = points.index(point)
    return {"previous": points[index - 1], "following": points[(index + 1) % len(points)]}


def mark(codebook: Codebook, label: Label, who: str, *, point: str = "", state: str = "") -> dict[str, Any]:
    """A label as data, for the page to draw under the text."""
    tag = codebook.technique(label.technique).tag
    return label.span._asdict() | {
        "who": who,
        "tag": tag,
        "style": hue(label.technique, codebook),
        "point": point,
        "state": state,
    }


def drawn(marks: Sequence[dict[str, Any]], point: Point | None) -> dict[str, Any]:
    """The marks to draw, and how many are left out where too many overlap. Those of the shown `point` always stay."""
    ends: list[int] = []
    left_out = set()
    for index, one in sorted(enumerate(marks), key=lambda pair: pair[1]["start"]):
        ends = [end for end in ends if end > one["start"]]
        if len(ends) < DEEPEST_DRAWN:
            ends.append(one["end"])
        elif not (point and one["point"] == point.key):
            left_out.add(index)
    return {"marks": [one for index, one in enumerate(marks) if index not in left_out], "undrawn": len(left_out)}


def listed(point: Point, text: str) -> dict[str, Any]:
    quote = text[point.span.start : min(point.span.end, point.span.start + 90)]
    return {"key": point.key, "quote": quote, "techniques": list(dict.fromkeys(one.technique for one in point.labels))}
