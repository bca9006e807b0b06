"""A web page that a browser has printed to PDF: its story, without the browser's header and the site's menus."""

import re
from collections import Counter
from typing import NamedTuple
from urllib.parse import urlsplit

BROWSERS = re.compile(r"Mozilla|Chrom|Firefox|Safari|Edg[e/]|wkhtmltopdf")  # as a PDF's creator or producer
SENTENCE_END = re.compile(r"""[.!?:…。][”’"')\]]*$""")
MARGIN_LINES = 2  # at the top and at the foot of a page
ADDRESS = re.compile(r"(?:https?|file)://\S+|about:blank")
PAGE_NUMBER = re.compile(r"(?:^|\s)(?:\w+ )?\d+ ?(?:/|of|von|sur|de|z|из) ?\d+(?:\s|$)")
PRINTED_AT = re.compile(r"\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4}\.?,? \d\d?:\d\d")
SMALL_PRINT = re.compile(r"©|\(c\) ?\d{4}|copyright \d{4}|all rights reserved", re.IGNORECASE)
HEADLINE_SIZE = 1.25  # times the text's, at least
PROSE = 8  # words on a line


class Line(NamedTuple):
    text: str
    height: float  # on the page
    size: float  # of the type


def in_margins(page: list[Line]) -> list[Line]:
    ordered = sorted(page, key=lambda line: line.height)
    return ordered[:MARGIN_LINES] + ordered[-MARGIN_LINES:]


def _furniture(page: list[Line]) -> list[Line]:
    """What the browser adds at a page's very top and foot: the time, the title, the address and the page's number."""
    heights = [line.height for line in page] or [0]
    rows = ([line for line in page if abs(line.height - edge) < 2] for edge in (min(heights), max(heights)))
    patterns = ADDRESS, PAGE_NUMBER, PRINTED_AT

    def is_added(row: list[Line]) -> bool:
        text = " ".join(line.text for line in row)
        is_small = all(line.size < _usual_size(page) for line in row) or not SENTENCE_END.search(text)
        return is_small and any(pattern.search(text) for pattern in patterns)

    return [line for row in rows if row and is_added(row) for line in row]


def address_of(pages: list[list[Line]]) -> str:
    """The page's address, if the first page has it in a browser's header or footer."""
    added = " ".join(line.text for line in _furniture(pages[0]))
    found = ADDRESS.search(added)
    return found[0] if found and PAGE_NUMBER.search(added) and PRINTED_AT.search(added) else ""


def site_of(address: str) -> str:
    try:
        return (urlsplit(address).hostname or "").removeprefix("www.")
    except ValueError:
        return ""


def without_furniture(pages: list[list[Line]]) -> list[list[Line]]:
    added = [set(_furniture(page)) for page in pages]
    kept = [[line for line in page if line not in own] for page, own in zip(pages, added, strict=True)]
    return kept if any(kept) else pages


def _usual_size(lines: list[Line]) -> float:
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    return sizes.most_common(1)[0][0]


def story(lines: list[Line]) -> tuple[str, list[Line]]:
    """The headline, and the lines below it up to the last sentence. Menus stand above the one and below the other.

    The headline is in the largest type above the prose. A site's name can be larger, but has fewer words.
    """
    usual = _usual_size(lines)
    sentences = [at for at, line in enumerate(lines) if _ends_a_sentence(line, usual)]
    if not sentences:
        return "", lines
    prose = next(
        (at for at, line in enumerate(lines) if abs(line.size - usual) <= 1 and _is_prose(line, lines[at : at + 3])),
        sentences[0],
    )
    runs: list[list[int]] = []
    for at in (at for at in range(prose) if lines[at].size >= HEADLINE_SIZE * usual):
        if runs and runs[-1][-1] == at - 1 and lines[at - 1].size == lines[at].size:
            runs[-1].append(at)
        else:
            runs.append([at])
    worded = [run for run in runs if sum(len(lines[at].text.split()) for at in run) > 3] or runs
    headline = max(reversed(worded), key=lambda run: lines[run[0]].size, default=[])
    end = sentences[-1] + 1
    return " ".join(lines[at].text for at in headline), lines[headline[-1] + 1 if headline else 0 : end] or lines


def _ends_a_sentence(line: Line, usual: float) -> bool:
    is_whole = SENTENCE_END.search(line.text) and not line.text.endswith(":")
    return bool(is_whole and abs(line.size - usual) <= 1 and not SMALL_PRINT.search(line.text))


def _is_prose(line: Line, from_here: list[Line]) -> bool:
    """A menu can be long too, but its words are capitalised or parted by bars, and no sentence ends in it."""
    words = line.text.split()
    is_running = sum(not word[0].isupper() and word[0].isalpha() for word in words) * 2 > len(words)
    return is_running and (len(words) >= PROSE or any(SENTENCE_END.search(one.text) for one in from_here))
