"""What an import was asked to do, and what came of it. Both are kept in its job."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from annotator.formats.records import Note, Problem, Table
from ml.text import storable

MAX_LISTED = 500  # refusals, and as many skips
MAX_NAMES = 100  # of authors, and of unknown techniques
MAX_TABLES = MAX_NOTES = 20


@dataclass(frozen=True)
class Options:
    gold: bool | None = None  # None: where the uploader may make gold
    text_column: str = ""  # of tables, or the key in JSON; found if empty
    techniques: dict[str, str] = field(default_factory=dict)  # a name in the files: a technique, or "" to ignore it
    columns: dict[str, str] = field(default_factory=dict)  # `text_column` for single tables; "" skips one


@dataclass
class Report:
    imported: int = 0
    known: int = 0
    labels: int = 0
    gold: int = 0  # of the labels
    clean: int = 0  # articles whose labels say that they hold no propaganda
    contested: int = 0  # articles whose labels were to be gold, but are not the only ones
    skipped: int = 0
    refused: int = 0
    taking_back_by: int = 0  # a user's id, until all is taken back
    taken_back: bool = False
    removed: int = 0  # articles, by taking it back
    archived: int = 0
    authors: dict[str, int] = field(default_factory=dict)  # with the number of their articles
    unknown_techniques: dict[str, int] = field(default_factory=dict)  # with the number of their labels
    tables: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[dict[str, Any]] = field(default_factory=list)

    @property
    def open_tables(self) -> list[dict[str, Any]]:
        return [table for table in self.tables if not table["column"]]

    @property
    def remarks(self) -> list[str]:
        """What the counts alone do not tell."""
        remarks = []
        if self.authors:
            names = (f"{name} ({_articles(count)})" for name, count in sorted(self.authors.items()))
            remarks.append(f"Labelled by {', '.join(names)}.")
        if self.contested:
            remarks.append(
                f"The labels of {_articles(self.contested)} did not become gold, because several people labelled the "
                "text, it has another gold already, or its labelling is not settled. They are kept as each author’s "
                "submission."
            )
        if self.clean:
            remarks.append(f"The files say of {_articles(self.clean)} that no propaganda was found.")
        return [*remarks, *self.notes]

    def carried_over(self) -> "Report":
        """For another run of the job. What came in stays counted, and what went wrong will be found again."""
        if self.taken_back:
            return Report()
        return replace(self, skipped=0, refused=0, unknown_techniques={}, tables=[], notes=[], problems=[])

    def note(self, item: Problem | Table | Note) -> None:
        if isinstance(item, Problem):
            self.refused += item.refused
            self.skipped += not item.refused
            if (self.refused if item.refused else self.skipped) <= MAX_LISTED:
                self.problems.append(all_storable(asdict(item)))
        elif isinstance(item, Table):
            self.tables.append(all_storable(asdict(item)))
            self.tables = sorted(self.tables, key=lambda table: bool(table["column"]))[:MAX_TABLES]
        elif len(self.notes) < MAX_NOTES and storable(item.text) not in self.notes:
            self.notes.append(storable(item.text))


def _articles(count: int) -> str:
    return f"{count:,} article{'' if count == 1 else 's'}"


def tally(counts: dict[str, int], name: str) -> None:
    if name in counts or len(counts) < MAX_NAMES:
        counts[name] = counts.get(name, 0) + 1


def all_storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(key): all_storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [all_storable(item) for item in value]
    return storable(value) if isinstance(value, str) else value
