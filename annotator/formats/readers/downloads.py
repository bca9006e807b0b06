"""A document is one article, unless it is a press database's download of many."""

from collections.abc import Iterable, Iterator, Sequence

from annotator.formats.readers import factiva, nexis
from annotator.formats.readers.documents import Clipping, from_paragraphs
from annotator.formats.records import Item, Problem


def articles_in(name: str, paragraphs: Iterable[str]) -> Iterator[Item]:
    """The articles in a document's paragraphs."""
    paragraphs = [stripped for paragraph in paragraphs if (stripped := paragraph.strip())]
    yield from of_download(name, paragraphs) or [from_paragraphs(name, paragraphs)]


def of_download(name: str, paragraphs: Sequence[str]) -> list[Item]:
    """The articles of a download from Nexis Uni, LexisNexis or Factiva. Empty if these paragraphs are none."""
    if nexis.is_nexis_uni(paragraphs):
        clippings = nexis.read_nexis_uni(paragraphs)
    elif nexis.is_cover(paragraphs):
        return [Problem(name, "it only lists the articles of a download", refused=False)]
    elif nexis.is_lexisnexis(paragraphs):
        clippings = nexis.read_lexisnexis(paragraphs)
    elif factiva.is_download(paragraphs):
        clippings = factiva.read(paragraphs)
    else:
        return []
    return [_article(name, number, clipping) for number, clipping in enumerate(clippings, 1)]


def of_text(name: str, text: str) -> list[Item]:
    """As `of_download`, for a text file. LexisNexis wraps its lines, and the others write a paragraph on each."""
    lines = [stripped for line in text.split("\n") if (stripped := line.strip())]
    if not nexis.is_lexisnexis(lines):
        return of_download(name, lines)
    blocks = "\n".join(line.strip() for line in text.split("\n")).split("\n\n")
    return of_download(name, [joined for block in blocks if (joined := " ".join(block.split()))])


def _article(name: str, number: int, clipping: Clipping) -> Item:
    about = {key: " ".join(value.split()) for key, value in clipping.about.items()}
    incoming = from_paragraphs(name, clipping.body, about)
    incoming.item = number
    fault = clipping.fault or ("" if incoming.text.strip() else "the download has no text for it")
    return incoming.problem(fault) if fault else incoming
