"""What each kind of recipe gives its encoder to read. One encoding serves training and prediction."""

from collections.abc import Sequence
from typing import NamedTuple

from ml.neural.encoder import Encoder
from ml.recipes import Recipe
from ml.text.documents import Span
from ml.text.languages import ENGLISH, Language
from ml.text.passages import context_of
from ml.text.windows import MarkedText, Marker


class WindowInput(NamedTuple):
    """The encoder's input for one window."""

    ids: tuple[int, ...]
    positions: tuple[int, ...]  # of the states to classify, counted from the encoder's opening token


def readings(
    encoder: Encoder,
    recipe: Recipe,
    text: str,
    spans: Sequence[Span],
    language: Language = ENGLISH,
    *,
    each_span_once: bool,
) -> list[tuple[WindowInput, list[int]]]:
    """The article's windows, each with the indices of the spans that it is read for."""
    size = recipe.window - 2
    if recipe.reads == "all spans":

        def id_of(item: int | Marker) -> int:
            if isinstance(item, Marker):
                return encoder.vocabulary + 2 * (item.lane % recipe.lanes) + (not item.opens)
            return item

        windows = MarkedText(encoder.tokenize(text), spans).windows(size, recipe.stride, each_span_once=each_span_once)
        return [
            (WindowInput(tuple(map(id_of, w.items)), tuple(1 + w.openings[i] for i in w.spans)), w.spans)
            for w in windows
        ]

    if recipe.reads == "one span":
        tokens = encoder.tokenize(text)
        return [(_marked(encoder, tokens.ids, tokens.covering(span), size), [i]) for i, span in enumerate(spans)]

    found = []
    for i, span in enumerate(spans):
        parts = {"fragment": span, "context": context_of(text, span, language)}
        texts = [text[part.start : part.end] for name, part in parts.items() if name in recipe.reads]
        found.append((WindowInput(encoder.tokenize_pair(texts, recipe.window), (0,)), [i]))
    return found


def _marked(encoder: Encoder, ids: list[int], span: range, size: int) -> WindowInput:
    """Chen and Dhingra, section 3.1: the span between markers, with equal context on both sides."""
    inside = ids[span.start : span.stop][: size - 2]
    context = (size - 2 - len(inside)) // 2
    before, after = ids[max(span.start - context, 0) : span.start], ids[span.stop : span.stop + context]
    return WindowInput((*before, encoder.vocabulary, *inside, encoder.vocabulary + 1, *after), (1 + len(before),))
