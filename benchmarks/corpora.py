"""The corpora that benchmarks of languages read, from PTC_DIR and CORPORA_DIR."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import corpus
from ml.codebooks.codebook import Codebook
from ml.codebooks.files import built_in
from ml.text.documents import Document, Label
from ml.text.languages import ENGLISH, Language

CODES = ("ar", "pl", "ru", "bg", "en")


class Corpus(NamedTuple):
    language: Language
    codebook: Codebook
    train: list[Document]
    dev: list[Document]


def records(name: str) -> Iterator[dict[str, Any]]:
    if not os.environ.get("CORPORA_DIR"):
        sys.exit("Set CORPORA_DIR to the folder with ArPro and the Slavic NLP corpus.")
    return map(json.loads, Path(os.environ["CORPORA_DIR"], f"{name}.jsonl").read_bytes().splitlines())


def load(code: str) -> Corpus:
    """The corpus of a language. ArPro's train part is not public, so its test part is trained on."""
    language, codebook = Language(code), built_in({"en": "ptc", "ar": "semeval-2023"}.get(code, "slavic-2025"))
    if language == ENGLISH:
        return Corpus(language, codebook, corpus.split("train"), corpus.split("dev"))

    def document(id: str, text: str, spans: list[dict[str, Any]]) -> Document:
        labels = (Label(s["start"], min(s["end"], len(text)), codebook.identify(s["technique"])) for s in spans)
        return Document(id, text, tuple(dict.fromkeys(labels)), language=language)

    def part(split: str) -> list[Document]:
        if code == "ar":
            found = records("arpro-test" if split == "train" else "arpro-dev")
            return [document(one["paragraph_id"], one["paragraph"], one["labels"]) for one in found]
        found = records(f"slavic-{code}")
        return [document(one["id"], one["text"], one["spans"]) for one in found if one["split"] == split]

    return Corpus(language, codebook, part("train"), part("dev"))
