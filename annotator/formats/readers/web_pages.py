"""Saved web pages. trafilatura finds the article; what is done here keeps it from stopping short."""

import email
import email.policy
import re
from collections.abc import Iterator
from copy import deepcopy
from itertools import takewhile
from typing import IO, Any

from annotator.formats import limits
from annotator.formats.readers import downloads, factiva, markup, telegram
from annotator.formats.readers.documents import from_paragraphs
from annotator.formats.readers.markup import Element
from annotator.formats.readers.office import parsing
from annotator.formats.records import Incoming, Item
from ml.errors import Refusal
from ml.text.stored_text import decode, fold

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
CONTROLS = re.compile("[\0-\x08\x0b\x0e-\x1f\ufffe\uffff]")  # lxml reads them, and refuses to be given them
NO_ARTICLE = "no article was found in it; if a script loads the text, print the page to PDF instead"


def read_page(name: str, file: IO[bytes]) -> Iterator[Item]:
    yield from _articles(name, file.read())


def read_page_archive(name: str, file: IO[bytes]) -> Iterator[Item]:
    """MHTML, which Chrome and Edge call a "single file"."""
    with parsing():
        parts = email.message_from_binary_file(file, policy=email.policy.default).walk()
        page = next(part for part in parts if part.get_content_type() == "text/html").get_payload(decode=True)
    yield from _articles(name, page if isinstance(page, bytes) else b"")


def _articles(name: str, data: bytes) -> list[Item]:
    """One, unless the page is from Telegram's export or from a press database."""
    tree = tree_of(data)
    many = list(telegram.messages_of_page(name, tree))
    many = many or downloads.of_download(name, factiva.paragraphs_of_page(tree) or markup.shown(tree))
    return many or [article_of(name, tree)]


def tree_of(data: bytes) -> Element:
    if data.count(b"<") > limits.MAX_HTML_TAGS:  # before the time is spent on decoding it
        raise Refusal(markup.TOO_MANY_TAGS)
    source = decode(data, is_declared=bool(OLD_CHARSET.search(data, 0, 4096)))
    with parsing():
        return markup.parsed(source)


def article_of(name: str, tree: Element) -> Incoming:
    with parsing():
        tree = _mended(tree)
        page = _extracted(tree)
        if page is None or not (text := page.text or "").strip():
            raise Refusal(NO_ARTICLE)
        if _join_parts(tree, text) and (whole := _extracted(tree)):
            text = max(text, whole.text or "", key=len)
    about = {"title": page.title, "outlet": page.sitename, "date": page.date, "author": page.author, "url": page.url}
    incoming = from_paragraphs(name, text.split("\n"), about)
    incoming.page_language = tree.get("lang", "")[:20]
    return incoming


def _mended(tree: Element) -> Element:
    """trafilatura's own parser stops without a word at 256 tags deep, which tags that are never closed can reach.

    It would also end a paragraph wherever the page's source wraps a line.
    """
    import lxml.html
    from trafilatura import load_html

    _unwrap_deep_tags(tree)
    as_written = {inner for outer in tree.iter("pre", "script") for inner in outer.iter()}
    for element in tree.iter():
        if element not in as_written and "\n" in (element.text or ""):
            element.text = _one_line(element.text)
        if element.getparent() not in as_written and "\n" in (element.tail or ""):
            element.tail = _one_line(element.tail)
    return load_html(lxml.html.tostring(tree, encoding="unicode"))  # it mends other faults of a page


def _one_line(text: str) -> str:
    return markup.SOURCES_SPACE.sub(" ", CONTROLS.sub("", text))


def _unwrap_deep_tags(tree: Element) -> None:
    """Remove tags with much below them that lie deep or were never closed, but not their content."""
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
