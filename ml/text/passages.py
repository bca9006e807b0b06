"""The units of a text around a span: visible characters, sentences and lines."""

import re
from itertools import chain, pairwise
from typing import NamedTuple

import regex

from ml.text.documents import Span
from ml.text.languages import ENGLISH, Language

ENGLISH_BREAK = re.compile(r"(?<=[a-z]{4}[.?!])\s+(?=[A-Z“\"])")  # four letters, so that “Mr. Smith” holds
LINE_REACH = 600  # characters; some articles come as a single line
CONTEXT = 110  # characters on each side of an excerpt
LONGEST_QUOTE = 400
VISIBLE = regex.compile(r"\X")
FLAG_HALVES = regex.compile(r"\p{Regional_Indicator}+", regex.REVERSE)


def line_of(text: str, span: Span) -> Span:
    """The line or lines that hold a span, as far as LINE_REACH on each side."""
    left, right = max(span.start - LINE_REACH, 0), min(span.end + LINE_REACH, len(text))
    end = text.find("\n", span.end - 1, right)
    return Span(max(text.rfind("\n", left, span.start) + 1, left), max(right if end < 0 else end, span.end))


def sentences_of(text: str, span: Span, language: Language) -> Span:
    """The sentence or sentences that hold a span, as far as its line reaches."""
    line = line_of(text, span)
    found = (Span(line.start + a, line.start + b) for a, b in language.sentences(text[line.start : line.end]))
    touched = [span, *filter(span.overlap, found)]
    return Span(min(one.start for one in touched), max(one.end for one in touched))


def context_of(text: str, span: Span, language: Language = ENGLISH) -> Span:
    """The sentences that a model reads with a span. In English they are cut as stored models have learned them."""
    if language != ENGLISH:
        return sentences_of(text, span, language)
    line = line_of(text, span)
    breaks = list(ENGLISH_BREAK.finditer(text, line.start, line.end))
    start = max((found.end() for found in breaks if found.end() <= span.start), default=line.start)
    return Span(start, min((found.start() for found in breaks if found.start() >= span.end), default=line.end))


def whole_characters(text: str, span: Span) -> Span:
    """The span, grown so that neither edge splits a visible character."""

    def around(at: int) -> Span:
        if (near := text[max(at - 1, 0) : at + 2]).isascii() and "\r" not in near:
            return Span(at, at + 1)
        reach = max(at - LINE_REACH, 0)
        anchor = max(text.rfind(" ", reach, at + 1), reach)  # a space begins a visible character
        if flags := FLAG_HALVES.match(text, 0, anchor + 1):  # and so does every other half in a row of flags
            anchor -= 1 - len(flags[0]) % 2
        # In a piece of the text, since the pattern looks both ways as far as a pile of marks or a row of flags goes.
        ends = (anchor + found.end() for found in VISIBLE.finditer(text[anchor : at + LINE_REACH]))
        return next(Span(start, end) for start, end in pairwise(chain([anchor], ends)) if end > at)

    return Span(around(span.start).start, around(span.end - 1).end)


class Excerpt(NamedTuple):
    before: str
    quote: str
    after: str

    @classmethod
    def of(cls, text: str, span: Span, reach: int = CONTEXT) -> "Excerpt":
        """A span with up to `reach` characters of its paragraph on each side, cut at whole words."""
        before = text[max(span.start - reach, 0) : span.start].rpartition("\n")[2]
        after = text[span.end : span.end + reach].partition("\n")[0]
        quote = text[span.start : span.end]
        if len(quote) > LONGEST_QUOTE:
            quote = f"{quote[: LONGEST_QUOTE // 2]} … {quote[-LONGEST_QUOTE // 2 :]}"
        return cls(
            f"…{before.split(' ', 1)[-1]}" if len(before) == reach else before,
            quote,
            f"{after.rsplit(' ', 1)[0]}…" if len(after) == reach else after,
        )

    @classmethod
    def in_sentence(cls, text: str, span: Span, language: Language, reach: int) -> "Excerpt":
        start, end = sentences_of(text, span, language)
        return cls.of(text[start:end], Span(span.start - start, span.end - start), reach)
