"""DOCX: the text that Word shows."""

from collections.abc import Iterator
from typing import IO, Any

from annotator.formats import limits
from annotator.formats.readers import downloads
from annotator.formats.readers.office import opened_package, parsing
from annotator.formats.records import Item

WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
WORDS_CHARACTERS = {f"{WORD}tab": "\t", f"{WORD}br": "\n", f"{WORD}cr": "\n", f"{WORD}noBreakHyphen": "-"}
# Text that was deleted or moved with changes tracked, a paragraph's tab stops, the phonetic guide above a word, and
# the second copy of a text box.
NOT_SHOWN = {
    *(f"{WORD}{name}" for name in ("del", "moveFrom", "pPr", "rt")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
LONGEST_DESCENT = 50  # styles that are based on each other; a damaged file can have them in a circle


def read(name: str, file: IO[bytes]) -> Iterator[Item]:
    import docx

    with parsing(), opened_package(file, limits.MAX_DOCUMENT_BYTES) as package:
        document = docx.Document(package)
        text = "".join(_shown(document.element.body, _hiding_styles(document.styles.element)))
    yield from downloads.articles_in(name, text.split("\0"))


def _shown(element: Any, hiding: set[str], *, in_hidden_paragraph: bool = False) -> Iterator[str]:
    """Text with NUL around paragraphs. python-docx's own leaves out tracked insertions, fields and content controls."""
    for child in element:
        if child.tag == f"{WORD}t":
            yield child.text or ""
        elif child.tag in WORDS_CHARACTERS:
            yield WORDS_CHARACTERS[child.tag]
        elif child.tag == f"{WORD}p":
            is_hidden = _value(child, "pPr", "pStyle") in hiding
            yield from ("\0", *_shown(child, hiding, in_hidden_paragraph=is_hidden), "\0")
        elif child.tag == f"{WORD}r":
            # In styles the setting is a toggle: two that hide show the text again (ECMA-376, part 1, 17.7.3).
            own, by_style = _hides(child), in_hidden_paragraph != (_value(child, "rPr", "rStyle") in hiding)
            if not (by_style if own is None else own):
                yield from _shown(child, hiding)
        elif child.tag not in NOT_SHOWN:
            yield from _shown(child, hiding, in_hidden_paragraph=in_hidden_paragraph)


def _hiding_styles(styles: Any) -> set[str]:
    by_id = {style.get(f"{WORD}styleId"): style for style in styles.iterfind(f"{WORD}style")}

    def hides(id: str | None, steps: int) -> bool:
        if id is None or id not in by_id or not steps:
            return False
        own = _hides(by_id[id])
        return hides(_value(by_id[id], "basedOn"), steps - 1) if own is None else own

    return {id for id in by_id if hides(id, LONGEST_DESCENT)}


def _hides(run_or_style: Any) -> bool | None:
    """Whether a run or a style hides its text. None where it leaves that to the style that it is based on."""
    value = _value(run_or_style, "rPr", "vanish")
    return None if value is None else value not in ("0", "false", "off")


def _value(element: Any, *path: str) -> str | None:
    found = element.find("/".join(WORD + tag for tag in path))
    return None if found is None else str(found.get(f"{WORD}val", ""))
