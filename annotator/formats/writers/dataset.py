"""A corpus to publish: settled articles by split, in the shapes that others train on, with its codebook and card."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple

from annotator.formats.writers import cards, tagging
from annotator.formats.writers.chunks import CHUNK, chunked, from_start
from annotator.formats.writers.json_pieces import ending_in_list, whole
from annotator.formats.writers.jsonl import record_of
from annotator.formats.writers.records import IMPORTED, Outgoing, OutgoingSource, OutgoingSpan, Selection
from annotator.formats.writers.zips import File
from ml.codebooks.codebook import Codebook
from ml.codebooks.files import to_toml
from ml.errors import Refusal
from ml.store.folders import data_folder
from ml.text.documents import Label
from ml.text.languages import Language

NAME = "dataset"
SPLITS = {"train": "train", "dev": "validation", "test": "test"}  # with their names in Hugging Face's `datasets`
PLAIN_FIELDS = ("outlet", "date")  # of the metadata. Any other may quote the article
ADDRESS = re.compile(r"https?://\S+")


class Disclosure(NamedTuple):
    """What the dataset gives away."""

    text: bool = True
    names: bool = False
    comments: bool = False  # only with the text, which they may quote


def require_fitting(format: str, disclosure: Disclosure, *, is_settled: bool) -> None:
    """Refuse an export whose options belong to another format. Ignored, they could give a text away."""
    if format != NAME and disclosure != Disclosure():
        raise Refusal(f"Only the format {NAME} has a choice of text, names and comments.")
    if format == NAME and not is_settled:
        raise Refusal("A dataset holds the labels that count, and no other choice of whose.")


def files(selection: Selection, codebook: Codebook, disclosure: Disclosure, study: cards.Study) -> Iterator[File]:
    """Reads each article once. The train part is sent meanwhile, and the other files wait on disk."""
    writer = _Writer(disclosure, selection.metadata_keys())
    names = [f"{folder}{split}{ending}" for split in SPLITS for folder, ending in _Writer.FILES]
    with ExitStack() as stack:
        waiting: dict[str, IO[bytes]] = {
            name: stack.enter_context(SpooledTemporaryFile(CHUNK, dir=str(data_folder()))) for name in names[1:]
        }

        def first_file() -> Iterator[bytes]:
            for article in selection.articles():
                for name, pieces in writer.write(article):
                    if name in waiting:
                        waiting[name].writelines(chunked(pieces))
                    else:
                        yield from chunked(pieces)

        yield names[0], first_file()
        yield from ((name, from_start(file)) for name, file in waiting.items())
    yield "codebook.toml", [to_toml(codebook if disclosure.text else _without_examples(codebook)).encode()]
    splits = [{"split": name, "path": f"{own}.jsonl"} for own, name in SPLITS.items() if writer.contents.articles[own]]
    header = {"configs": [{"config_name": "default", "data_files": splits}], "dataset_info": writer.features()}
    yield "README.md", [cards.of_dataset(study, codebook, writer.contents, header, disclosure._asdict()).encode()]


def _without_examples(codebook: Codebook) -> Codebook:
    """A team takes its examples from its articles."""
    questions = tuple(
        replace(question, answers=tuple(replace(answer, examples=()) for answer in question.answers))
        for question in codebook.written_questions
    )
    techniques = tuple(replace(technique, examples=()) for technique in codebook.written_techniques)
    return replace(codebook, written_questions=questions, written_techniques=techniques)


def _fields(**types: Any) -> list[dict[str, Any]]:
    """As a dataset card declares them. A type is a dtype's name, or a mapping with `list` or `struct`."""
    return [{"name": name, **({"dtype": one} if isinstance(one, str) else one)} for name, one in types.items()]


