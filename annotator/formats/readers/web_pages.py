"""Saved web pages. trafilatura finds the article; what is done here keeps it from stopping short."""

import email
import email.policy
import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import takewhile
from pathlib import PurePosixPath
from typing import IO, Any

from annotator.formats import limits
from annotator.formats.files import Entry
from annotator.formats.readers.documents import from_paragraphs
from annotator.formats.readers.office import parsing
from annotator.formats.records import Incoming, Item, Problem
from ml.errors import Refusal
from ml.text.stored_text import decode, fold

Element = Any  # of lxml

PAGE_FURNITURE = ["//nav", "//footer", "//aside", "//dialog", "//*[@role='navigation' or @role='dialog']"]
BESIDE_THE_STORY = re.compile(  # in a class or an id
    r"(?<![a-z])(ads?|advert\w*|comments?|related|recommended|promo|teasers?|newsletter|sidebar|bio)(?![a-z])", re.I
)
OLD_CHARSET = re.compile(rb"""(charset|encoding)=["']?(?!["']|utf)""", re.IGNORECASE)
STORY_BLOCKS = ("p", "h2", "h3", "h4", "blockquote", "ul", "ol", "table")
CONTAINERS = ("div", "section", "article", "main", "center", "blockquote", "li", "td", "dd")
INLINE = ("a", "abbr", "b", "br", "cite", "em", "font", "i", "q", "small", "span", "strong", "sub", "sup", "u")
TELLING = 40  # letters; a shorter paragraph could be found in the article by chance
DEEP, TALL = 60, 8  # elements above, and below, one that does nothing but wrap
TOO_DEEP = "its tags are nested more than 2,000 deep; print the page to PDF instead"  # libxml2's limit is 2,048


def read_page(name: str, file: IO[bytes]) -> Iterator[Item]:
    yield _page(name, file.read())


def read_page_archive(name: str, file: IO[bytes]) -> Iterator[Item]:
    """MHTML, which Chrome and Edge call a "single file"."""
    with parsing():
        parts = email.message_from_binary_file(file, policy=email.policy.default).walk()
        page = next(part for part in parts if part.get_content_type() == "text/html").get_payload(decode=True)
    yield _page(name, page if isinstance(page, bytes) else b"")


def _page(name: str, data: bytes) -> Incoming:
    if data.count(b"<") > limits.MAX_HTML_TAGS:
        raise Refusal(f"it has more than {limits.MAX_HTML_TAGS:,} tags")
    source = decode(data, is_declared=bool(OLD_CHARSET.search(data, 0, 4096)))
    if not re.search("<body", source, re.IGNORECASE):  # trafilatura takes a part of a page for no HTML at all
        source = f"<html><body>{source}</body></html>"
    with parsing():
        tree = _parsed(source)
        page = _extracted(tree)
        if page is None or not (text := page.text or "").strip():
            raise Refusal("no article was found in it; if a script loads the text, print the page to PDF instead")
        if _join_parts(tree, text) and (whole := _extracted(tree)):
            text = max(text, whole.text or "", key=len)
    about = {"title": page.title, "outlet": page.sitename, "date": page.date, "author": page.author, "url": page.url}
    incoming = from_paragraphs(name, text.split("\n"), about)
    incoming.page_language = tree.get("lang", "")[:20]
    return incoming


