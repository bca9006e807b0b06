"""Read and write PTC's layout: folders of articleID.txt, and .labels files that point into them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath

from annotator.formats.files import ARCHIVES, Entry
from annotator.formats.records import Incoming, Outgoing, Problem
from ml import measures, ptc
from ml.documents import Label
from ml.errors import Refusal

SPLIT = re.compile(r"(train|dev|test)([-_.]|$)", re.IGNORECASE)
LABELS_NAME = re.compile(r".*\.labels(\.txt|\.tsv)?", re.IGNORECASE)
ONE_ARTICLES_LABELS = re.compile(r"article([0-9]+)\.", re.IGNORECASE)
UNLABELLED = "unlabelled"
ARTICLES_FOLDER = re.compile(rf"(train|dev|test|{UNLABELLED})-articles", re.IGNORECASE)


def _split_of(name: str) -> str:
    found = SPLIT.match(name)
    return found[1].lower() if found and not name.lower().endswith(ARCHIVES) else ""


def _edges_between_words(text: str, labels: Iterable[Label]) -> int:
    pairs = (text[max(edge - 1, 0) : edge + 1] for label in labels for edge in label.span)
    return sum(not (len(pair) == 2 and pair.isalnum()) for pair in pairs)


class Corpus:
    """What an upload's labels files say. Show it every file with `survey` before any `read`."""

    def __init__(self) -> None:
        self._labels: dict[str, dict[Label, str]] = {}  # by article; with file and line
        self._faults: dict[str, str] = {}  # by article
        self._in_lists: set[str] = set()  # articles named in a file that is for many
        self._labelled_splits: set[str] = set()
        self._labelled_folders: set[PurePosixPath] = set()
        self._splits: dict[str, str] = {}  # by article, from the name of its labels file
        self._folders: dict[str, PurePosixPath] = {}
        self._contents: dict[str, set[bytes]] = defaultdict(set)
        self._unreadable = ""  # a fault that could be any article's
        self.spans_only: set[PurePosixPath] = set()  # task SI's files, which have no techniques

    @staticmethod
    def is_labels(path: PurePosixPath) -> bool:
        return bool(LABELS_NAME.fullmatch(path.name))

    @property
    def has_labels(self) -> bool:
        return bool(self._labels or self._labelled_splits or self._unreadable)

    def holds(self, path: PurePosixPath) -> bool:
        in_layout = self.has_labels or ARTICLES_FOLDER.fullmatch(path.parent.name)
        return bool(in_layout and ptc.ARTICLE_NAME.fullmatch(path.name))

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
        name, rows = entry.path.name, list(ptc.rows(entry.read()))
        if rows and all(len(columns) == 3 and "".join(columns).isdecimal() for _, columns in rows):
            self.spans_only.add(entry.path)
            return
        split, one_article = _split_of(name), ONE_ARTICLES_LABELS.match(name)
        if one_article:
            self._labels.setdefault(one_article[1], {})
        if split:
            self._labelled_splits.add(split)
        for number, columns in rows:
            place, article = f"{name}, line {number}", columns[0]
            if not article.isdecimal():
                raise Refusal(f"line {number} does not start with an article's id and a tab")
            labels = self._labels.setdefault(article, {})
            if not one_article:
                self._in_lists.add(article)
            if split:
                self._splits[article] = split
            try:
                labels.setdefault(ptc.parse_label(columns), place)
            except Refusal as refusal:
                self._faults.setdefault(article, f"{place}: {refusal}")

    def finish_survey(self) -> Iterator[Problem]:
        # One article's own file says nothing of its neighbours, outside PTC's train and dev folders.
        self._labelled_folders = {
            folder
            for id, folder in self._folders.items()
            if id in self._in_lists or (id in self._labels and _split_of(folder.name) in ("train", "dev"))
        }
        if self._unreadable and not self._folders:
            yield Problem("Labels", self._unreadable)
        for id in sorted(self._labels.keys() - self._folders.keys()):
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
        if _looks_converted(text, labels):
            raise Refusal("its labels fit it only without its Windows line ends; use the file as it was labelled")
        folder = entry.path.parent
        split = self._splits.get(id) or _split_of(folder.name)
        labelled = id in self._labels or folder in self._labelled_folders or split in self._labelled_splits
        return Incoming(str(entry.path), text, id, split, list(labels) if labelled else None)


def _looks_converted(text: str, labels: Collection[Label]) -> bool:
    """Git and some unpackers turn LF into CRLF, which moves every offset after the first line."""
    plain = text.replace("\r\n", "\n")
    if plain == text or any(label.end > len(plain) for label in labels):
        return False
    as_it_is = _edges_between_words(text, labels)
    return _edges_between_words(plain, labels) - as_it_is >= max(len(labels) / 2, 1)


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
