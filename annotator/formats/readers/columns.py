"""Find the column or key that holds the text, and make an article of each row."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from annotator.formats.readers import cut_short, metadata, tools, tweets
from annotator.formats.readers.marks import Record
from annotator.formats.records import Incoming, Item, Note, Problem, Table
from ml.errors import Refusal
from ml.text.stored_text import fold, plain_line_ends

SAMPLE_ROWS = 50
SAMPLE_CHARACTERS = 2_000_000
PREVIEW_ROWS, PREVIEW_COLUMNS, PREVIEW_CHARACTERS = 3, 40, 140
TEXT_NAMES = {
    *("text", "texts", "body", "content", "contents", "article", "story", "message", "post", "tweet", "transcript"),
    *("fulltext", "maintext", "articletext", "articlebody", "bodytext", "sentence", "paragraph", "document"),
}
ADDRESS = re.compile(  # on the web, in a bucket, or among Label Studio's files, whose names can have spaces
    r"https?://\S+|((s3|gs|azure-blob|file)://|/(data|storage-data|tasks)/).{1,500}|upload/\S+\.txt", re.IGNORECASE
)
CLEAR_LEAD = 3  # times as many words as any other column


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]
    item: int = 0


@dataclass(frozen=True)
class Choices:
    text_column: str = ""  # for all tables
    columns: Mapping[str, str] = field(default_factory=dict)  # for single ones, by name; "" skips one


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

    words = _words_by_column(cells)
    wanted = choices.columns.get(name, choices.text_column)
    column = _named(wanted, words) if wanted else _found(words)
    if words and (is_table or fold(column) != "text"):
        yield _preview(name, cells, words, column)
    if not column:
        listed = ", ".join(f"“{key[:40]}”" for key in itertools.islice(words, 12))
        cause = f"it has no column “{wanted}”" if wanted else "it is unclear which column holds the text"
        yield Problem(name, f"{cause}; pick one of {listed}" if words else "nothing in it looks like an article’s text")
        return
    stem = PurePosixPath(name).stem
    for row in itertools.chain(sample, rows):
        yield from [row] if isinstance(row, Problem) else _article(name, stem, row, column, is_table)


def take_sample(rows: Iterator[Any]) -> tuple[list[Any], Iterator[Any]]:
    sample, size = [], 0
    for row in itertools.islice(rows, SAMPLE_ROWS):
        sample.append(row)
        if (size := size + len(str(row))) > SAMPLE_CHARACTERS:
            break
    return sample, rows


def _words_by_column(rows: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    words: dict[str, float] = {}
    for key, value in (cell for row in rows for cell in row.items()):
        if isinstance(value, str):
            # Some scripts have no spaces, and an address has none either.
            words[key] = words.get(key, 0) + max(len(value.split()), 0 if value.isascii() else len(value) / 8)
        elif fold(key) == "text":
            words.setdefault(key, 0)
    return words


def _named(wanted: str, words: Mapping[str, float]) -> str:
    return wanted if wanted in words else next((key for key in words if fold(key) == fold(wanted) != ""), "")


def _found(words: Mapping[str, float]) -> str:
    """The column that holds the text, judged by its name or else by its length. Empty where neither is clear."""
    called_text = [key for key in words if fold(key.removesuffix(" (2)")) == "text"]
    if called_text:
        return called_text[0] if len(called_text) == 1 else ""
    most = max(words.values(), default=0)
    # A column "article" may hold numbers or headlines.
    candidates = [key for key in words if fold(key) in TEXT_NAMES and words[key] * CLEAR_LEAD > most]
    candidates = candidates or [key for key in words if words[key] * CLEAR_LEAD > most]
    return candidates[0] if len(candidates) == 1 else ""


def _preview(name: str, rows: list[dict[str, Any]], words: Mapping[str, float], column: str) -> Table:
    longest = sorted(words, key=lambda key: (key != column, -words[key]))[:PREVIEW_COLUMNS]
    shown = [key for key in words if key in longest]
    cells = [[_clipped(str(row.get(key) or "")) for key in shown] for row in rows[:PREVIEW_ROWS]]
    return Table(name, shown, cells, column)


def _clipped(text: str) -> str:
    return text if len(text) <= PREVIEW_CHARACTERS else text[:PREVIEW_CHARACTERS] + "…"


def _article(name: str, stem: str, row: Row, column: str, is_table: bool) -> Iterator[Item]:
    key = column if column in row.cells else _named(column, dict.fromkeys(row.cells, 0))
    if tweets.is_tweet(row.cells) and not row.cells.get(key):  # one file can have tweets of both lengths
        key = next((other for other in ("full_text", "text") if row.cells.get(other)), key)
    text = row.cells.get(key)
    record: Record = {name: value for name, value in row.cells.items() if name != key}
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
    for key in metadata.describe(incoming, record):
        yield Note(f"{name}: values of “{key}” that are too long for metadata were left out.")
    yield incoming


def _whole_text(text: str, record: Record, *, is_labelled: bool, is_table: bool) -> str:
    """The article in a cell or field. Refuses an address or an excerpt. A labelled text stays as it is."""
    if ADDRESS.fullmatch(text.strip()):
        raise Refusal(
            f"it holds only the address of its text, “{text.strip()[:80]}”, and no address is fetched; "
            "put the text itself in the file"
        )
    cut_short.refuse_excerpt(text, is_labelled=is_labelled)
    cut_short.refuse_full_cell(text, is_table=is_table)
    if tweets.is_tweet(record) and is_labelled:
        tweets.require_whole(record, text)
    elif tweets.is_tweet(record):
        text = tweets.whole_text(record, text)
    return plain_line_ends(text) if is_table and not is_labelled else text
