"""Find the column or key that holds the text, and make an article of each row."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from annotator.formats.readers import cut_short, markup, metadata, tools, tweets, web_pages
from annotator.formats.readers.marks import Record
from annotator.formats.records import Incoming, Item, Note, Problem, Table
from ml.errors import Refusal
from ml.text.stored_text import fold, plain_line_ends

SAMPLE_ROWS = 50
SAMPLE_CHARACTERS = 2_000_000
PREVIEW_ROWS, PREVIEW_COLUMNS, PREVIEW_CHARACTERS = 3, 40, 140
MOST_OFFERED = 200  # columns to choose a title or a date from
TEXT_NAMES = {
    *("text", "texts", "body", "content", "contents", "article", "story", "message", "post", "tweet", "transcript"),
    *("fulltext", "maintext", "articletext", "articlebody", "bodytext", "sentence", "paragraph", "document"),
    *("paragraphs", "selftext", "rawcontent", "contenttext", "contenthtml", "bodyhtml", "contentrendered"),
}
ADDRESS = re.compile(  # on the web, in a bucket, or among Label Studio's files, whose names can have spaces
    r"https?://\S+|((s3|gs|azure-blob|file)://|/(data|storage-data|tasks)/).{1,500}|upload/\S+\.txt", re.IGNORECASE
)
WHOLE_PAGE = re.compile(r"\s*<(!doctype html|html)", re.IGNORECASE)
DEEPEST = 3  # objects around a text
CLEAR_LEAD = 3  # times as many words as any other column


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]
    item: int = 0


@dataclass(frozen=True)
class Choices:
    text_column: str = ""  # for all tables
    columns: Mapping[str, str] = field(default_factory=dict)  # for single ones, by name; "" skips one
    # By a Table's `layout`, or "" for all: the column of "text" and of each of metadata.CHOOSABLE, with "" for none.
    fields: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    is_preview: bool = False  # only tables are read, and only their first rows


def read_records(
    name: str, rows: Iterator[Row | Problem], choices: Choices, *, is_table: bool = False
) -> Iterator[Item]:
    sample, rows = take_sample(rows)
    cells = [row.cells for row in sample if isinstance(row, Row)]
    while not cells and (row := next(rows, None)):  # a long run of faults at the start
        yield from (problem for problem in sample if isinstance(problem, Problem))
        sample, cells = [row], [row.cells] if isinstance(row, Row) else []
    if not cells:
        yield from [row for row in sample if isinstance(row, Problem)] or [Problem(name, "it holds no article")]
        return
    if choices.columns.get(name) == "":
        yield Problem(name, "you chose to leave it out", refused=False)
        return

    layout = hashlib.sha256(repr(sorted(cells[0])).encode()).hexdigest()[:12]
    chosen = {**choices.fields.get("", {}), **choices.fields.get(layout, {})}
    texts = [_texts(row) for row in cells]
    words = _words_by_column(texts)
    wanted = choices.columns.get(name) or chosen.get("text") or choices.text_column
    column = _named(wanted, words) if wanted else _found(words, texts)
    if words and (is_table or choices.is_preview or fold(column) != "text"):
        yield _table(
            name, texts, words, column, layout, _described(cells, column, chosen) if choices.is_preview else {}
        )
    if not column:
        listed = ", ".join(f"“{key[:40]}”" for key in itertools.islice(words, 12))
        cause = f"it has no column “{wanted}”" if wanted else "it is unclear which column holds the text"
        yield Problem(name, f"{cause}; pick one of {listed}" if words else "nothing in it looks like an article’s text")
        return
    stem = PurePosixPath(name).stem
    for row in itertools.chain(sample, () if choices.is_preview else rows):
        yield from [row] if isinstance(row, Problem) else _article(name, stem, row, column, chosen, is_table)


def take_sample(rows: Iterator[Any]) -> tuple[list[Any], Iterator[Any]]:
    sample, size = [], 0
    for row in itertools.islice(rows, SAMPLE_ROWS):
        sample.append(row)
        if (size := size + len(str(row))) > SAMPLE_CHARACTERS:
            break
    return sample, rows


def _texts(cells: Mapping[str, Any], depth: int = DEEPEST) -> dict[str, str]:
    """A row's strings, by dotted keys for those in nested objects. A list of strings is a text's paragraphs."""
    found: dict[str, str] = {}
    for key, value in cells.items():
        if isinstance(value, dict) and depth:
            found |= {f"{key}.{inner}": text for inner, text in _texts(value, depth - 1).items()}
        elif (text := _as_text(key, value)) is not None or fold(key) == "text":
            found[key] = text or ""
    return found


def _as_text(key: str, value: Any) -> str | None:
    if isinstance(value, list) and value and _is_named(key) and all(isinstance(part, str) for part in value):
        return "\n\n".join(value)
    return value if isinstance(value, str) else None


def _is_named(key: str) -> bool:
    return fold(key) in TEXT_NAMES or fold(key.rpartition(".")[2]) in TEXT_NAMES


def _words_by_column(rows: Iterable[Mapping[str, str]]) -> dict[str, float]:
    words: dict[str, float] = {}
    for key, value in (cell for row in rows for cell in row.items()):
        # Some scripts have no spaces, and an address has none either.
        words[key] = words.get(key, 0) + max(len(value.split()), 0 if value.isascii() else len(value) / 8)
    return words


def _named(wanted: str, words: Mapping[str, float]) -> str:
    return wanted if wanted in words else next((key for key in words if fold(key) == fold(wanted) != ""), "")


def _found(words: Mapping[str, float], rows: list[dict[str, str]]) -> str:
    """The column that holds the text, judged by its name or else by its length. Empty where neither is clear."""
    most = max(words.values(), default=0)
    # A column "article" may hold numbers or headlines.
    long = [key for key in words if words[key] * CLEAR_LEAD > most]
    named = [key for key in long if fold(key) in TEXT_NAMES] or [key for key in long if _is_named(key)]
    called_text = [key for key in words if fold(key.removesuffix(" (2)")) == "text"]
    if any(words[key] for key in called_text) or (called_text and not named):
        return called_text[0] if len(called_text) == 1 else ""
    # Of a text that is there twice, with and without its markup.
    plain = [key for key in named if not any(markup.is_markup(row.get(key, "")) for row in rows)]
    candidates = plain or named or long
    return candidates[0] if len(candidates) == 1 else ""


def _described(rows: list[dict[str, Any]], column: str, chosen: Mapping[str, str]) -> dict[str, Any]:
    """A Table's `others` and `fields`."""
    records = (tweets.with_account(row) if tweets.is_tweet(row) else row for row in rows)
    keys = dict.fromkeys(key for record in records for key in metadata.values_of(record) if key != column)
    fields = metadata.columns_for(keys, chosen)
    others = list(dict.fromkeys([*itertools.islice(keys, MOST_OFFERED), *filter(None, fields.values())]))
    return {"others": others, "fields": {name: fields[name] for name in metadata.CHOOSABLE}}


