"""A .txt file is one article, unless it holds JSON, a table or a press database's download."""

import re
from collections.abc import Iterator
from typing import IO

from annotator.formats import limits
from annotator.formats.readers import cut_short, delimited, documents, downloads, json_records, tables
from annotator.formats.readers.columns import Choices
from annotator.formats.readers.lines import opened_as_text
from annotator.formats.records import Incoming, Item

JSON_START = re.compile(r'\ufeff?\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
CSV_HEADER = re.compile(r"[^,;]{0,60}([,;][^,;\s][^,;]{0,60})+")  # in a sentence, a space follows a comma
HEAD = 200_000  # characters
HEADER_WITHIN = 8  # lines


def read(name: str, file: IO[bytes], choices: Choices) -> Iterator[Item]:
    with opened_as_text(file, newline=None) as opened:
        head, is_utf16 = opened.read(HEAD), opened.encoding.lower().startswith("utf-16")
    if JSON_START.match(head):  # browsers and Notepad add .txt to a name
        yield from json_records.read(name, file, choices)
    elif _is_table(head, is_utf16=is_utf16):
        yield from delimited.read(name, file, choices)
    elif not choices.is_preview:
        is_download = len(head) == HEAD and downloads.of_text(name, head)
        text = documents.whole_text(file, limits.MAX_DOCUMENT_BYTES if is_download else limits.MAX_ARTICLE_BYTES)
        if not (articles := downloads.of_text(name, text)):
            cut_short.refuse_excerpt(text)
        yield from articles or [Incoming(name, text)]


def _is_table(head: str, *, is_utf16: bool) -> bool:
    """Whether it has a header and rows: with tabs, as Excel's “Unicode text” does, or as a CSV that was named .txt."""
    lines = [line for line in head.split("\n", HEADER_WITHIN)[:HEADER_WITHIN] if line.strip()]
    if len(lines) > 1 and CSV_HEADER.fullmatch(lines[0]) and tables.names_the_text(re.split("[,;]", lines[0])):
        return True
    rows = [line.split("\t") for line in lines]
    if any(len(row) > 1 and tables.filled(row) > 1 and tables.names_the_text(row) for row in rows[:-1]):
        return True
    return is_utf16 and len(rows) > 1 and all(len(row) == len(rows[0]) and tables.filled(row) > 1 for row in rows[:2])
