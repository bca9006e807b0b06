"""From each token's probability of being propaganda to spans that a person could have marked."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from ml.codebooks.codebook import ranked
from ml.text.documents import Label, Span
from ml.text.languages import ENGLISH, Edges, Language
from ml.text.passages import whole_characters
from ml.text.windows import Tokens

THRESHOLD = 0.4  # for a token to be part of a span
LONGEST_GAP = 5  # tokens below the threshold that a span may bridge within a line
LEAST_CONFIDENCE = 0.1  # of a proposal that is kept
USUAL_CONFIDENCE = 0.3  # proposals count from here up, which gives the best F1. In the editor a person can choose
LEAST_ARTICLES, LEAST_LABELS = 5, 30
LOOSE = " \t\r\n\xa0.,:;"  # PTC's spans neither start nor end with these
# The same in every script: the marks that end a clause, but for those that ask or exclaim. The editor trims these too.
LOOSE_ANYWHERE = regex.compile(r"[[\s\u200b\p{Terminal_Punctuation}·՝]--[!?‼‽⁇⁈⁉！？﹖﹗؟፧]]", regex.V1)
DANGLING = re.compile(r"\W(an?|the|of|to|in|on|at|by|for|with|from|and|or|but|that|as|is|are|was|were)$")
NEXT_WORD = re.compile(r" \w+")


class Proposal(NamedTuple):
    span: Span
    confidence: float  # the chance that it touches a span that people would label
    techniques: dict[str, float]  # from which the path through the tree follows

    @property
    def label(self) -> Label:
        return Label(*self.span, ranked(self.techniques)[0])


def why_no_finder(articles: int, labels: int) -> str:
    """Why there is too little data to train a span finder, or empty. `articles` counts those with labels."""
    if articles >= LEAST_ARTICLES and labels >= LEAST_LABELS:
        return ""
    had = f"it had {labels} in {articles} article{'s' * (articles != 1)}" if labels else "it has learned from none"
    return (
        f"This model does not look for spans by itself. That takes {LEAST_LABELS} labels in {LEAST_ARTICLES} finished "
        f"articles, and {had}. Once there are enough, an admin can retrain it."
    )


def decode(
    text: str,
    tokens: Tokens,
    chances: Sequence[float],
    threshold: float = THRESHOLD,
    gap: int = LONGEST_GAP,
    language: Language = ENGLISH,
) -> list[tuple[Span, float]]:
    """Join the tokens above the threshold into spans of whole words, each with its highest token probability."""
    found: list[tuple[Span, float]] = []
    words = [] if language == ENGLISH else list(language.words(text))
    for run in _runs(text, tokens, chances, threshold, gap):
        span = Span(tokens.starts[run[0]], tokens.ends[run[-1]])
        if any(character.isalnum() for character in text[span.start : span.end]):
            span = _tidy_english(text, span) if language == ENGLISH else _tidy(text, span, words)
            (start, end), confidence = whole_characters(text, span), max(chances[at] for at in run)
            if found and start < found[-1][0].end:  # two runs that have grown together
                earlier, its_confidence = found.pop()
                start, end, confidence = earlier.start, max(end, earlier.end), max(confidence, its_confidence)
            found.append((Span(start, end), confidence))
    return found


def _tidy(text: str, span: Span, words: Sequence[Edges]) -> Span:
    """A span that has a letter or a digit, without loose marks at its edges and grown to whole words."""
    start, end = span
    while LOOSE_ANYWHERE.match(text, start):
        start += 1
    while LOOSE_ANYWHERE.match(text, end - 1):
        end -= 1
    touched = words[bisect_right(words, start, key=lambda w: w[1]) : bisect_left(words, end, key=lambda w: w[0])]
    return Span(min(start, touched[0][0]), max(end, touched[-1][1])) if touched else Span(start, end)


def _tidy_english(text: str, span: Span) -> Span:
    """The same by the habits of PTC's annotators, who also end no span in a word such as “of”."""
    passage = text[span.start : span.end]
    start, end = span.end - len(passage.lstrip(LOOSE)), span.start + len(passage.rstrip(LOOSE))
    while start > 0 and text[start].isalnum() and text[start - 1].isalnum():
        start -= 1
    while end < len(text) and text[end - 1].isalnum() and text[end].isalnum():
        end += 1
    while DANGLING.search(text, start, end) and (word := NEXT_WORD.match(text, end)):
        end = word.end()
    return Span(start, end)


def _runs(text: str, tokens: Tokens, chances: Sequence[float], threshold: float, gap: int) -> Iterator[list[int]]:
    run: list[int] = []
    for at, chance in enumerate(chances):
        if chance >= threshold and text[tokens.starts[at] : tokens.ends[at]].strip():
            if run and (at - run[-1] > gap + 1 or "\n" in text[tokens.ends[run[-1]] : tokens.starts[at]]):
                yield run
                run = []
            run.append(at)
    if run:
        yield run
