"""The formats that a project is exported in. Each writer yields its file bit by bit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from annotator.formats.writers import jsonl, label_studio, ptc, tables
from annotator.formats.writers.records import Selection


@dataclass(frozen=True)
class Format:
    title: str
    ending: str
    content_type: str
    write: Callable[[Selection], Iterator[bytes]]
    summary: str
    leaves_out: str = ""


FORMATS = {
    "jsonl": Format(
        "JSONL",
        ".jsonl",
        "application/jsonl",
        jsonl.write,
        "The whole record, one article a line: each label with its author, comment, answers in the tree and the "
        "suggestion that was on screen. It loads in pandas and Hugging Face datasets, and can be imported again.",
    ),
    "xlsx": Format(
        "Excel",
        ".xlsx",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        tables.write_xlsx,
        "A sheet with a row for each label, its context and its article’s metadata, and a sheet of the articles.",
        tables.XLSX_LEAVES_OUT,
    ),
    "csv": Format(
        "CSV",
        ".csv",
        "text/csv",
        tables.write_csv,
        "A row for each label, for R, SPSS and the like. Text that looks like a formula gets an apostrophe before it.",
        tables.CSV_LEAVES_OUT,
    ),
    "ptc": Format(
        "PTC",
        "-ptc.zip",
        "application/zip",
        ptc.write,
        "Texts and tab-separated labels, laid out as the Propaganda Techniques Corpus of SemEval 2020 is.",
        ptc.LEAVES_OUT,
    ),
    "label-studio": Format(
        "Label Studio",
        "-label-studio.json",
        "application/json",
        label_studio.write,
        "A task for each article, with an annotation for each person. Final labels are marked as ground truth.",
        label_studio.LEAVES_OUT,
    ),
}
