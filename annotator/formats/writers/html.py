"""One article with its labels drawn in, as a page that needs no other file and runs no script."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from django.template.loader import render_to_string

from annotator.formats.writers.records import Outgoing, OutgoingSpan
from ml.codebooks.codebook import Codebook

LANES = 3  # of underlines; a passage that lies deeper shares the last
QUOTE = 110  # characters, in the margin


@dataclass
class Passage:
    number: int
    lane: int
    labels: list[OutgoingSpan]  # one for each technique
    quote: str  # for the margin
    hue: int

    @property
    def first(self) -> OutgoingSpan:
        return self.labels[0]

    @property
    def authors(self) -> list[str]:
        return list(dict.fromkeys(label["annotator"] for label in self.labels))


class Piece(NamedTuple):
    """Text in which no passage starts or ends."""

    text: str
    opening: list[Passage]
    lanes: list[Passage]  # the passages that underline it, the outermost first
    closing: list[Passage]


@dataclass
class Paragraph:
    pieces: list[Piece] = field(default_factory=list)
    notes: list[Passage] = field(default_factory=list)


def write(article: Outgoing, codebook: Codebook, *, is_submitted: bool) -> str:
    (work,) = article.work
    counts = Counter(span["technique"] for span in work.spans).most_common()
    paragraphs = list(_paragraphs(article.text, _passages(article.text, work.spans, codebook)))
    context = {"article": article, "work": work, "is_submitted": is_submitted, "counts": counts}
    return render_to_string("corpus/exports/article.html", context | {"paragraphs": paragraphs, "codebook": codebook})


def _passages(text: str, spans: Sequence[OutgoingSpan], codebook: Codebook) -> list[Passage]:
    passages: list[Passage] = []
    free_from = [0] * LANES
    for (start, end), labels in groupby(spans, key=lambda span: (span["start"], span["end"])):
        lane = next((lane for lane in range(LANES) if free_from[lane] <= start), LANES - 1)
        free_from[lane] = max(free_from[lane], end)
        is_short = end - start <= QUOTE
        quote = text[start:end] if is_short else f"{text[start : start + QUOTE - 35]} … {text[end - 30 : end]}"
        same = list(labels)
        passages.append(Passage(len(passages) + 1, lane, same, quote, codebook.hue(same[0]["technique"]) or 0))
    return passages


def _paragraphs(text: str, passages: list[Passage]) -> Iterator[Paragraph]:
    """One for each line of the text. A passage has its note beside the line that it starts in."""
    opening, closing = (defaultdict[int, list[Passage]](list) for _ in range(2))
    for passage in passages:
        opening[passage.first["start"]].append(passage)
        closing[passage.first["end"]].insert(0, passage)
    breaks = {found.end() for found in re.finditer(r"\r\n?|\n", text)} | {len(text)}
    paragraph, inside = Paragraph(), dict[int, Passage]()
    for start, end in pairwise(sorted({0, *breaks, *opening, *closing})):
        inside |= {passage.number: passage for passage in opening[start]}
        lanes = list({passage.lane: passage for passage in inside.values()}.values())
        paragraph.pieces.append(Piece(text[start:end].rstrip("\r\n"), opening[start], lanes, closing[end]))
        paragraph.notes += opening[start]
        for passage in closing[end]:
            del inside[passage.number]
        if end in breaks:
            if any(piece.text.strip() or piece.opening or piece.closing for piece in paragraph.pieces):
                yield paragraph
            paragraph = Paragraph()
