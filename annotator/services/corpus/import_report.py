"""What an import was asked to do, and what came of it. Both are kept in its job."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from annotator.formats.readers.columns import Choices
from annotator.formats.records import Note, Problem, Table
from ml.text.stored_text import storable

MAX_LISTED = 500  # refusals, and as many skips
MAX_NAMES = 100  # of authors, and of unknown techniques
MAX_TABLES = MAX_NOTES = 20

# What to do with an article's labels from an earlier upload, where the files have others by the same author.
KEEP, REPLACE, ADD = EARLIER_LABELS = "keep", "replace", "add"
EARLIER_METADATA = REPLACE, ADD


@dataclass(frozen=True)
class Options:
    gold: bool | None = None  # None: where the uploader may make gold
    text_column: str = ""  # of tables, or the key in JSON; found if empty
    techniques: dict[str, str] = field(default_factory=dict)  # a name in the files: a technique, or "" to ignore it
    columns: dict[str, str] = field(default_factory=dict)  # `text_column` for single tables; "" skips one
    earlier_labels: str = KEEP
    earlier_metadata: str = ""  # REPLACE or ADD; empty to correct what is about the same printing, and add the rest
    date_order: str = ""  # one of dates.ORDERS, for the dates that their file does not decide
    fields: dict[str, dict[str, str]] = field(default_factory=dict)  # as in Choices
    preview: bool = False  # where the upload has tables or JSON, show their first articles and store nothing

    @property
    def choices(self) -> Choices:
        return Choices(self.text_column, self.columns, self.fields)


@dataclass
class Report:
    imported: int = 0
    known: int = 0
    labels: int = 0
    gold: int = 0  # of the labels
    clean: int = 0  # articles whose labels say that they hold no propaganda
    contested: int = 0  # articles whose labels were to be gold, but are not the only ones
    differing: int = 0  # articles whose labels were left out, because an earlier upload gave them others
    replaced: int = 0  # labels from earlier uploads that were removed
    overruled: int = 0  # labels that were left out, because a person has labelled their passage since
    mended: int = 0  # articles whose text was garbled
    garbled: int = 0  # and those that stay so
    corrected: int = 0  # articles whose title or metadata it corrected
    reprinted: int = 0  # articles that were there under another outlet, and now count for both
    unclear_dates: int = 0  # that could have the day or the month first
    copies: int = 0  # new articles that are near-duplicates
    astray: int = 0  # those of them whose file puts them in another split than their like
    skipped: int = 0
    refused: int = 0
    is_discarded: bool = False  # at its preview
    taking_back_by: int = 0  # a user's id, until all is taken back
    taken_back: bool = False
    removed: int = 0  # articles, by taking it back
    archived: int = 0
    shared: int = 0  # articles that stay, because another upload brought them too
    left: int = 0  # articles that stay with all that it brought, because an annotator cannot remove others' work
    withdrawn: int = 0  # labels that were removed from articles that stay
    restored: int = 0  # labels that it had replaced
    ruled_on: int = 0  # submissions that stay, because a gold rests on them
    authors: dict[str, int] = field(default_factory=dict)  # with the number of their articles
    unknown_techniques: dict[str, int] = field(default_factory=dict)  # with the number of their labels
    tables: list[dict[str, Any]] = field(default_factory=list)
    previews: list[dict[str, Any]] = field(default_factory=list)  # while it waits for a person's go-ahead
    notes: list[str] = field(default_factory=list)
    problems: list[dict[str, Any]] = field(default_factory=list)

    @property
    def open_tables(self) -> list[dict[str, Any]]:
        return [table for table in self.tables if not table["column"]]

    @property
    def asks_date_order(self) -> bool:
        return any(article.get("is_date_unclear") for table in self.previews for article in table["articles"])

    @property
    def remarks(self) -> list[str]:
        """Sentences for the uploader, on what the numbers of imported and refused articles do not tell."""
        remarks = []
        if self.authors:
            names = (f"{name} ({_counted(count, 'article')})" for name, count in sorted(self.authors.items()))
            remarks.append(f"Labelled by {', '.join(names)}.")
        if self.contested:
            remarks.append(
                f"The labels of {_counted(self.contested, 'article')} did not become final, because several people "
                "labelled the text, it has other final labels already, or its labelling is not finished. "
                "They are kept as each author’s submission."
            )
        if self.clean:
            remarks.append(f"The files say of {_counted(self.clean, 'article')} that no propaganda was found.")
        remarks += _said(
            (self.replaced, "label", "Removed {} that earlier uploads had brought."),
            (self.overruled, "label", "Left out {} on passages that someone has corrected here."),
            (self.corrected, "article", "Corrected the title or the details of {}."),
            (self.reprinted, "article", "Found {} under another outlet too. They count for both."),
            (self.copies, "article", "Found {} with nearly the same text as an earlier one."),
            (self.astray, "near-duplicate", "The files put {} into another split than the article that it copies."),
            (self.mended, "article", "Mended garbled characters, such as “â€™” for “’”, in {}."),
            (
                self.garbled,
                "article",
                "Left garbled characters in {}: offsets depend on them, or they are past mending.",
            ),
        )
        return [*remarks, *self.notes]

    @property
    def taking_back_remarks(self) -> list[str]:
        stayed = _said(
            (self.archived, "article", "Archived {} that had been worked on."),
            (self.shared, "article", "Kept {} that another upload brought too."),
            (self.left, "article", "Left {} that others have worked on, for an admin to take back."),
            (self.withdrawn, "label", "Removed {} from articles that stay."),
            (self.restored, "label", "Put back {} that it had replaced."),
            (self.ruled_on, "submission", "Kept {} that a reviewer has ruled on."),
        )
        return [f"{_counted(self.removed, 'article')} removed.", *stayed]

    def carried_over(self) -> "Report":
        """The report for another run of the job: what came in stays counted, and faults will be found again."""
        if self.taken_back or self.is_discarded:
            return Report()
        again = replace(self, differing=0, mended=0, garbled=0, reprinted=0, unclear_dates=0, skipped=0, refused=0)
        return replace(again, unknown_techniques={}, tables=[], previews=[], notes=[], problems=[])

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


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _said(*counts: tuple[int, str, str]) -> list[str]:
    """The sentence of each count that is not 0, with the count and its noun filled in."""
    return [sentence.format(_counted(count, noun)) for count, noun, sentence in counts if count]


def tally(counts: dict[str, int], name: str) -> None:
    if name in counts or len(counts) < MAX_NAMES:
        counts[name] = counts.get(name, 0) + 1


def all_storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(key): all_storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [all_storable(item) for item in value]
    return storable(value) if isinstance(value, str) else value
