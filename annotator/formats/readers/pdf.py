"""A PDF's text layer, with its printed lines joined into paragraphs again."""

import itertools
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

from annotator.formats import limits
from annotator.formats.readers import downloads, printed_pages
from annotator.formats.readers.documents import from_paragraphs
from annotator.formats.readers.office import parsing
from annotator.formats.readers.printed_pages import SENTENCE_END, Line, in_margins
from annotator.formats.records import Item, Note
from ml.errors import Refusal

LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
HYPHENS = ("-", "\u2010", "\u00ad")
SOFT_HYPHEN = "\ufeff\u00ad".encode("utf-16-be")  # as a PDF string
SHORT = 0.75  # of a full line
WIDE_GAP = 1.25  # times the usual step from line to line
TOO_COMPLEX = "its pages are too complex to be read; save its text as a text file"

logging.getLogger("pypdf").setLevel(logging.ERROR)  # it warns of every flaw that it mends


def read(name: str, file: IO[bytes]) -> Iterator[Item]:
    import pypdf

    with parsing(), pypdf.apply_configuration(zlib_maximum_output_length=5 * limits.MAX_PDF_PAGE_BYTES):
        try:
            reader = pypdf.PdfReader(file)
            pages = _pages(reader)
            maker = str(reader.metadata and (reader.metadata.creator, reader.metadata.producer))
        except pypdf.errors.FileNotDecryptedError:
            raise Refusal("it is encrypted, and opens only with a password; print it to a new PDF first") from None
        except pypdf.errors.LimitReachedError:
            raise Refusal(TOO_COMPLEX) from None
    if not any(pages):
        raise Refusal("it has no text layer; a scan needs text recognition (OCR) first")
    if blank := pages.count([]):
        yield Note(f"{name}: no text was found on {blank} of its {len(pages)} pages, which may be scans.")
    if downloads.of_download(name, [line.text for page in pages for line in page]):
        raise Refusal(
            "it is a press database’s download, whose articles a PDF runs together; download it as RTF or DOCX"
        )
    if (address := printed_pages.address_of(pages)) or printed_pages.BROWSERS.search(maker):
        headline, lines = printed_pages.story(_without_margins(printed_pages.without_furniture(pages)))
        about = {"title": headline, "outlet": printed_pages.site_of(address), "url": address}
        yield from_paragraphs(name, _paragraphs(lines), about)
    else:
        yield from_paragraphs(name, _paragraphs(_without_margins(pages)))


def _pages(reader: Any) -> list[list[Line]]:
    if len(reader.pages) > limits.MAX_PDF_PAGES:
        raise Refusal(f"it has more than {limits.MAX_PDF_PAGES:,} pages")
    total = 0
    for page in reader.pages:  # unpacking is quick, and reading the instructions is not
        size = len(contents.get_data()) if (contents := page.get_contents()) is not None else 0
        total += size
        if size > limits.MAX_PDF_PAGE_BYTES or total > limits.MAX_PDF_BYTES:
            raise Refusal(TOO_COMPLEX)
    pages, characters = [], 0
    for page in reader.pages:
        pages.append(_lines(page))
        characters += sum(len(line.text) for line in pages[-1])
        if characters > limits.MAX_CHARACTERS:
            raise Refusal(limits.TOO_LONG)
    return pages


def _lines(page: Any) -> list[Line]:
    places: list[tuple[str, float, float]] = []

    def visit(text: str, outer: list[float], inner: list[float], font: object, size: float) -> None:
        if text.strip():
            height = inner[4] * outer[1] + inner[5] * outer[3] + outer[5]
            places.append((text, height, round(abs(size * inner[3] * outer[3]), 1)))

    is_unseen = False

    def hide_soft_hyphens(operator: bytes, operands: list[Any], *matrices: object) -> None:
        """Chrome draws one that it did not need as a space without width, which would split its word."""
        nonlocal is_unseen
        if operator in (b"BDC", b"EMC"):
            is_unseen = any(isinstance(one, dict) and one.get("/ActualText") == SOFT_HYPHEN for one in operands)
        elif is_unseen and operator == b"Tj":
            operands[:] = [b""]

    text = page.extract_text(visitor_text=visit, visitor_operand_before=hide_soft_hyphens)
    lines, at, pieces = [], 0, []
    for piece, height, size in places:
        if (found := text.find(piece, at)) >= 0:
            pieces.append((found + len(piece) - len(piece.lstrip()), height, size))
            at = found + len(piece)
    pieces.reverse()
    height = size = 0.0
    for line in re.finditer(r"\S.*", text):
        while pieces and pieces[-1][0] <= line.start():
            _, height, size = pieces.pop()
        lines.append(Line(" ".join(line[0].translate(LIGATURES).split()), height, size))
    return lines


def _without_margins(pages: list[list[Line]]) -> list[Line]:
    """Drop running heads and page numbers: what stands at one height on most pages, and differs only in digits."""

    def shape(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.height)

    def margins(page: list[Line]) -> set[tuple[str, int]]:
        return set(map(shape, in_margins(page)))

    counts = Counter(found for page in pages for found in margins(page))
    running = {found for found, count in counts.items() if count >= max(2, len(pages) / 2)}
    lines = [line for page in pages for line in page]
    return [line for line in lines if shape(line) not in running] or lines


def _paragraphs(lines: list[Line]) -> Iterator[str]:
    pairs = list(itertools.pairwise(lines))
    steps = sorted(step for above, below in pairs if (step := above.height - below.height) > 0)
    usual_step = steps[len(steps) // 4] if steps else 0
    full = sorted(len(line.text) for line in lines)[len(lines) * 3 // 4]
    words = Counter(re.findall(r"\w+(?:-\w+)*", " ".join(line.text for line in lines).lower()))

    paragraph = lines[0].text
    for above, below in pairs:
        step = above.height - below.height
        is_set_apart = step > WIDE_GAP * max(usual_step, above.size) or abs(above.size - below.size) > 1
        is_ended = len(above.text) < SHORT * full and SENTENCE_END.search(above.text)
        if (is_set_apart or is_ended) and not (below.text[0].islower() and not SENTENCE_END.search(above.text)):
            yield paragraph
            paragraph = below.text
        else:
            paragraph = _joined(paragraph, below.text, words)
    yield paragraph


def _joined(start: str, line: str, words: Counter[str]) -> str:
    """Join a line to its paragraph. A hyphen between goes if it is soft, or the text has the word without it."""
    before, after = re.search(r"(\w+)\W$", start[-60:]), re.match(r"\w+", line)
    if not (start.endswith(HYPHENS) and before and after):
        return f"{start} {line}"
    is_one_word = start[-1] != "-" or words[(before[1] + after[0]).lower()]
    return (start[:-1] if is_one_word else start) + line
