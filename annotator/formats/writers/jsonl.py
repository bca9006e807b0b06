"""The product's own JSONL: one article a line."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from annotator.formats.writers.chunks import CHUNK, chunked
from annotator.formats.writers.json_pieces import ending_in_list, whole
from annotator.formats.writers.records import Outgoing, Selection

SPECIMENS_AFTER = 1_000_000  # bytes


def write(selection: Selection) -> Iterator[bytes]:
    """In order of arrival, but for the specimens.

    Hugging Face `datasets` fixes each field's type by a file's first 10 MB, and fails on a later line that
    has spans, say, where those had none.
    """
    size, written = 0, set()
    for article in selection.articles():
        if size <= SPECIMENS_AFTER:
            size += sum(map(len, islice(_line(article), SPECIMENS_AFTER // CHUNK + 1)))
            for first in [article] if size <= SPECIMENS_AFTER else selection.specimens():
                if first.id not in written:
                    written.add(first.id)
                    yield from _line(first)
        if article.id not in written:
            yield from _line(article)


def record_of(article: Outgoing) -> dict[str, Any]:
    """An article's line without its spans."""
    return {
        "id": article.id,
        "title": article.title,
        "text": article.text,
        "language": article.language or None,
        "status": article.status,
        "split": article.split,
        "sources": article.sources,
        "gold": any(work.is_gold for work in article.work),
        "annotators": [work.annotator for work in article.work if not work.is_gold],
    }


def _line(article: Outgoing) -> Iterator[bytes]:
    spans = (
        whole({"start": span["start"], "end": span["end"], "text": article.quote(span), **span})
        for work in article.work
        for span in work.spans
    )
    return chunked(chain(ending_in_list(record_of(article), "spans", spans), "\n"))
