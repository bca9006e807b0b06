"""HTML as the paragraphs that a browser would show, for a cell, a field or a feed's entry."""

import html
import re
from typing import Any

from annotator.formats import limits
from ml.errors import Refusal

Element = Any  # of lxml

BLOCKS = {
    *("address", "article", "blockquote", "center", "dd", "div", "dt", "figcaption", "figure", "hr", "li", "ol", "p"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "pre", "section", "table", "td", "th", "tr", "ul"),
}
UNSEEN = ("head", "script", "style", "template", "noscript", "iframe", "svg", "video", "audio")
# Prose can have a “<b>” or a “3 < 4”, but hardly a tag that ends a block, a line or a link.
MARKUP = re.compile(r"</(p|div|li|h[1-6]|blockquote|table)>|<br ?/?>|\A\s*<p[ >]|<(a|img)\s[^<>]*(href|src)=", re.I)
LINE_BREAKING = re.compile(rf"<(br|{'|'.join(sorted(BLOCKS))})[ />]", re.IGNORECASE)
ENTITY = re.compile(r"&(#\d{2,6}|#x[0-9a-fA-F]{2,5}|amp|quot|apos|nbsp|lt|gt|[lr][sd]quo|[mn]dash|hellip);")
BARE = re.compile(r"[<>]|&(?!#?\w{2,8};)")  # whatever escaped a text would have escaped these too
SOURCES_SPACE = re.compile(r"[ \t\r\n\f]+")
TOO_MANY_TAGS = f"it has more than {limits.MAX_HTML_TAGS:,} tags"
TOO_DEEP = "its tags are nested more than 2,000 deep; print the page to PDF instead"  # libxml2's limit is 2,048


def parsed(source: str) -> Element:
    """The tree of a page, or of a part of one."""
    import lxml.html

    if source.count("<") > limits.MAX_HTML_TAGS:
        raise Refusal(TOO_MANY_TAGS)
    if not re.search("<body", source, re.IGNORECASE):
        source = f"<html><body>{source}</body></html>"
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    tree = lxml.html.document_fromstring(source.encode(errors="replace"), parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise Refusal(TOO_DEEP)
    return tree


def shown(element: Element) -> list[str]:
    """The paragraphs in an element. A <br> breaks a line, and two of them a paragraph."""
    from lxml import etree

    pieces, in_pre, walk = [], 0, etree.iterwalk(element, events=("start", "end"))
    for event, one in walk:
        is_start = event == "start"
        if is_start and one.tag in UNSEEN:
            walk.skip_subtree()
            continue
        in_pre += (1 if is_start else -1) * (one.tag == "pre")
        text = (one.text if is_start else one.tail if one is not element else "") or ""
        pieces.append("\n\n" if one.tag in BLOCKS else "\n" * (one.tag == "br" and is_start))
        pieces.append(text if in_pre else SOURCES_SPACE.sub(" ", text))
    lines = (re.sub("  +", " ", line).strip() for line in "".join(pieces).split("\n"))
    return [paragraph for part in "\n".join(lines).split("\n\n") if (paragraph := part.strip())]


def is_markup(text: str) -> bool:
    return "<" in text and bool(MARKUP.search(text))


def as_text(source: str) -> str:
    """HTML as plain paragraphs. Where no tag breaks its lines, as in WordPress's own tables, its line ends do."""
    if not LINE_BREAKING.search(source):
        source = source.replace("\n", "<br>")
    return "\n\n".join(shown(parsed(source)))


def plain(text: str) -> str:
    """A text that may be HTML, or have its characters escaped as HTML does. Any other comes back as it is."""
    if is_markup(text):
        return as_text(text)
    return html.unescape(text) if "&" in text and ENTITY.search(text) and not BARE.search(text) else text
