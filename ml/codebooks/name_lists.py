"""Techniques' names in a pasted list: a spreadsheet's column or row, bullets, or one line with separators."""

from collections.abc import Iterable, Iterator
from functools import cache

import regex

from ml.codebooks.files import BUILT_IN, built_in
from ml.errors import Refusal
from ml.text.stored_text import fold

LONGEST_LIST = 200_000  # characters. A column of labels repeats its names
HEADINGS = {"technique", "techniques", "name", "names", "techniquename", "label", "labels", "code", "codes", "category"}
BULLET = regex.compile(r"^(?:[-–—*+]\s+|[•◦▪●○■‣·\uf0a7\uf0b7]\s*|\(?\d+[.)](?!\d)\s*|(?:\(?[a-z]\)|[a-z]\.)\s+|\d+\t)")
UNSEEN = regex.compile(r"[\ufeff\u200b\u200e\u200f]")
QUOTED = regex.compile(r"""["'“„«‘`]([^"“”„«»`]*)["'”“»’`]""")
CELL_ENDS, COMMAS = "\t;；؛|", ",，،、"
MOST_PARTS = 3  # that commas cut a built-in name into


def names_in(text: str) -> list[str]:
    """Each name once, in order. A comma parts names only where the list is one line with no other separator."""
    if len(text) > LONGEST_LIST:
        raise Refusal(f"A list of names can have {LONGEST_LIST:,} characters.")
    lines = [line for whole in UNSEEN.sub("", text).splitlines() if (line := BULLET.sub("", whole.strip(), 1).strip())]
    if lines[1:] and (fold(lines[0]) in HEADINGS or lines[0].endswith(":")):
        del lines[0]
    if len(lines) == 1:
        line = lines[0][1:-1] if lines[0][0] + lines[0][-1] == "[]" else lines[0].removesuffix(".")
        cells = _parts(line, CELL_ENDS)
        return distinct(map(_tidy, cells if cells[1:] else _rejoined(_parts(line, COMMAS))))
    if wide := next((line for line in lines if "\t" in line), None):
        raise Refusal(f"The line “{' '.join(wide.split())[:60]}” has several columns. Paste only the names’ column.")
    return distinct(_tidy(cell) for line in lines if line not in "[]" for cell in _parts(line, CELL_ENDS))


def distinct(names: Iterable[str]) -> list[str]:
    """Without empty names, and without those that differ from an earlier one only in case, spaces or punctuation."""
    first: dict[str, str] = {}
    for name in filter(fold, names):
        first.setdefault(fold(name), name)
    return list(first.values())


def _parts(line: str, separators: str) -> list[str]:
    """What lies between these separators, except within brackets or quotation marks."""
    enclosed = r"""\([^()]{0,100}\)|"[^"]{0,100}"|“[^”]{0,100}”|(?<!\w)'[^']{0,100}'"""
    return regex.findall(rf"(?:{enclosed}|[^{regex.escape(separators)}])+", line)


def _rejoined(parts: list[str]) -> Iterator[str]:
    """Put together again the built-in names that hold commas, such as Name_Calling,Labeling."""
    at = 0
    while at < len(parts):
        runs = (parts[at : at + size] for size in range(MOST_PARTS, 1, -1))
        run = next((run for run in runs if _is_built_in(",".join(run).strip())), [parts[at]])
        yield ",".join(run)
        at += len(run)


def _is_built_in(name: str) -> bool:
    return not _built_in_spellings().isdisjoint((name, fold(name)))


@cache
def _built_in_spellings() -> set[str]:
    """A name of three parts must be exact: “Whataboutism, Straw Man, Red Herring” is also three techniques."""
    techniques = [technique for book in map(built_in, BUILT_IN) for technique in book.techniques.values()]
    loose = {fold(name) for technique in techniques for name in (technique.id, *technique.aliases)}
    return loose | {t.name if t.name.count(",") > 1 else fold(t.name) for t in techniques}


def _tidy(cell: str) -> str:
    name = " ".join(cell.split()).strip(COMMAS + " ")
    return quoted[1].strip() if (quoted := QUOTED.fullmatch(name)) else name
