"""What the readers of uploaded files yield: articles with their labels, problems, previews of tables, and notes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ml.text.languages import Language


class Mark(NamedTuple):
    """A label in a file. Offsets are code points, unless it `is_uncounted`."""

    start: int
    end: int
    technique: str  # as the file spells it
    maker: str = ""  # where that is not the version's author, as in a gold that several people made
    comment: str = ""
    unsure: bool = False
    where: str = ""  # its file and line, where labels stand apart from their text
    is_uncounted: bool = False  # its offsets are the file's own, until the whole file has shown how it counts


@dataclass
class Version:
    """One author's finished labelling of a text. Without marks, it says that the text holds no propaganda."""

    author: str  # empty where the file names nobody
    marks: list[Mark]
    is_gold: bool = False  # by the file's own word
    is_unsettled: bool = False  # likewise: it did not settle its article where it came from
    is_presumed: bool = False  # it has no marks, and counts only if its file has some: it may answer another question


@dataclass
class Incoming:
    """An article as it arrives in one file or row. The same text may arrive several times in an upload."""

    name: str  # of the file
    text: str
    line: int = 0  # 0 where the file is one article
    item: int = 0  # its number in a JSON list, where the line does not tell it from the others
    external_id: str = ""
    title: str = ""
    split: str = ""
    language: Language | None = None  # None until it is settled, but in the product's own export
    page_language: str = ""  # a web page's `lang`. It is often its template's, so it only decides an unclear text
    words: int = 0  # counted when its language is settled
    versions: list[Version] = field(default_factory=list)  # none: unlabelled
    metadata: dict[str, str] = field(default_factory=dict)
    fault: str = ""  # in its labels. It keeps the text out, in whichever files it comes
    is_exact: bool = False  # offsets into its text may be kept elsewhere, so it is never mended
    mended: str = ""  # where its text is garbled, that text with all mended that can be
    is_encoding_guessed: bool = False  # its file is not Unicode

    @property
    def marks(self) -> Iterator[Mark]:
        return (mark for version in self.versions for mark in version.marks)

    def problem(self, cause: str, *, refused: bool = True) -> "Problem":
        return Problem(self.name, f"item {self.item}: {cause}" if self.item else cause, self.line, refused)


@dataclass(frozen=True)
class Problem:
    """A file or row that was not imported, and why."""

    name: str
    cause: str
    line: int = 0
    refused: bool = True  # else skipped, as something that was never meant to be an article


@dataclass(frozen=True)
class Table:
    """The first rows of a table, for picking the column that holds the text."""

    name: str
    columns: list[str]
    rows: list[list[str]]
    column: str  # empty where it has to be picked
    layout: str = ""  # the same for all tables that have the same columns
    # For a preview: the columns that a title, an outlet, a date or a language can be taken from, and which are.
    others: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Note:
    """Something that the uploader should know of what did come in."""

    text: str


Arrivals = list[Incoming]  # of one text
Item = Incoming | Problem | Table | Note
