"""RTF: the text that a word processor shows."""

import re
from collections.abc import Iterator
from typing import IO

from annotator.formats.files import DAMAGED
from annotator.formats.readers import downloads
from annotator.formats.readers.office import parsing
from annotator.formats.records import Item
from ml.errors import Refusal

START = re.compile(rb"(\xef\xbb\xbf)?\s*\{\\rtf")
WORD = re.compile(r"\\\\|\\(cell|nestcell|line)(?![a-z]) ?")
NOT_SHOWN = re.compile(r"(?<!\\)\{(?=[^{}]{0,400}?(?<!\\)\\(?:v|deleted)(?![a-z0-9]))(?![^{}]*\\v0)(?=[^{}]*\})")
PICTURE = re.compile(r"[0-9a-f\r\n]{100,}", re.IGNORECASE)  # striprtf would go through it a character at a time
UNESCAPED = re.compile("[\x80-\xff]")  # striprtf applies the file's code page to escapes alone
FONT = re.compile(r"\\f(\d{1,10})(?!\d)[^;{}]{0,80}?\\fcharset(\d{1,3})")
FIELD = re.compile(r"\\fldinst(?=\{)", re.IGNORECASE)  # with a line end after it, striprtf sees no link
LINE_BREAK = "\u2028"


def read(name: str, file: IO[bytes]) -> Iterator[Item]:
    from striprtf.striprtf import rtf_to_text

    data = file.read()
    if not START.match(data) or not data.rstrip(b"\0 \t\r\n").endswith(b"}"):
        raise Refusal(DAMAGED)
    source = NOT_SHOWN.sub(r"{\\*", data.decode("latin-1")[data.index(b"{") :])
    if "\\bin" not in source:  # which counts the bytes that follow it
        source = UNESCAPED.sub(lambda found: f"\\'{ord(found[0]):x}", PICTURE.sub(" ", source))
    # striprtf writes a link's address after its words, a bar between cells, and a line's end as a paragraph's.
    source = FIELD.sub("\\g<0>\n", _with_plain_font_table(source))
    source = WORD.sub(lambda found: {None: found[0], "line": LINE_BREAK}.get(found[1], "\\par "), source)
    with parsing():
        text = rtf_to_text(source, errors="replace")
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # an emoji is written as two halves
    yield from downloads.articles_in(name, (one.replace(LINE_BREAK, "\n") for one in text.split("\n")))


def _with_plain_font_table(source: str) -> str:
    """Put a table first that has only each font's character set, which is the one that striprtf then reads.

    In the file's own, it gives a font without one that of the next font, and it is slow on a malformed one.
    """
    fonts = "".join(rf"\f{font}\fcharset{charset} x;" for font, charset in dict(FONT.findall(source)).items())
    return r"{{\fonttbl" + fonts + "}" + source.removeprefix("{")
