"""Facts about a span that an encoder's window cannot see, or sees poorly: shape, place, recurrence."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate

from rapidfuzz import fuzz, process

from ml.text.documents import Span
from ml.text.languages import ENGLISH, Language
from ml.text.passages import line_of

QUOTES = "\"“”‘’'«»"
# Other languages' marks, as the English ones that do the same.
AS_IN_ENGLISH = str.maketrans("„«「『»」』‚。।॥۔։።？؟！", "““““”””‘......??!")
WORD_COUNTS = (1, 2, 4, 8, 16)

# These keep the cost in step with the spans' number and length. No article of PTC comes up against them.
MOST_PLACES = 500  # at which a phrase is looked for; past that, its count is estimated from a sample
MOST_RIVALS = 1_000  # other phrases that one is compared with: its neighbours in the alphabet
COMPARED_CHARACTERS = 1_000  # of a phrase
RIVALS_BY_LENGTH = 100_000  # a phrase's length times its rivals, so that a long one has fewer

Phrase = tuple[str, ...]


def cues(text: str, spans: Sequence[Span], language: Language = ENGLISH) -> list[list[float]]:
    """One row for each span, of numbers that are mostly between 0 and 1."""
    article = language.stems(text)
    places = defaultdict(list)
    for at, word in enumerate(article):
        places[word].append(at)
    phrases = [language.stems(text[span.start : span.end]) for span in spans]
    starts = defaultdict(list)
    for span, phrase in sorted(zip(spans, phrases, strict=True)):
        starts[phrase].append(span.start)
    spans_with = Counter(word for phrase in phrases for word in set(phrase))
    occurrences = {phrase: _occurrences(phrase, article, places) for phrase in starts}
    inner, outer = _nested(spans)

    rows = []
    for span, phrase, likeness in zip(spans, phrases, _likenesses(phrases), strict=True):
        in_article = occurrences[phrase]
        earlier = bisect_left(starts[phrase], span.start)
        later = len(starts[phrase]) - bisect_right(starts[phrase], span.start)
        recurrence = [
            math.log(max(in_article, 1)),
            in_article >= 2,
            in_article >= 3,
            math.log(max(min((len(places[word]) for word in phrase), default=1), 1)) / 2,
            math.log1p(earlier + later),
            earlier + later >= 1,
            earlier + later >= 2,
            earlier >= 1,
            math.log(min((spans_with[word] for word in phrase), default=1)),
            likeness**2,
        ]
        shape = _shape(text, span, language)
        rows.append([float(cue) for cue in (*shape, *recurrence, span in inner, span in outer)])
    return rows


def _occurrences(phrase: Phrase, article: Phrase, places: Mapping[str, Sequence[int]]) -> float:
    """How often the article has a phrase. It is looked for where its rarest word stands."""
    rarest = min(phrase, key=lambda word: len(places[word]), default="")
    if not (candidates := places.get(rarest)):
        return 0
    lead, sample = phrase.index(rarest), candidates[:: math.ceil(len(candidates) / MOST_PLACES)]
    found = sum(at >= lead and article[at - lead : at - lead + len(phrase)] == phrase for at in sample)
    return found * len(candidates) / len(sample)


def _likenesses(phrases: Sequence[Phrase]) -> list[float]:
    """For each phrase, how like it the nearest of the others is in spelling, from 0 to 1."""
    spelt = [" ".join(phrase)[:COMPARED_CHARACTERS] for phrase in phrases]
    counts = Counter(spelt)
    in_order, likeness = sorted(counts), dict.fromkeys(counts, 1.0)
    for at, words in enumerate(in_order):
        if counts[words] == 1:
            most = min(MOST_RIVALS, RIVALS_BY_LENGTH // max(len(words), 1))
            first = max(min(at - most // 2, len(in_order) - 1 - most), 0)
            rivals = in_order[first:at] + in_order[at + 1 : first + most + 1]
            nearest = process.extractOne(words, rivals, scorer=fuzz.ratio)
            likeness[words] = nearest[1] / 100 if nearest else 0
    return [likeness[words] for words in spelt]


def _nested(spans: Sequence[Span]) -> tuple[set[Span], set[Span]]:
    """The spans that lie within another, and those that hold another."""
    outer_first = sorted(set(spans), key=lambda span: (span.start, -span.end))
    furthest = accumulate((span.end for span in outer_first), max)
    nearest = accumulate((span.end for span in reversed(outer_first)), min)
    inner = {span for span, end in zip(outer_first[1:], furthest, strict=False) if span.end <= end}
    outer = {span for span, end in zip(reversed(outer_first[:-1]), nearest, strict=False) if end <= span.end}
    return inner, outer


def _shape(text: str, span: Span, language: Language) -> list[float]:
    line = line_of(text, span)
    passage, before, after = text[span.start : span.end], text[line.start : span.start], text[span.end : line.end]
    words = [passage[start:end] for start, end in language.word_parts(passage)]
    if language != ENGLISH:
        passage, before, after = (piece.translate(AS_IN_ENGLISH) for piece in (passage, before, after))
    letters = [c for c in passage if c.isalpha()]
    opens_quote = any(c in QUOTES for c in before[-1:] + passage[0])
    closes_quote = any(c in QUOTES for c in passage[-1] + after[:2])
    return [
        math.log(len(passage)) / 2,
        math.log1p(len(words)) / 2,
        *(len(words) > count for count in WORD_COUNTS),
        opens_quote,
        closes_quote,
        opens_quote and closes_quote,
        before.count("“") > before.count("”") or before.count('"') % 2 == 1,
        "?" in passage + after[:1],
        "!" in passage + after[:1],
        "#" in before[-1:] + passage,
        sum(c.isupper() for c in letters) / max(len(letters), 1),
        sum(word[0].isupper() for word in words) / max(len(words), 1),
        line.start == 0 and text[line.end : line.end + 4].count("\n") >= 2,  # a headline
        not any(language.word_parts(before)) or before.rstrip(" " + QUOTES).endswith((".", "?", "!")),
        not any(language.word_parts(after)) or after.lstrip(QUOTES).startswith((".", "?", "!")),
    ]


CUES = len(cues("a", [Span(0, 1)])[0])  # for each span
