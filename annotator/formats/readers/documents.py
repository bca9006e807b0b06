"""Markdown, and what all readers of documents share."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

from annotator.formats import limits
from annotator.formats.readers import metadata
from annotator.formats.records import Incoming, Item
from ml.errors import Refusal
from ml.text.stored_text import decode

FRONT_MATTER = re.compile(r"---\n((?:\w[\w-]*:.*\n|[ \t#-].*\n|\n)*?)(?:---|\.\.\.)[ \t]*\n")
FRONT_FIELD = re.compile(r"""^([\w-]+):[ \t]*["']?(.*?)["']?[ \t]*$""", re.MULTILINE)
UNSEEN_HTML = re.compile(r"\s*<(script|style|!--)", re.IGNORECASE)
DEEPEST = 200  # levels of Markdown; a quotation takes one and a list two. The parser drops all text after a deeper one
CUT_DOWNLOAD = "the download ends in the middle of it"


class Clipping(NamedTuple):
    """One article of a press database's download."""

    about: dict[str, str]
    body: Sequence[str]
    fault: str = ""


def whole_text(file: IO[bytes], limit: int = limits.MAX_ARTICLE_BYTES) -> str:
    file.seek(0)
    data = file.read(limit + 1)
    if len(data) > limit:
        raise Refusal(limits.TOO_LONG)
    return decode(data)


def from_paragraphs(name: str, paragraphs: Iterable[str], about: dict[str, Any] | None = None) -> Incoming:
    """An article that starts with its headline, and has an empty line between paragraphs."""
    incoming = Incoming(name, "")
    metadata.describe(incoming, about or {})
    incoming.metadata.pop("title", None)
    parts = [part for paragraph in paragraphs if (part := paragraph.strip())]
    if parts and incoming.title and not any(part.split() == incoming.title.split() for part in parts[:3]):
        parts.insert(0, incoming.title)
    incoming.text = "\n\n".join(parts) + "\n"
    return incoming


def read_markdown(name: str, file: IO[bytes]) -> Iterator[Item]:
    from markdown_it import MarkdownIt

    source, about = whole_text(file), {}
    if len(source) > limits.MAX_CHARACTERS:
        raise Refusal(limits.TOO_LONG)
    if (front := FRONT_MATTER.match(source, 0, limits.MAX_METADATA_CHARACTERS)) and (
        about := dict(FRONT_FIELD.findall(front[1]))
    ):
        source = source[front.end() :]
    # Apart, since the time that brackets can take grows with the depth that is allowed.
    of_blocks = MarkdownIt("commonmark", {"maxNesting": DEEPEST}).enable("table").disable("inline")
    of_lines, references = MarkdownIt("commonmark").enable("strikethrough"), dict[str, Any]()
    blocks = of_blocks.parse(source, references)
    for block in blocks:
        if block.level >= DEEPEST - 1 and block.type in ("blockquote_open", "list_item_open"):
            raise Refusal(f"its lists or quotations are nested about {DEEPEST // 2} deep or more")
        if block.type == "inline":
            block.children = of_lines.parseInline(block.content, references)[0].children
    yield from_paragraphs(name, map(_without_markup, blocks), about)


def _without_markup(token: Any) -> str:
    if token.type == "inline":
        return "".join(map(_without_markup, token.children))
    if token.type == "html_block":
        unseen = UNSEEN_HTML.match(token.content)
        shown = (
            token.content.partition("-->" if unseen[1] == "!--" else f"</{unseen[1]}>")[2] if unseen else token.content
        )
        return html.unescape(re.sub(r"<[^<>]*>", "", shown))
    if token.type in ("text", "code_inline", "code_block", "fence"):
        return str(token.content)
    is_break = token.type == "hardbreak" or (token.type == "html_inline" and token.content.startswith("<br"))
    return "\n" if is_break else " " if token.type == "softbreak" else ""
