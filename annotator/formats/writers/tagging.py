"""An article's labels as others' tools take them: by paragraph, and as BIO tags."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ml.text.documents import Label, Span
from ml.text.languages import Language

PARAGRAPH, MARK = re.compile(r"^[^\S\n]*\S.*", re.MULTILINE), re.compile(r"\S+")


def _touched(pieces: Sequence[Span], label: Label) -> range:
    """Which of these pieces, in order and apart, a label overlaps."""
    first = bisect_right(pieces, label.start, key=lambda piece: piece.end)
    return range(first, bisect_left(pieces, label.end, key=lambda piece: piece.start))


def by_paragraph(text: str, labels: Sequence[Label]) -> Iterator[tuple[int, list[str]]]:
    """As in SemEval-2023 task 3: the number, from 1, of each line that has text, and the techniques that touch it."""
    lines = [Span(*found.span()) for found in PARAGRAPH.finditer(text)]
    techniques: list[set[str]] = [set() for _ in lines]
    for label in labels:
        for at in _touched(lines, label):
            techniques[at].add(label.technique)
    number, counted = 1, 0
    for line, own in zip(lines, techniques, strict=True):
        number, counted = number + text.count("\n", counted, line.start), line.start
        yield number, sorted(own)


def tokens(text: str, language: Language) -> list[Span]:
    """The words, and the marks between them."""
    edges = sorted({0, len(text), *(edge for word in language.words(text) for edge in word)})
    return [Span(*found.span()) for start, end in pairwise(edges) for found in MARK.finditer(text, start, end)]


def bio(pieces: Sequence[Span], labels: Sequence[Label]) -> tuple[list[str], int]:
    """A tag for each token, and how many labels had to be dropped.

    A token has one tag, so of labels that share one, the label that ends first is kept. That keeps the most.
    """
    tags, free, dropped = ["O"] * len(pieces), 0, 0
    covered = [(_touched(pieces, label), label.technique) for label in labels]
    for places, technique in sorted(covered, key=lambda one: (one[0].stop, one[0].start, one[1])):
        if places and places.start >= free:
            tags[places.start : (free := places.stop)] = [f"B-{technique}", *[f"I-{technique}"] * (len(places) - 1)]
        else:
            dropped += 1
    return tags, dropped
