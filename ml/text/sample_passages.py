"""Cutting an article into the passages that a check sample is drawn from."""

from collections.abc import Iterator
from itertools import pairwise

from ml.text.documents import Span
from ml.text.languages import Language

LEAST_WORDS = 75  # so that they have about 100
LONGEST_LINE = 250  # words. A longer one is cut between its sentences


def _starts(text: str, longest: float, language: Language) -> Iterator[int]:
    """Where a passage may start: at each line, and at each sentence of a long one."""
    at = 0
    for line in text.split("\n"):
        if len(line) > longest:
            yield from (at + start for start, _ in language.sentences(line))
        elif line.strip():
            yield at
        at += len(line) + 1


def cut(text: str, words: int, language: Language) -> list[Span]:
    """Passages of whole lines that together are the whole text. `words` is its count, and only sets their size."""
    per_word, starts = len(text) / max(words, 1), [0]
    for start in _starts(text, LONGEST_LINE * per_word, language):
        if start - starts[-1] >= LEAST_WORDS * per_word and len(text) - start >= LEAST_WORDS / 2 * per_word:
            starts.append(start)
    return [Span(*edges) for edges in pairwise([*starts, len(text)])]
