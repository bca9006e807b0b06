"""The files of the Propaganda Techniques Corpus: articleID.txt and tab-separated labels."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ml.codebooks.codebook import Codebook
from ml.codebooks.files import built_in
from ml.errors import Refusal
from ml.text.documents import Document, Label, Span
from ml.text.stored_text import decode

ARTICLE_NAME = re.compile(r"article([0-9]{1,30})\.txt", re.IGNORECASE)
UNKNOWN = "?"  # in the technique's place in a template

Labels = dict[str, list[Label]]  # by article id


def decode_article(data: bytes) -> str:
    """An article's text from UTF-8. A byte order mark and carriage returns stay, since offsets count them."""
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        raise Refusal("it is not UTF-8, which PTC's offsets rely on") from None


def rows(data: bytes) -> Iterator[tuple[int, list[str]]]:
    """The line number and the columns of each line of a labels file."""
    return split_rows(decode(data).split("\n"))


def split_rows(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines, 1):
        columns = [column.strip().strip('"') for column in line.strip().split("\t")]
        is_header = number == 1 and not any(character.isdigit() for character in line)
        if any(columns) and not is_header:
            yield number, columns


def parse_label(columns: list[str], codebook: Codebook | None) -> Label:
    """Read ID, technique, start, end. Without a codebook it is a template, whose technique is left out or ignored."""
    if codebook is None and len(columns) == 3:
        columns = [columns[0], UNKNOWN, *columns[1:]]
    if len(columns) != 4:
        raise Refusal(f"expected 4 tab-separated columns (id, technique, start, end) but found {len(columns)}")
    try:
        start, end = int(columns[2]), int(columns[3])
    except ValueError:
        raise Refusal("start and end must be whole numbers") from None
    if not 0 <= start < end:
        raise Refusal(f"the span {start}–{end} is empty or negative")
    return Label(start, end, codebook.identify(columns[1]) if codebook else UNKNOWN)


def read_rows(path: Path, codebook: Codebook | None) -> list[tuple[str, Label]]:
    """Article id and label of each row, in the file's order."""
    labels = []
    for number, columns in rows(path.read_bytes()):
        try:
            labels.append((columns[0], parse_label(columns, codebook)))
        except Refusal as refusal:
            raise Refusal(f"{path}, line {number}: {refusal}") from None
    return labels


def read_labels(path: Path, codebook: Codebook | None) -> Labels:
    labels = defaultdict(list)
    for article, label in read_rows(path, codebook):
        labels[article].append(label)
    return dict(labels)


def read_documents(articles: Path, labels: Labels) -> list[Document]:
    """Every article in a folder, with its labels. One that has none holds no propaganda."""
    paths = {m[1]: path for path in sorted(articles.iterdir()) if (m := ARTICLE_NAME.fullmatch(path.name))}
    if not paths:
        raise Refusal(f"{articles} holds no file named like article123.txt")
    if missing := sorted(labels.keys() - paths.keys()):
        raise Refusal(f"{articles} lacks {len(missing)} of the labelled articles, first article{missing[0]}.txt")
    documents = []
    for id, path in paths.items():
        try:
            document = Document(id, decode_article(path.read_bytes()), tuple(labels.get(id, ())))
            for span in document.spans:
                span.check(document.text)
        except Refusal as refusal:
            raise Refusal(f"{path}: {refusal}") from None
        documents.append(document)
    return documents


def read_split(corpus: Path, split: str) -> list[Document]:
    return read_documents(corpus / f"{split}-articles", read_labels(corpus / f"{split}-task-flc-tc.labels", built_in()))


def format_labels(article: str, labels: Iterable[Label]) -> str:
    return "".join(f"{article}\t{label.technique}\t{label.start}\t{label.end}\n" for label in labels)


def fill_template(template: Iterable[tuple[str, Label]], rankings: Mapping[tuple[str, Span], Sequence[str]]) -> str:
    """A template's rows in their order, with techniques: a span that is listed k times gets its best k."""
    remaining = {key: itertools.cycle(ranking) for key, ranking in rankings.items()}
    return "".join(
        format_labels(article, [label._replace(technique=next(remaining[article, label.span]))])
        for article, label in template
    )
