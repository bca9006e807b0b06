"""XLSX: each visible sheet is a table."""

import datetime
import itertools
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import IO, Any

from annotator.formats import limits
from annotator.formats.readers import tables
from annotator.formats.readers.columns import SAMPLE_ROWS, Choices
from annotator.formats.readers.office import opened_package, parsing
from annotator.formats.readers.tables import Line
from annotator.formats.records import Item, Problem, Table
from ml.errors import Refusal

LAST_ROW = 1_048_576

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which do not matter here


def read(name: str, file: IO[bytes], choices: Choices) -> Iterator[Item]:
    import openpyxl

    with (
        parsing(),
        opened_package(file, limits.MAX_BYTES) as package,
        closing(openpyxl.load_workbook(package, read_only=True, data_only=True, keep_links=False)) as book,
    ):
        visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        starts = ((sheet, _start(sheet)) for sheet in visible)
        named = {sheet: _names_the_text(start) for sheet, start in starts if start}
        if not named:
            raise Refusal("it holds no article")
        for sheet in named:
            title = f"{name}, sheet {sheet.title}" if len(named) > 1 else name
            items = tables.read_table(title, _lines(sheet), choices, is_split=False)
            is_aside = any(named.values()) and not named[sheet] and title not in choices.columns
            yield from _set_aside(title, items) if is_aside and not choices.text_column else items


def _start(sheet: Any) -> list[list[str]]:
    rows = (line.cells for line in _lines(sheet) if tables.filled(line.cells))
    return list(itertools.islice(rows, SAMPLE_ROWS))


def _names_the_text(rows: list[list[str]]) -> bool:
    index, has_header = tables.find_header(rows)
    return has_header and tables.names_the_text(rows[index])


def _set_aside(name: str, items: Iterator[Item]) -> Iterator[Item]:
    """Skip a sheet that has no text column, as likely notes or totals, but offer its columns to pick from."""
    if table := next((item for item in items if isinstance(item, Table)), None):
        yield replace(table, column="")
    yield Problem(name, "none of its columns is named as the text; pick one if it holds articles", refused=False)


def _lines(sheet: Any) -> Iterator[Line]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs write a wrong size, and rows beyond it would be lost
    for number, values in enumerate(itertools.islice(sheet.iter_rows(values_only=True), LAST_ROW), 1):
        cells = [unescape(_as_text(value)) for value in values[: limits.MAX_COLUMNS]]
        if cells:
            yield Line(number, cells)


def _as_text(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as Excel shows
    return "" if value is None else str(value)