class _Writer:
    """Makes each article's lines, and counts them for the card."""

    FILES = (("", ".jsonl"), ("paragraphs/", "-labels-subtask-3.txt"), ("bio/", ".conll"))

    def __init__(self, disclosure: Disclosure, keys: Sequence[str]) -> None:
        self._disclosure, self.contents = disclosure, cards.Contents()
        self._keys = list(dict.fromkeys([*PLAIN_FIELDS, *(keys if disclosure.text else ["url"])]))
        self._numbers: dict[str, int] = {}

    def write(self, article: Outgoing) -> Iterator[tuple[str, Iterable[str]]]:
        labels = [Label(one["start"], one["end"], one["technique"]) for one in article.work[0].spans]
        self.contents.add(article, labels)
        contents = self._json(article), self._paragraphs(article, labels), self._bio(article, labels)
        return zip((f"{folder}{article.split}{ending}" for folder, ending in self.FILES), contents, strict=True)

    def _name(self, name: str) -> str:
        if self._disclosure.names or name == IMPORTED:
            return name
        return f"annotator {self._numbers.setdefault(name, len(self._numbers) + 1)}"

    def _json(self, article: Outgoing) -> Iterator[str]:
        record = record_of(article)
        record |= {"sources": list(map(self._source, article.sources)), "length": len(article.text)}
        record["annotators"] = list(map(self._name, record["annotators"]))
        record["sha256"] = hashlib.sha256(article.text.encode()).hexdigest()
        if not self._disclosure.text:
            del record["title"], record["text"]
        yield from ending_in_list(record, "spans", (whole(self._span(article, one)) for one in article.work[0].spans))
        yield "\n"

    def _source(self, source: OutgoingSource) -> Mapping[str, object]:
        """Every line has the same fields, all as text, since a dataset's column has one type."""
        given = {
            k: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for k, v in source["metadata"].items()
        }
        if self._disclosure.text:
            return {**source, "metadata": {key: given.get(key) for key in self._keys}}
        given["url"] = next(filter(ADDRESS.fullmatch, [given.get("url", ""), source["id"], *given.values()]), "")
        id = source["id"] if source["id"].isdecimal() else ""  # any other may be made from the title
        return {"name": "", "id": id, "metadata": {key: given.get(key) or None for key in self._keys}}

    def _span(self, article: Outgoing, span: OutgoingSpan) -> dict[str, object]:
        return {
            **span,
            **({"text": article.quote(span)} if self._disclosure.text else {}),
            "annotator": self._name(span["annotator"]),
            "comment": span["comment"] if self._disclosure.comments and self._disclosure.text else "",
            "sources": [{**one, "annotator": self._name(one["annotator"])} for one in span["sources"]],
        }

    def _paragraphs(self, article: Outgoing, labels: Sequence[Label]) -> Iterator[str]:
        for number, techniques in tagging.by_paragraph(article.text, labels):
            yield f"{article.id}\t{number}\t{','.join(id.replace(',', '-') for id in techniques)}\n"

    def _bio(self, article: Outgoing, labels: Sequence[Label]) -> Iterator[str]:
        tags, dropped = tagging.bio(tokens := tagging.tokens(article.text, Language(article.language)), labels)
        self.contents.dropped += dropped
        for (start, end), tag in zip(tokens, tags, strict=True):
            yield f"{article.text[start:end] if self._disclosure.text else '_'}\t{article.id}\t{start}\t{end}\t{tag}\n"
        yield "\n"

    def features(self) -> dict[str, Any]:
        """The type of each field. Without them, `datasets` fails where only a later split fills one."""
        texts = dict.fromkeys(["title", "text"] if self._disclosure.text else [], "string")
        label = {"start": "int64", "end": "int64", "technique": "string", "annotator": "string"}
        span = _fields(
            **label,
            **({"text": "string"} if texts else {}),
            **dict.fromkeys(["gold", "unsure", "proposed"], "bool"),
            comment="string",
            answers={"list": _fields(question="string", answer="string", origin="string")},
            suggestion={"struct": _fields(model="string", technique="string", probability="float64", outcome="string")},
            sources={"list": _fields(**label)},
        )
        metadata = {"struct": _fields(**dict.fromkeys(self._keys, "string"))}
        article = _fields(
            **dict.fromkeys(["id", *texts, "language", "status", "split", "sha256"], "string"),
            length="int64",
            gold="bool",
            sources={"list": _fields(name="string", id="string", metadata=metadata)},
            annotators={"list": "string"},
            spans={"list": span},
        )
        return {"features": article}
