"""Where a span's words recur in its article, exactly or nearly."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import fuzz

from ml.text.documents import Span
from ml.text.languages import ENGLISH, Language
from ml.text.passages import whole_characters

LEAST_LIKENESS = 80  # percent of two phrases' words that agree, in order
ANCHORS = 3  # the rarest words of a phrase, of which a repeat must share one
MOST_TRIED = 300  # places of each anchor
MOST_WORDS = 60
MOST_FOUND = 50


class Words(NamedTuple):
    spans: list[Span]
    stems: list[str]
    places: dict[str, list[int]]
    joints: set[int]  # where one word follows another without a space, as in Chinese

    def touched_by(self, span: Span) -> range:
        first = bisect_right(self.spans, span.start, key=lambda word: word.end)
        return range(first, bisect_left(self.spans, span.end, key=lambda word: word.start))


@lru_cache(maxsize=128)  # an article for each person at work
def _words(text: str, language: Language, without: frozenset[str]) -> Words:
    words = Words([], [], defaultdict(list), set())
    last_end = None
    for start, end in language.word_parts(text):
        if start == last_end:
            words.joints.add(start)
        last_end = end
        if (word := language.fold(text[start:end])) not in without:
            stem = language.stem(word)
            words.places[stem].append(len(words.stems))
            words.spans.append(Span(start, end))
            words.stems.append(stem)
    return words


def repeats(text: str, span: Span, language: Language = ENGLISH) -> list[Span]:
    """The places where a span's words recur, in the text's order. They overlap neither the span nor each other.

    Case, endings, punctuation and stop words do not count. From three words up, a few words may differ.
    """
    words = _words(text, language, language.stop_words)
    if language != ENGLISH and not words.touched_by(span):  # other languages' lists have a few nouns, such as “мир”
        words = _words(text, language, frozenset())
    inside = words.touched_by(span)
    if not 0 < len(inside) <= MOST_WORDS:
        return []
    lead, tail = text[span.start : words.spans[inside[0]].start], text[words.spans[inside[-1]].end : span.end]
    taken = [span]
    for _, (start, end) in sorted(_candidates(words, words.stems[inside[0] : inside[-1] + 1])):
        # What the span holds beyond its first and last word, such as “the”, joins a repeat that has it too.
        before = max(start - len(lead), 0)
        after = end + len(tail)
        starts_word = before in words.joints or not text[max(before - 1, 0) : before].isalnum()
        if starts_word and text[before:start].casefold() == lead.casefold():
            start = before
        if text.startswith(tail, end) and (after in words.joints or not text[after : after + 1].isalnum()):
            end = after
        place = whole_characters(text, Span(start, end))
        if len(taken) <= MOST_FOUND and not any(map(place.overlap, taken)):
            taken.append(place)
    return sorted(taken[1:])


def _candidates(words: Words, phrase: list[str]) -> Iterator[tuple[float, Span]]:
    """The places that resemble a phrase, each with its distance from it, from 0 to 100."""
    slack = range(-1, 2) if len(phrase) > 2 else range(1)
    recurring = [n for n, word in enumerate(phrase) if len(words.places[word]) > phrase.count(word)]
    anchors = sorted(recurring, key=lambda n: len(words.places[phrase[n]]))[:ANCHORS]
    starts = {at - n + shift for n in anchors for at in words.places[phrase[n]][:MOST_TRIED] for shift in slack}
    for first in (start for start in starts if start >= 0):
        for extra in slack:
            other = words.stems[first : first + len(phrase) + extra]
            if other and {other[0], other[-1]} <= set(phrase) and (like := fuzz.ratio(phrase, other)) >= LEAST_LIKENESS:
                yield 100 - like, Span(words.spans[first].start, words.spans[first + len(other) - 1].end)
