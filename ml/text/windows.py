"""Cut a tokenised article into windows that an encoder can read, with markers around its spans.

Chen and Dhingra, section 3.2 and figure 3. One encoding serves training and prediction.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ml.text.documents import Span
from ml.text.languages import ENGLISH, Language


@dataclass(frozen=True)
class Tokens:
    ids: list[int]
    starts: list[int]  # code points
    ends: list[int]

    def covering(self, span: Span) -> range:
        """The tokens that a span touches; for one of white space only, the token beside it."""
        first = min(bisect_right(self.ends, span.start), len(self.ids) - 1)
        return range(first, max(bisect_left(self.starts, span.end), first + 1))


class Marker(NamedTuple):
    span: int  # index among the article's spans
    lane: int
    opens: bool


@dataclass(frozen=True)
class Window:
    items: list[int | Marker]  # token ids and markers
    spans: list[int]  # those that this window is read for

    @cached_property
    def openings(self) -> dict[int, int]:
        return {m.span: at for at, m in enumerate(self.items) if isinstance(m, Marker) and m.opens}


class MarkedText:
    """An article's tokens with a pair of markers around each span."""

    def __init__(self, tokens: Tokens, spans: Sequence[Span]) -> None:
        ranges = [tokens.covering(span) for span in spans]
        outer_first = sorted(range(len(spans)), key=lambda i: (ranges[i].start, -ranges[i].stop, spans[i]))
        busy_until: list[int] = []  # by lane
        placed: list[tuple[tuple[int, int, int], int | Marker]] = [((at, 2, 0), id) for at, id in enumerate(tokens.ids)]
        for rank, i in enumerate(outer_first):
            lane = next((n for n, stop in enumerate(busy_until) if stop <= ranges[i].start), len(busy_until))
            busy_until[lane : lane + 1] = [ranges[i].stop]
            # Between two tokens, spans close (inner first) before others open (outer first).
            placed.append(((ranges[i].start, 1, rank), Marker(i, lane, opens=True)))
            placed.append(((ranges[i].stop, 0, -rank), Marker(i, lane, opens=False)))
        self.items = [item for _, item in sorted(placed, key=lambda pair: pair[0])]
        self.opens = {m.span: at for at, m in enumerate(self.items) if isinstance(m, Marker) and m.opens}
        self.closes = {m.span: at for at, m in enumerate(self.items) if isinstance(m, Marker) and not m.opens}

    def windows(self, size: int, stride: int | None, *, each_span_once: bool) -> list[Window]:
        """Windows of at most `size` items. Every span is read from at least one of them.

        With a stride the windows slide and overlap, as in the paper, which trains on every span in
        every window and predicts each from its best one. Without, they are cut around the spans.
        """
        if stride is None:
            return list(self._around_spans(size))
        cuts = list(self._sliding(size, stride))
        if not each_span_once:
            return [window for window, _, _ in cuts]
        best: dict[int, tuple[tuple[int, int], int]] = {}
        for n, (window, start, stop) in enumerate(cuts):
            for i in window.spans:
                kept = min(self.closes[i], stop - 1) - self.opens[i]
                context = min(self.opens[i] - start, stop - 1 - self.closes[i])
                if i not in best or (kept, context) > best[i][0]:
                    best[i] = (kept, context), n
        chosen = (Window(w.items, [i for i in w.spans if best[i][1] == n]) for n, (w, _, _) in enumerate(cuts))
        return [window for window in chosen if window.spans]

    def _sliding(self, size: int, stride: int) -> Iterator[tuple[Window, int, int]]:
        start = stop = 0
        while stop < len(self.items):
            window, stop = self._cut(start, size)
            if window.spans:
                yield window, start, stop
            start = min(start + stride, stop)

    def _around_spans(self, size: int) -> Iterator[Window]:
        margin = size // 8  # the least context on each side, where the spans leave room for it
        waiting = list(self.opens)
        while waiting:
            left = self.opens[waiting[0]]
            limit = left + size - 2 * margin
            group = [i for i in waiting if i == waiting[0] or self.closes[i] < limit]
            spare = max(size - (max(self.closes[i] for i in group) + 1 - left), 0)
            window, _ = self._cut(max(left - min(spare // 2, 2 * margin), 0), min(size, size - spare + 4 * margin))
            if waiting[0] not in window.openings:  # other spans' markers took up the context
                window, _ = self._cut(left, size)
            read = [i for i in group if i in window.openings]
            yield Window(window.items, read)
            waiting = [i for i in waiting if i not in read]

    def _cut(self, start: int, size: int) -> tuple[Window, int]:
        """Take items from `start`, leaving room to close, in their true order, the spans that are cut."""
        items: list[int | Marker] = []
        unclosed: set[int] = set()
        spans = []
        stop = start
        while stop < len(self.items):
            item = self.items[stop]
            if isinstance(item, Marker) and not item.opens:
                if item.span in unclosed:  # else it opened before this window
                    unclosed.remove(item.span)
                    items.append(item)
            elif len(items) + len(unclosed) + (2 if isinstance(item, Marker) else 1) > size:
                break
            else:
                items.append(item)
                if isinstance(item, Marker):
                    unclosed.add(item.span)
                    spans.append(item.span)
            stop += 1
        items += [self.items[at] for at in sorted(self.closes[i] for i in unclosed)]
        return Window(items, spans), stop


def plain_windows(text: str, tokens: Tokens, size: int, language: Language = ENGLISH) -> list[range]:
    """Split all tokens into runs of at most `size`, at a line's or sentence's end where one is near."""
    sentence_ends = [] if language == ENGLISH else [end for _, end in language.sentences(text)]

    def is_break(at: int) -> bool:
        """Whether a line or a sentence ends just before this token."""
        left, right = tokens.starts[at - 1], tokens.starts[at]
        if language == ENGLISH:  # as stored models have learned it
            return "\n" in text[left:right] or text[left:right].endswith((". ", "? ", "! "))
        return bisect_right(sentence_ends, left) < bisect_right(sentence_ends, right)

    windows, start = [], 0
    while start + size < len(tokens.ids):
        candidates = range(start + size, start + size // 2, -1)
        stop = next(filter(is_break, candidates), start + size)
        windows.append(range(start, stop))
        start = stop
    return [*windows, range(start, len(tokens.ids))]
