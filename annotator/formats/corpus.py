"""Read and write PTC's layout: folders of articleID.txt, and .labels files that point into them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from annotator.formats.files import Entry
from annotator.formats.records import Incoming, Outgoing, Problem
from ml import measures, ptc
from ml.documents import Label
from ml.errors import Refusal

SPLIT = re.compile(r"(train|dev|test)[-_]", re.IGNORECASE)
SPANS_ONLY = re.compile(r"[-_.]si\.labels$", re.IGNORECASE)
UNLABELLED = "unlabelled"


def _split_of(name: str) -> str:
    return found[1].lower() if (found := SPLIT.match(name)) else ""


class Corpus:
    """What an upload's labels files say. Show it every file with `survey` before any `read`."""

    def __init__(self) -> None:
        self._labels: dict[str, dict[Label, str]] = defaultdict(dict)  # by article; with file and line
        self._faults: dict[str, str] = {}  # by article
        self._labelled_splits: set[str] = set()
        self._labelled_folders: set[PurePosixPath] = set()
        self._splits: dict[str, str] = {}  # by article, from the name of its labels file
        self._folders: dict[str, PurePosixPath] = {}
        self._contents: dict[str, set[bytes]] = defaultdict(set)
        self._unreadable = ""  # a fault that could be any article's

    @staticmethod
    def is_labels(path: PurePosixPath) -> bool:
        return path.suffix.lower() == ".labels" and not SPANS_ONLY.search(path.name)

    @property
    def has_labels(self) -> bool:
        return bool(self._labels or self._faults or self._labelled_splits or self._unreadable)

    def holds(self, path: PurePosixPath) -> bool:
        in_layout = self.has_labels or path.parent.name.lower().endswith("-articles")
        return in_layout and bool(ptc.ARTICLE_NAME.fullmatch(path.name))

    def survey(self, entry: Entry, limit: int) -> None:
        article = ptc.ARTICLE_NAME.fullmatch(entry.path.name)
        try:
            if article:
                self._folders[article[1]] = entry.path.parent
                self._contents[article[1]].add(hashlib.sha256(entry.read(limit)).digest())
            elif self.is_labels(entry.path):
                self._survey_labels(entry)
        except Refusal as refusal:
            if not article:  # an article's own fault is reported when it is read
                self.distrust(f"{entry.path}: {refusal}")

    def distrust(self, cause: str) -> None:
        """Some labels may be missing, and half of an article's labels would pass for all of them."""
        self._unreadable = self._unreadable or cause

    def _survey_labels(self, entry: Entry) -> None:
        split = _split_of(entry.path.name)
        for number, columns in ptc.rows(entry.read()):
            place, article = f"{entry.path.name}, line {number}", columns[0]
            if not article.isdecimal():
                raise Refusal(f"line {number} does not start with an article's id and a tab")
            if split:
                self._splits[article] = split
            try:
                self._labels[article].setdefault(ptc.parse_label(columns), place)
            except Refusal as refusal:
                self._faults.setdefault(article, f"{place}: {refusal}")
        if split:
            self._labelled_splits.add(split)

    def finish_survey(self) -> Iterator[Problem]:
        named = self._labels.keys() | self._faults.keys()
        self._labelled_folders = {self._folders[id] for id in named & self._folders.keys()}
        if self._unreadable and not self._folders:
            yield Problem("Labels", self._unreadable)
        for id in sorted(named - self._folders.keys()):
            yield Problem(f"article{id}.txt", "it has labels in the upload, but its text is missing")

    def read(self, entry: Entry, limit: int) -> Incoming:
        id = entry.path.stem[len("article") :]
        text = ptc.decode_article(entry.read(limit))
        if fault := self._faults.get(id) or self._unreadable:
            raise Refusal(f"its labels cannot be trusted ({fault})")
        labels = self._labels.get(id, {})
        if labels and len(self._contents[id]) > 1:
            raise Refusal(f"several texts in the upload have the id {id}, so its labels could belong to either")
        for label, place in labels.items():
            try:
                label.span.check(text)
            except Refusal as refusal:
                raise Refusal(f"{place}: {refusal}") from None
        folder = entry.path.parent
        split = _split_of(folder.name) or self._splits.get(id, "")
        labelled = folder in self._labelled_folders or split in self._labelled_splits
        return Incoming(str(entry.path), text, id, split, list(labels) if labelled else None)


def write(articles: Iterable[Outgoing]) -> Iterator[tuple[str, str]]:
    """The name and content of each file.

    In PTC, an article of a labelled split that has no labels holds no propaganda. So those that
    are not settled yet go in a folder of their own.
    """
    label_files: dict[str, list[str]] = defaultdict(list)
    for article in articles:
        split = UNLABELLED if article.spans is None else article.split
        yield f"{split}-articles/article{article.id}.txt", article.text
        if article.spans is not None:
            labels = [Label(span["start"], span["end"], span["technique"]) for span in article.spans]
            rows = ptc.format_labels(article.id, labels)
            if rows:
                yield f"{split}-labels-task-flc-tc/article{article.id}.task-flc-tc.labels", rows
            label_files[f"{split}-task-flc-tc.labels"].append(rows)
            merged = measures.merge(label.span for label in labels)
            label_files[f"{split}-task-si.labels"] += (f"{article.id}\t{start}\t{end}\n" for start, end in merged)
    for name, lines in label_files.items():
        yield name, "".join(lines)
