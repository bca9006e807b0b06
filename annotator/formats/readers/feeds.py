"""RSS and Atom: an article for each entry."""

import io
from collections.abc import Iterator
from typing import IO, Any

from annotator.formats import limits
from annotator.formats.readers import cut_short, markup
from annotator.formats.readers.documents import from_paragraphs
from annotator.formats.readers.office import parsing
from annotator.formats.records import Item, Problem
from ml.errors import Refusal


def read(name: str, file: IO[bytes]) -> Iterator[Item]:
    import feedparser

    data = file.read()
    if data.count(b"<") > limits.MAX_XML_TAGS:
        raise Refusal(f"it has more than {limits.MAX_XML_TAGS:,} tags")
    with parsing():  # as a stream, since feedparser would take bytes for a file's name, and a string for an address
        feed = feedparser.parse(io.BytesIO(data.lstrip()), sanitize_html=False, resolve_relative_uris=False)
    if not feed.get("version"):
        raise Refusal("it is no RSS or Atom feed, and no other XML can be read")
    entries = feed.entries
    if feed.bozo and not any(end in data[-200:].replace(b"\0", b"") for end in (b"</rss>", b"</feed>", b"RDF>")):
        entries = entries[:-1]
        yield Problem(name, "the file is cut short, so its last entry and all that follow are missing")
    elif not entries:
        raise Refusal("it holds no article")
    for number, entry in enumerate(entries, 1):
        try:
            yield _article(name, number, entry, _text(feed.feed.get("title_detail")))
        except Refusal as refusal:
            yield Problem(name, f"item {number}: {refusal}")


def _text(part: Any) -> str:
    if not part:
        return ""
    return markup.as_text(part.value) if "html" in part.type else markup.plain(part.value)


def _article(name: str, number: int, entry: Any, outlet: str) -> Item:
    """Its `content` is the whole text, where it has one. The summary may be."""
    contents = [_text(part) for part in entry.get("content", ())]
    text = max(contents, key=len, default="") or _text(entry.get("summary_detail"))
    if not text.strip():
        raise Refusal("it holds no text, and its link is not fetched")
    cut_short.refuse_excerpt(text)
    about = {
        "title": _text(entry.get("title_detail")),
        "outlet": entry.get("source", {}).get("title") or outlet,  # an aggregator names each entry's
        "date": entry.get("published") or entry.get("updated"),
        "author": entry.get("author"),
        "url": entry.get("link"),
    }
    incoming = from_paragraphs(name, text.split("\n\n"), about)
    incoming.item = number
    return incoming
