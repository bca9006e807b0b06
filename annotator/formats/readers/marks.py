"""Turn a record's spans into marks, checked against its text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from annotator.formats import limits
from annotator.formats.readers.counting import CODE_POINTS, Ruler, counting_matters, rulers
from annotator.formats.records import Mark
from ml.codebooks.codebook import Codebook
from ml.codebooks.files import BUILT_IN, built_in
from ml.errors import Refusal
from ml.text.documents import Span

Record = Mapping[str, Any]

NOBODY = "import"  # what the product's exports put where no author is known
START_KEYS = ("start", "start_offset", "start_char", "startOffset", "begin")
END_KEYS = ("end", "end_offset", "end_char", "endOffset")
QUOTE_KEYS = ("text", "text_fragment", "quote")
LABEL_KEYS = ("technique", "techniques", "labels", "label", "taxonomy")
VAGUE_LABEL_KEYS = ("choices", "tag", "type", "category", "class", "name")  # other lists than of labels have these too
MOST_DROPPED_SPACE = 1_000  # characters of a span that its quote lacks
MOST_BLANKED = 0.05  # of a quote's characters

_projects_codebook: ContextVar[tuple[Codebook, ...]] = ContextVar("codebook", default=())


def first_of(span: Record, keys: Sequence[str]) -> Any:
    for key in keys:
        if (value := span.get(key)) or value == 0:
            return value
    return None


def names_of(span: Record) -> list[str]:
    """A span's label names. Of a path in a Label Studio taxonomy, the last technique counts, else its end."""
    names = first_of(span, (*LABEL_KEYS, *VAGUE_LABEL_KEYS))
    if isinstance(names, str):
        return [names]
    paths = names if isinstance(names, list) else [] if names is None else [names]
    steps = ([str(step) for step in path] if isinstance(path, list) and path else [str(path)] for path in paths)
    return [next(filter(is_technique, reversed(path[1:] and path)), path[-1]) for path in steps]


@contextmanager
def knowing(codebook: Codebook) -> Iterator[None]:
    """Inside this block, readers recognise a list of labels by this codebook's names too."""
    token = _projects_codebook.set((codebook,))
    try:
        yield
    finally:
        _projects_codebook.reset(token)


def is_technique(name: str) -> bool:
    return any(codebook.find(name) for codebook in (*_projects_codebook.get(), *map(built_in, BUILT_IN)))


def in_code_points(spans: Sequence[Record], text: str) -> list[Mark]:
    """The marks of spans from a format that defines its offsets as code points."""
    return list(_marks(spans, Ruler(text, CODE_POINTS)))


def in_any_counting(spans: Sequence[Record], text: str) -> list[Mark]:
    """The marks of spans from a tool whose offsets depend on its version and the browser.

    A span's quote shows how it counts. One without a quote stays uncounted, until LabelFiles has seen the whole file.
    """
    quoted = [span for span in spans if _quote(span) is not None]
    bare = [span for span in spans if _quote(span) is None]
    if not counting_matters(text):
        return list(_marks(spans, Ruler(text, CODE_POINTS), as_shown=True))
    marks = _by_quotes(quoted, text)
    return marks + [mark._replace(is_uncounted=True) for span in bare for mark in _named(span, _offsets(span))]


def _by_quotes(spans: Sequence[Record], text: str) -> list[Mark]:
    refusals, measures = [], rulers(text)
    for as_shown in (False, True):
        for ruler in measures:
            try:
                return list(_marks(spans, ruler, as_shown=as_shown))
            except Refusal as refusal:
                refusals.append(refusal)
    raise refusals[len(measures)]


def _marks(spans: Sequence[Record], ruler: Ruler, *, as_shown: bool = False) -> Iterator[Mark]:
    """The marks of spans, checked against their quotes. A quote `as_shown` on a page may have lost white space."""
    for span in spans:
        place, quote = ruler.span(*_offsets(span)), _quote(span)
        if quote is not None:
            found = ruler.text[place.start : min(place.end, place.start + len(quote) + MOST_DROPPED_SPACE)]
            if not (as_shown and len(found) == place.length and _without_space(quote) == _without_space(found)):
                check_quote(quote, found, place)
        yield from _named(span, place)


def _named(span: Record, place: Span) -> list[Mark]:
    if not (names := names_of(span)):
        raise Refusal(f"the span {place.start}–{place.end} has no technique")
    maker, comment = person(span.get("annotator") or span.get("user")), str(span.get("comment") or "")
    return [Mark(*place, name, maker, comment, span.get("unsure") is True) for name in names]


def _quote(span: Record) -> str | None:
    return next((span[key] for key in QUOTE_KEYS if isinstance(span.get(key), str)), None)


def _without_space(text: str) -> str:
    return "".join(re.sub(r"\\[nr]", "", text).split())


def check_quote(quote: str, found: str, span: Span) -> None:
    """Label Studio spells a line end out, and some corpora have blanked the odd character of a quote."""
    if quote not in (found, found.replace("\n", "\\n")) and not _is_blanked(quote, found):
        raise Refusal(f"the span {span.start}–{span.end} quotes “{quote[:60]}”, but the text there is “{found[:60]}”")


def _is_blanked(quote: str, found: str) -> bool:
    differing = [one for one, other in zip(quote, found, strict=False) if one != other]
    return len(quote) == len(found) and set(differing) == {" "} and len(differing) <= MOST_BLANKED * len(quote)


def _offsets(span: Record) -> Span:
    return Span(_number(first_of(span, START_KEYS)), _number(first_of(span, END_KEYS)))


def _number(value: Any) -> int:
    if type(value) is int:
        return value
    if re.fullmatch(r"[0-9]{1,9}(\.0)?", str(value).strip()):  # pandas makes floats of them
        return int(float(value))
    raise Refusal("a span’s start and end must be whole numbers")


def person(value: Any) -> str:
    """An author's name, from a name, a number or an account."""
    if isinstance(value, dict):
        return person(value.get("email") or value.get("username") or value.get("id"))
    name = f"user {value}" if type(value) is int else value.strip() if isinstance(value, str) else ""
    return "" if name == NOBODY else name


def listed(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise Refusal("its labels are not a list")
    if len(value) > limits.MAX_LABELS:
        raise Refusal(limits.TOO_MANY_LABELS)
    return value


def objects(value: Any) -> list[Record]:
    if not all(isinstance(item, dict) for item in listed(value)):
        raise Refusal("its labels are not in a known layout")
    return list(value)
