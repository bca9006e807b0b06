"""ODT: the text that LibreOffice shows."""

import re
from collections.abc import Iterator
from typing import IO, Any

from annotator.formats import limits
from annotator.formats.files import open_zip
from annotator.formats.readers import downloads
from annotator.formats.readers.office import check_package, parsing
from annotator.formats.records import Item
from ml.errors import Refusal

TEXT, OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("text", "office"))
CHARACTERS = {f"{TEXT}s": " ", f"{TEXT}tab": "\t", f"{TEXT}line-break": "\n"}
PARAGRAPHS = (f"{TEXT}p", f"{TEXT}h")
# Footnotes, deleted text, the phonetic guide above a word, comments, and a picture's description.
NOT_SHOWN = {
    *(f"{TEXT}{name}" for name in ("note", "tracked-changes", "ruby-text", "hidden-text")),
    *(f"{OFFICE}{name}" for name in ("annotation", "binary-data")),
    *(f"{{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}}{name}" for name in ("title", "desc")),
}


def read(name: str, file: IO[bytes]) -> Iterator[Item]:
    from lxml import etree

    with parsing():
        check_package(file, limits.MAX_DOCUMENT_BYTES)
        with open_zip(file) as package:
            manifest = "META-INF/manifest.xml"
            if manifest in package.namelist() and b"encryption-data" in package.read(manifest):
                raise Refusal("it is protected by a password")
            parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
            body = etree.fromstring(package.read("content.xml"), parser).find(f"{OFFICE}body/{OFFICE}text")
        text = "".join(_shown(body))
    yield from downloads.articles_in(name, text.split("\0"))


def _shown(element: Any) -> Iterator[str]:
    """Text with NUL around paragraphs. White space in the XML counts as one space."""
    yield re.sub(r"[ \t\r\n]+", " ", element.text or "")
    for child in element:
        if child.tag in CHARACTERS:
            yield CHARACTERS[child.tag] * min(int(child.get(f"{TEXT}c", 1)), 20)
        elif child.tag in PARAGRAPHS:
            yield from ("\0", *_shown(child), "\0")
        elif child.tag not in NOT_SHOWN:
            yield from _shown(child)
        yield re.sub(r"[ \t\r\n]+", " ", child.tail or "")
