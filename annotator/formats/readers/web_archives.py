"""WARC: an article for each web page that was captured."""

from collections.abc import Iterator
from typing import IO, Any
from urllib.parse import urlsplit

from annotator.formats import limits
from annotator.formats.readers import web_pages
from annotator.formats.readers.office import parsing
from annotator.formats.records import Incoming, Item, Note, Problem
from ml.errors import Refusal

MAX_PAGE_BYTES = 20_000_000


def read(name: str, file: IO[bytes]) -> Iterator[Item]:
    from warcio.archiveiterator import ArchiveIterator

    pages = others = size = 0
    with parsing():
        for record in (records := ArchiveIterator(file, arc2warc=True)):
            if not _is_page(record):
                others += record.rec_type in ("response", "resource")
                continue
            pages += 1
            address = (record.rec_headers.get_header("WARC-Target-URI") or "").strip("<>")
            data = record.content_stream().read(MAX_PAGE_BYTES + 1)
            if (size := size + len(data)) > 4 * limits.MAX_BYTES:  # each page may be packed again
                raise Refusal(f"its pages are larger than {4 * limits.MAX_BYTES:,} bytes, so the rest was not read")
            try:
                yield _article(name, record, data, address, is_whole=_read_to_end(records, record))
            except Refusal as refusal:  # most pages of a crawl are no articles
                is_aside = str(refusal) == web_pages.NO_ARTICLE
                yield Problem(name, f"{address[:200]}: {refusal}", refused=not is_aside)
    if not pages:
        raise Refusal("it holds no web page")
    if others:
        yield Note(f"{name}: {others:,} of its captures are pictures, scripts, redirects or errors, and were left out.")


def _is_page(record: Any) -> bool:
    if record.rec_type == "response" and (http := record.http_headers):
        return bool(http.get_statuscode() == "200" and "html" in http.get_header("Content-Type", "html").lower())
    return bool(record.rec_type == "resource" and "html" in (record.content_type or ""))


def _read_to_end(records: Any, record: Any) -> bool:
    """Whether the capture is whole: neither shorter nor longer than its header says."""
    errors = records.err_count
    records.read_to_end()
    is_cut = record.rec_headers.get_header("WARC-Truncated") or record.raw_stream.tell() < record.length
    return not is_cut and records.err_count == errors


def _article(name: str, record: Any, data: bytes, address: str, *, is_whole: bool) -> Incoming:
    """Its date is the page's own. The day of the capture says nothing of when it was published."""
    if len(data) > MAX_PAGE_BYTES:
        raise Refusal(f"it is larger than {MAX_PAGE_BYTES:,} bytes")
    if not is_whole:
        raise Refusal("its capture is cut short")
    incoming = web_pages.article_of(name, web_pages.tree_of(data))
    host = (urlsplit(address).hostname or "").removeprefix("www.")
    given = {"outlet": host, "url": address, "captured": record.rec_headers.get_header("WARC-Date")}
    incoming.metadata = {key: value for key, value in given.items() if value} | incoming.metadata
    return incoming
