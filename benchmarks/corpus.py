import json
import os
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path

from ml import ptc
from ml.text.documents import Document


def folder() -> Path:
    if not os.environ.get("PTC_DIR"):
        sys.exit("Set PTC_DIR to the folder of the PTC corpus.")
    return Path(os.environ["PTC_DIR"]).resolve()


def split(name: str) -> list[Document]:
    return ptc.read_split(folder(), name)


def as_json(document: Document) -> str:
    """A line of JSONL for an import. The text comes last. One without labels is yet to be labelled."""
    spans = {"spans": [label._asdict() for label in document.labels]} if document.labels else {}
    return json.dumps(spans | {"text": document.text})


def write(path: Path, documents: Iterable[Document]) -> Path:
    path.write_text("".join(as_json(document) + "\n" for document in documents))
    return path


def write_zip(path: Path, documents: Iterable[Document]) -> Path:
    """In PTC's own layout, as a part of its training set."""
    with zipfile.ZipFile(path, "w") as archive:
        labels = []
        for document in documents:
            archive.writestr(f"train-articles/article{document.id}.txt", document.text)
            labels.append(ptc.format_labels(document.id, document.labels))
        archive.writestr("train-task-flc-tc.labels", "".join(labels))
    return path