def _table(
    name: str, rows: list[dict[str, str]], words: Mapping[str, float], column: str, layout: str, more: dict[str, Any]
) -> Table:
    longest = sorted(words, key=lambda key: (key != column, -words[key]))[:PREVIEW_COLUMNS]
    shown = [key for key in words if key in longest]
    cells = [[_clipped(row.get(key, "")) for key in shown] for row in rows[:PREVIEW_ROWS]]
    return Table(name, shown, cells, column, layout, **more)


def _clipped(text: str) -> str:
    return text if len(text) <= PREVIEW_CHARACTERS else text[:PREVIEW_CHARACTERS] + "…"


def _taken(cells: Mapping[str, Any], key: str) -> tuple[Any, Record]:
    """The value at a key, which may be dotted, and the row without it."""
    rest = dict(cells)
    if key in rest:
        value = rest.pop(key)
        return _as_text(key, value) or value, rest
    for outer, inner in cells.items():
        if key.startswith(f"{outer}.") and isinstance(inner, dict):
            value, rest[outer] = _taken(inner, key.removeprefix(f"{outer}."))
            return value, rest
    return None, rest


def _article(name: str, stem: str, row: Row, column: str, chosen: Mapping[str, str], is_table: bool) -> Iterator[Item]:
    key = column if column in row.cells else _named(column, dict.fromkeys(row.cells, 0)) or column
    if tweets.is_tweet(row.cells) and not row.cells.get(key):  # one file can have tweets of both lengths
        key = next((other for other in ("full_text", "text") if row.cells.get(other)), key)
    text, record = _taken(row.cells, key)
    incoming = Incoming(name, str(text), row.line, row.item)
    if not isinstance(text, str) or not text.strip():
        what = "is empty" if isinstance(text, str) else "is missing" if text is None else "is not a string"
        yield incoming.problem(f"it holds no text: “{column}” {what}")
        return
    if answer := tools.turned_down(record):
        yield incoming.problem(f"its answer is “{answer}”, and only “accept” counts", refused=False)
        return
    if tools.answers_another_question(record):
        yield Note(f"{name}: {tools.NOT_ALL_SPANS}.")
    incoming.is_exact = tools.is_own_jsonl(record) or bool(metadata.own_sources(record))
    try:
        incoming.versions, record = tools.read_labels(record, text, stem)
    except Refusal as refusal:
        incoming.fault = str(refusal)
    is_labelled = bool(incoming.versions or incoming.fault)
    try:
        if not incoming.is_exact:  # the product's export gives back whatever it was given
            incoming.text = _whole_text(text, record, is_labelled=is_labelled, is_table=is_table)
    except Refusal as refusal:
        yield incoming.problem(str(refusal))
        return
    for key in metadata.describe(incoming, tweets.with_account(record) if tweets.is_tweet(record) else record, chosen):
        yield Note(f"{name}: values of “{key}” that are too long for metadata were left out.")
    yield incoming


def _whole_text(text: str, record: Record, *, is_labelled: bool, is_table: bool) -> str:
    """The article in a cell or field. Refuses an address or an excerpt. A labelled text stays as it is."""
    if ADDRESS.fullmatch(text.strip()):
        raise Refusal(
            f"it holds only the address of its text, “{text.strip()[:80]}”, and no address is fetched; "
            "put the text itself in the file"
        )
    cut_short.refuse_full_cell(text, is_table=is_table)
    if tweets.is_tweet(record) and is_labelled:
        tweets.require_whole(record, text)
    elif tweets.is_tweet(record):
        text = tweets.whole_text(record, text)
    elif not is_labelled:
        is_page = WHOLE_PAGE.match(text)
        text = web_pages.article_of("", markup.parsed(text)).text if is_page else markup.plain(text)
    cut_short.refuse_excerpt(text, is_labelled=is_labelled)
    return plain_line_ends(text) if is_table and not is_labelled else text
