"""Turn an upload into articles, and into problems that name their file, line and cause."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import IO

from annotator.formats import limits
from annotator.formats.files import ARCHIVES, Entry, Gunzipped, Upload, entries, is_gzip, loose, too_much
from annotator.formats.readers import (
    delimited,
    documents,
    feeds,
    json_records,
    open_document,
    pdf,
    rich_text,
    sheets,
    text_files,
    web_archives,
    web_pages,
    word,
)
from annotator.formats.readers.brat import Brat
from annotator.formats.readers.columns import Choices
from annotator.formats.readers.corpus import Corpora
from annotator.formats.readers.media_folders import MediaFolders
from annotator.formats.records import Incoming, Item, Problem
from annotator.formats.staging import Shelf
from ml.errors import Refusal
from ml.progress import Progress

TABLES: dict[str, Callable[[str, IO[bytes], Choices], Iterator[Item]]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], delimited.read),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], json_records.read),
    **dict.fromkeys([".xlsx", ".xlsm"], sheets.read),
    **dict.fromkeys([".txt", ".text"], text_files.read),  # which may hold one
}
DOCUMENTS: dict[str, Callable[[str, IO[bytes]], Iterator[Item]]] = {
    **dict.fromkeys([".md", ".markdown"], documents.read_markdown),
    **dict.fromkeys([".html", ".htm", ".xhtml"], web_pages.read_page),
    **dict.fromkeys([".mhtml", ".mht"], web_pages.read_page_archive),
    **dict.fromkeys([".xml", ".rss", ".atom", ".rdf"], feeds.read),
    ".docx": word.read,
    ".odt": open_document.read,
    ".pdf": pdf.read,
    ".rtf": rich_text.read,
    ".warc": web_archives.read,
}
SAVE_AS = {
    **dict.fromkeys([".doc", ".pages"], "DOCX"),
    **dict.fromkeys([".xls", ".xlsb", ".ods", ".numbers"], "XLSX or CSV"),
    ".webarchive": "HTML",
}


def read_upload(upload: Upload, choices: Choices, scratch: Path, progress: Progress) -> Iterator[Item]:
    """Yield an upload's articles and problems.

    It goes through the files three times: for their names, for those that hold other files' labels, and for the
    articles.
    """
    gunzipped, paths, size = Gunzipped(scratch), [], 0
    files = [gunzipped.unpack(loose(*file)) if is_gzip(file[0]) else file for file in upload]
    upload, damaged = [f for f in files if isinstance(f, tuple)], [f for f in files if isinstance(f, Problem)]
    for entry in entries(upload):
        progress("Looking through the files")
        if isinstance(entry, Entry):
            paths.append(entry.name)
            size += entry.size
        else:
            damaged.append(entry)
    # Whole, since the damage may show only after files that it has garbled.
    yield from damaged
    left_out = {problem.name for problem in damaged}
    upload = [(name, path) for name, path in upload if name not in left_out]
    inside = tuple(f"{name}/" for name in left_out)
    paths = [path for path in paths if not path.startswith(inside)]

    with closing(Shelf(scratch / "labels")) as shelf:
        corpora, brat, pages = Corpora(paths, shelf), Brat(paths, shelf), MediaFolders(paths)
        if (corpora.has_labels_files or brat.has_labels_files) and not choices.is_preview:
            for done, entry in enumerate(entries(upload)):
                progress("Reading the labels", done, len(paths))
                if isinstance(entry, Entry):
                    corpora.survey(entry, scratch)
                    brat.survey(entry)
        yield from corpora.finish_survey(f"{damaged[0].name}: {damaged[0].cause}" if damaged else "")

        def read(entry: Entry) -> Iterator[Item]:
            owner = next((owner for owner in (brat, corpora, pages) if owner.holds(entry.path)), None)
            if not owner and is_gzip(entry.name):  # in an archive
                if isinstance(inner := gunzipped.unpack(entry), Problem):
                    yield inner
                    return
                entry = loose(*inner)
            if choices.is_preview and (owner or entry.path.suffix.lower() not in TABLES):
                return
            try:
                yield from owner.read(entry) if owner else _read_alone(entry, choices, scratch, reached)
            except Refusal as refusal:
                yield Problem(entry.name, str(refusal))

        count = done = 0

        def reached(position: int) -> None:
            progress("Reading the files", min(done + position, size), size)

        for entry in entries(upload):
            reached(0)
            for item in read(entry) if isinstance(entry, Entry) else [entry]:
                count += isinstance(item, Incoming | Problem)
                if count > limits.MAX_RECORDS:
                    raise too_much()
                yield item
            done += entry.size if isinstance(entry, Entry) else 0


def _read_alone(entry: Entry, choices: Choices, scratch: Path, reached: Callable[[int], None]) -> Iterator[Item]:
    """`reached` is told how many of its bytes have been read."""
    suffix = entry.path.suffix.lower()
    if not entry.size:
        raise Refusal("it holds no text")
    if suffix not in (*TABLES, *DOCUMENTS, ".doc"):
        raise Refusal(_why_not(entry.path))
    is_streamed = suffix in (*TABLES, ".warc")
    with entry.seekable(scratch, limits.MAX_BYTES if is_streamed else limits.MAX_DOCUMENT_BYTES) as file:
        for item in TABLES[suffix](entry.name, file, choices) if suffix in TABLES else _read_document(entry, file):
            reached(file.tell())
            yield item


def _read_document(entry: Entry, file: IO[bytes]) -> Iterator[Item]:
    is_rich_text = rich_text.START.match(file.read(20))  # as databases and WordPad name it .doc
    file.seek(0)
    if not (reader := rich_text.read if is_rich_text else DOCUMENTS.get(entry.path.suffix.lower())):
        raise Refusal(_why_not(entry.path))
    return reader(entry.name, file)


def _why_not(path: PurePosixPath) -> str:
    if path.name.lower().endswith(ARCHIVES) or is_gzip(path.name):
        return "it is an archive inside an archive; unpack the outer one first"
    if kind := SAVE_AS.get(path.suffix.lower()):
        return f"{path.suffix} files cannot be read; save it as {kind}"
    return (
        "its name does not end in .txt, .md, .html, .docx, .odt, .rtf, .pdf, .csv, .tsv, .xlsx, .json, .jsonl, .xml, "
        ".warc, .gz, .zip or .tgz"
    )
