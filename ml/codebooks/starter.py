"""What a first model is fitted to: the model-written passages in passages/, and a codebook's own examples."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from ml.codebooks.codebook import Codebook, Technique
from ml.codebooks.files import BUILT_IN, built_in
from ml.codebooks.mapping import mapping
from ml.text.documents import Document, Label, Span
from ml.text.languages import Language
from ml.text.passages import CONTEXT, Excerpt

MARK = re.compile(r"\[\[(.*?\S.*?)\]\]", re.DOTALL)
BRACKETS = {"[": "(", "]": ")"}  # those of an article could be taken for the mark


class Example(NamedTuple):
    """An example's span, and the context that it may come with."""

    before: str
    span: str
    after: str

    @classmethod
    def parse(cls, text: str) -> "Example":
        """Read "a [[brazen]] plan". Without the brackets, the whole text is the span."""
        return cls(*MARK.split(text, maxsplit=1)) if MARK.search(text) else cls("", text, "")

    @classmethod
    def at(cls, text: str, span: Span, language: Language) -> "Example":
        """A span of an article with the rest of its sentence, on one line."""
        parts = Excerpt.in_sentence(text, span, language, CONTEXT)
        return cls(*(re.sub(r"\s+", " ", re.sub(r"[][]", lambda found: BRACKETS[found[0]], part)) for part in parts))

    def __str__(self) -> str:
        return f"{self.before}[[{self.span}]]{self.after}" if self.before or self.after else self.span

    def document(self, id: str, technique: str) -> Document:
        start = len(self.before)
        return Document(id, "".join(self), (Label(start, start + len(self.span), technique),))


@cache
def passages(name: str) -> tuple[Document, ...]:
    """The passages that were written for a built-in codebook."""
    written = tomllib.loads((Path(__file__).parent / "passages" / f"{name}.toml").read_text(encoding="utf-8"))
    return tuple(
        Example.parse(text).document(f"{technique} {number}", technique)
        for technique, texts in written.items()
        for number, text in enumerate(texts, 1)
    )


@lru_cache(maxsize=16)
def starter_documents(codebook: Codebook) -> tuple[Document, ...]:
    """Documents with one span each, and at least one for each of the codebook's techniques."""
    names = [name for name in BUILT_IN if codebook.passages is None or name in codebook.passages]
    mapped = (mapping(built_in(name), codebook).document(one) for name in names for one in passages(name))
    written = [document for document in mapped if document.labels]
    covered = {document.labels[0].technique for document in written}
    own = (
        Example.parse(text).document(f"{technique.id} example {number}", technique.id)
        for technique in codebook.techniques.values()
        for number, text in enumerate(_own_words(technique, technique.id in covered), 1)
    )
    return (*written, *own)


def without_examples(document: Document, *codebooks: Codebook) -> Document:
    """A document without the labels that have been made examples, since a model has learned those."""
    examples = {text for codebook in codebooks for t in codebook.techniques.values() for text in t.examples}
    shown = {span for span in document.spans if str(Example.at(document.text, span, document.language)) in examples}
    return replace(document, labels=tuple(label for label in document.labels if label.span not in shown))


def have_same_starter(one: Codebook, other: Codebook) -> bool:
    """Whether two codebooks differ only in what a starter does not read, such as keys, colours and most names."""
    return one == other or _all_that_is_read(one) == _all_that_is_read(other)


@lru_cache(maxsize=64)
def _all_that_is_read(codebook: Codebook) -> int:
    """A hash of the passages, the tree's shape and the frequencies, in whatever order."""
    passages = frozenset((document.text, document.labels) for document in starter_documents(codebook))
    leaves = frozenset((tuple(codebook.lineage(id)), frequency) for id, frequency in codebook.frequencies.items())
    return hash((passages, leaves))


def _own_words(technique: Technique, has_passages: bool) -> Iterator[str]:
    """What the codebook says of a technique. Beside passages, only the examples that a team has added count."""
    if has_passages:
        shipped = {text for name in BUILT_IN for t in built_in(name).techniques.values() for text in t.examples}
        yield from (text for text in technique.examples if text not in shipped)
    else:
        yield from filter(None, (*technique.examples, technique.definition or technique.name))