def _parsed(source: str) -> Element:
    """trafilatura's own parser stops without a word at 256 tags deep, which tags that are never closed can reach."""
    import lxml.html
    from trafilatura import load_html

    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    tree = lxml.html.document_fromstring(source.encode(), parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise Refusal(TOO_DEEP)
    if _unwrap_deep_tags(tree):
        source = lxml.html.tostring(tree, encoding="unicode")
    return load_html(source)  # it mends other faults of a page


def _unwrap_deep_tags(tree: Element) -> bool:
    """Remove tags with much below them that lie deep or were never closed, but not their content.

    Returns whether there were any.
    """
    from lxml import etree

    heights, wrappers = [0], []  # of each open element, so far
    for event, element in etree.iterwalk(tree, events=("start", "end")):
        if event == "start":
            heights.append(0)
            continue
        height = heights.pop()
        heights[-1] = max(heights[-1], height + 1)
        is_unclosed = element.tag == "div" and (element.text or "").strip() and height and element[-1].tag == "div"
        if height > TALL and (len(heights) > DEEP or is_unclosed):
            wrappers.append(element)
    known = set(wrappers)
    for element in wrappers:  # it grows, by the last links of a chain of unclosed tags
        if element.tag == "div" and len(element) and (last := element[-1]).tag == "div" and last not in known:
            wrappers += [last] if (last.text or "").strip() else []
        if element.tag in CONTAINERS:  # the text that it starts with stays a paragraph of its own
            lead = element.makeelement("p")
            lead.text, element.text = element.text, None
            lead.extend(list(takewhile(lambda child: child.tag in INLINE, element)))
            element.insert(0, lead)
        element.tag = "wrapper"
    etree.strip_tags(tree, "wrapper")
    return bool(wrappers)


def _extracted(tree: Element) -> Any:
    import trafilatura

    return trafilatura.bare_extraction(
        deepcopy(tree),
        include_comments=False,
        with_metadata=True,
        prune_xpath=PAGE_FURNITURE,
        date_extraction_params={"extensive_search": False, "original_date": True},  # no guess from a "© 2024"
    )


def _join_parts(tree: Element, found: str) -> bool:
    """Sites split a story into alike parts, with advertisements between them, and trafilatura takes one part.

    Put them into one body, if the text that was `found` lacks any. Returns whether it did.
    """
    lines = set(map(_opening, found.split("\n"))) - {""}
    paragraphs = {p: _opening(p.text_content()) for p in tree.iterfind("body//p")}
    taken = {_part_of(p): None for p, letters in paragraphs.items() if len(letters) == TELLING and letters in lines}
    if not taken:
        return False
    kinds = {kind for part in taken for kind in _kinds(part)}
    around = {element for part in taken for element in (part, *part.iterancestors())}
    in_article = any(element.tag == "article" for element in around)
    parts = [
        part
        for part in dict.fromkeys(_part_of(p) for p, letters in paragraphs.items() if letters)
        if part in taken or (not kinds.isdisjoint(_kinds(part)) and _is_in_story(part, around, in_article=in_article))
    ]
    if len(parts) == len(taken):
        return False
    _make_one_body(tree.find("body"), parts, lines)
    return True


def _opening(text: str) -> str:
    """A paragraph's first letters, by which it is recognised whatever the extraction did to its white space."""
    return fold(text.lstrip()[: 20 * TELLING])[:TELLING]


def _part_of(paragraph: Element) -> Element:
    named = (one for one in paragraph.iterancestors() if one.tag in ("article", "main", "body") or _kinds(one))
    return next(named, paragraph)


def _kinds(element: Element) -> set[str]:
    """An element's classes and ids, without endings that tell parts apart, as in `body--continued` and `body-2`."""
    names = " ".join(element.get(key, "") for key in ("class", "id", "itemprop", "data-component", "data-testid"))
    return {re.sub(r"--.*|[-_]?\d{1,3}$", "", name) for name in names.split()}


def _is_in_story(part: Element, around: set[Element], *, in_article: bool) -> bool:
    """Whether it is in no other article, advertisement or comment. The story's known parts are in `around`."""
    for element in (part, *part.iterancestors()):
        if element in around:
            return not in_article or any(one.tag == "article" for one in (element, *element.iterancestors()))
        if element.tag in ("article", "aside", "nav", "footer") or BESIDE_THE_STORY.search(" ".join(_kinds(element))):
            return False
    return False


def _make_one_body(page: Element, parts: list[Element], lines: set[str]) -> None:
    """Move a story's parts into one element, with the `lines` found so far and the headings and quotes between."""
    wanted, holding = set(parts), {element for part in parts for element in (part, *part.iterancestors())}

    def blocks(element: Element) -> Iterator[Element]:
        for child in element:
            yield from blocks(child) if child in holding and child not in wanted else [child]

    every = list(blocks(page))
    places = [index for index, block in enumerate(every) if block in wanted or page in wanted]
    body = page.makeelement("div", {"itemprop": "articleBody"})
    for index, block in enumerate(every):
        is_between = places[0] <= index <= places[-1] and block.tag in STORY_BLOCKS
        if block in holding or is_between or _opening(block.text_content()) in lines:
            body.append(block)
    for part in parts:
        part.attrib.clear()
    page.insert(0, body)


class SavedPages:
    """Skips the folder of pictures, scripts and advertisements that a browser saves beside a page."""

    def __init__(self, names: Iterable[str]) -> None:
        pages = (name.rpartition(".")[0] for name in names if name.lower().endswith((".html", ".htm")))
        endings = ("_files", "-Dateien", "_fichiers", "_archivos", "_bestanden", "_arquivos", "_pliki", ".files")
        self._folders = {page + ending for page in pages for ending in endings}
        self._reported: set[str] = set()

    def _folder_of(self, path: PurePosixPath) -> str:
        return next((str(folder) for folder in path.parents if str(folder) in self._folders), "")

    def holds(self, path: PurePosixPath) -> bool:
        return bool(self._folders and self._folder_of(path))

    def read(self, entry: Entry) -> Iterator[Item]:
        if (folder := self._folder_of(entry.path)) not in self._reported:
            self._reported.add(folder)
            yield Problem(folder, "it holds a saved page’s pictures and scripts", refused=False)
