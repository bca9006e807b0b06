"""The layout of PTC and SemEval-2023: folders of articleID.txt, and files of labels that point into them."""

import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from annotator.formats import limits
from annotator.formats.files import ARCHIVES, Entry
from annotator.formats.readers.lines import numbered_lines, opened_as_text
from annotator.formats.records import Incoming, Item, Mark, Problem, Version
from annotator.formats.staging import Shelf
from ml import ptc
from ml.errors import Refusal
from ml.text.documents import Span

SPLIT = re.compile(r"(train|dev|test)([-_.]|$)", re.IGNORECASE)
LABELS_NAME = re.compile(
    r".*\.labels(\.txt|\.tsv)?|.*(labels-subtask-3-spans|article[0-9]+-labels-subtask-3)\.(txt|tsv)", re.IGNORECASE
)
OTHER_LABELS_NAME = re.compile(r".*labels-subtask-[0-9]\.(txt|template)", re.IGNORECASE)  # of paragraphs or articles
ONE_ARTICLES_LABELS = re.compile(r"article([0-9]+)[.-]", re.IGNORECASE)
ARTICLES_FOLDER = re.compile(r"(train|dev|test|unlabelled)-articles(?:-subtask-3)?", re.IGNORECASE)
OTHER_TASKS_FOLDER = re.compile(r".*-articles-subtask-[12]", re.IGNORECASE)  # nobody has looked for spans there
ONE_LANGUAGES = re.compile(r"(.*)/[^/]*-articles-subtask-3/", re.IGNORECASE)  # SemEval has a folder for each
ONE_AUTHORS = re.compile(rf"((?:.*/)?(?:gold|by-[^/]+))/{ARTICLES_FOLDER.pattern}/")  # in the product's export
EXPORTS_NOTES = ("README", "ANNOTATORS")


def _split_of(name: str) -> str:
    found = SPLIT.match(name)
    return found[1].lower() if found and not name.lower().endswith(ARCHIVES) else ""


def _article_id(path: PurePosixPath) -> str:
    found = ptc.ARTICLE_NAME.fullmatch(path.name)
    return found[1] if found and not OTHER_TASKS_FOLDER.fullmatch(path.parent.name) else ""


def is_corpus(paths: Iterable[PurePosixPath]) -> bool:
    """Whether files with these names hold both articles and labels."""
    has_article = has_labels = False
    for path in paths:
        has_article, has_labels = (
            has_article or bool(_article_id(path)),
            has_labels or bool(LABELS_NAME.fullmatch(path.name)),
        )
        if has_article and has_labels:
            return True
    return False


class Corpora:
    """The corpora in an upload: usually one, or one for each of SemEval's languages, or of an export's people."""

    def __init__(self, names: Sequence[str], shelf: Shelf) -> None:
        folders = {found[1] for name in names if (found := ONE_AUTHORS.match(name))}
        languages = {found[1] for name in names if (found := ONE_LANGUAGES.match(name))}
        folders |= languages if len(languages) > 1 else set()
        self._corpora = {folder: Corpus(folder, shelf) for folder in (*sorted(folders), "")}
        self.has_labels_files = any(LABELS_NAME.fullmatch(name) for name in names)
        self._has_layout = any(map(ARTICLES_FOLDER.search, names))
        self._is_as_written = False

    def _of(self, path: PurePosixPath) -> "Corpus":
        folders = map(str, path.parents) if len(self._corpora) > 1 else ()
        return self._corpora[next((folder for folder in folders if folder in self._corpora), "")]

    def survey(self, entry: Entry, scratch: Path) -> None:
        if entry.path.name == "ANNOTATORS" and entry.size < limits.MAX_ARTICLE_BYTES:
            with suppress(Refusal):  # whatever converted the articles' line ends would have converted this file's too
                self._is_as_written = b"\r\n" not in entry.read(limits.MAX_ARTICLE_BYTES)
        self._of(entry.path).survey(entry, scratch)

    def finish_survey(self, damage: str) -> Iterator[Problem]:
        for corpus in self._corpora.values():
            if damage and corpus.has_labels:
                corpus.distrust(damage)
            yield from corpus.finish_survey()

    def holds(self, path: PurePosixPath) -> bool:
        return (self._has_layout and path.name in EXPORTS_NOTES) or self._of(path).holds(path)

    def read(self, entry: Entry) -> Iterator[Item]:
        if not (self._has_layout and entry.path.name in EXPORTS_NOTES):
            yield from self._of(entry.path).read(entry, is_as_written=self._is_as_written)


class Corpus:
    """One corpus's articles and labels. Call `survey` on every file, to gather the labels, before any `read`."""

    def __init__(self, folder: str, shelf: Shelf) -> None:
        self._folder, self._shelf = folder, shelf  # the shelf has each article's rows, with file and line
        self._splits: dict[str, str] = {}  # of each article with labels, from the name of its labels file
        self._in_lists: set[str] = set()  # articles named in a file that is for many
        self._labelled_splits: set[str] = set()
        self._labelled_folders: set[str] = set()
        self._folders: dict[str, str] = {}  # by article
        self._contents: dict[str, set[bytes]] = defaultdict(set)
        self._has_techniques = False
        self._unreadable = ""  # a fault that could be any article's
        self._spans_only: set[PurePosixPath] = set()  # task SI's files, which have no techniques
        self._with_spans: set[str] = set()  # the articles that those name

    @property
    def has_labels(self) -> bool:
        return bool(self._splits or self._labelled_splits or self._unreadable)

    def holds(self, path: PurePosixPath) -> bool:
        if OTHER_LABELS_NAME.fullmatch(path.name):
            return True
        if _article_id(path):
            return bool(self.has_labels or ARTICLES_FOLDER.fullmatch(path.parent.name))
        is_extra = path.suffix.lower() == ".out" or path.stem.lower() in ("readme", "license", "licence")
        return bool(LABELS_NAME.fullmatch(path.name) or (self.has_labels and is_extra))

    def survey(self, entry: Entry, scratch: Path) -> None:
        article = _article_id(entry.path)
        try:
            if article:
                self._folders[article] = str(entry.path.parent)
                self._contents[article].add(hashlib.sha256(entry.read(limits.MAX_ARTICLE_BYTES)).digest())
            elif LABELS_NAME.fullmatch(entry.path.name):
                with entry.seekable(scratch) as file, opened_as_text(file, newline=None) as text:
                    lines = ("too long" if line is None else line for _, line in numbered_lines(text))
                    self._survey_labels(entry.path, ptc.split_rows(lines))
        except Refusal as refusal:
            if not article:  # an article's own fault is reported when it is read
                self.distrust(f"{entry.path}: {refusal}")

    def distrust(self, cause: str) -> None:
        """Refuse all labels for this cause: some may be missing, and the rest would pass for complete."""
        self._unreadable = self._unreadable or cause

    def _survey_labels(self, path: PurePosixPath, rows: Iterator[tuple[int, list[str]]]) -> None:
        first = list(itertools.islice(rows, 100))
        if first and all(len(columns) == 3 and "".join(columns).isdecimal() for _, columns in first):
            self._spans_only.add(path)
            for _, (id, *_) in itertools.chain(first, rows):
                self._with_spans.add(id)
                _require_few(self._with_spans)
            return
        split, one_article = _split_of(path.name), ONE_ARTICLES_LABELS.match(path.name)
        if one_article:
            self._splits.setdefault(one_article[1], "")
        if split:
            self._labelled_splits.add(split)
        for id, group in itertools.groupby(itertools.chain(first, rows), lambda row: row[1][0]):
            found = list(itertools.islice(group, limits.MAX_LABELS + 1))
            if not id.isdecimal():
                raise Refusal(f"line {found[0][0]} does not start with an article's id and a tab")
            _require_few(self._splits)
            self._splits[id] = split or self._splits.get(id, "")
            self._has_techniques = True
            if not one_article:
                self._in_lists.add(id)
            self._shelf.add(f"{self._folder}\0{id}", (path.name, found))

    def finish_survey(self) -> Iterator[Problem]:
        # One article's own file says nothing of its neighbours, outside PTC's train and dev folders.
        self._labelled_folders = {
            folder
            for id, folder in self._folders.items()
            if id in self._in_lists or (id in self._splits and _split_of(folder.rpartition("/")[2]) in ("train", "dev"))
        }
        if self._unreadable and not self._folders:
            yield Problem("Labels", self._unreadable)
        for id in sorted(self._splits.keys() - self._folders.keys()):
            yield Problem(f"article{id}.txt", "it has labels in the upload, but its text is missing")

    def read(self, entry: Entry, *, is_as_written: bool) -> Iterator[Item]:
        if entry.path in self._spans_only:
            yield Problem(entry.name, "it lists spans without techniques", refused=not self._has_techniques)
        elif id := _article_id(entry.path):
            folder = entry.path.parent
            text = ptc.decode_article(entry.read(limits.MAX_ARTICLE_BYTES))
            split = self._splits.get(id) or _split_of(folder.name)
            incoming = Incoming(entry.name, text, external_id=id, split=split, is_exact=True)
            try:
                marks = self._marks(id, text)
                if not is_as_written and _looks_converted(text, marks):
                    raise Refusal(
                        "its labels fit it only without its Windows line ends; use the file as it was labelled"
                    )
            except Refusal as refusal:
                marks, incoming.fault = [], str(refusal)
            is_covered = id in self._splits or str(folder) in self._labelled_folders or split in self._labelled_splits
            if is_covered and (marks or id not in self._with_spans):  # spans without techniques are no "none"
                incoming.versions = [self._version(marks)]
            yield incoming
        elif LABELS_NAME.fullmatch(entry.path.name):
            return
        elif OTHER_LABELS_NAME.fullmatch(entry.path.name):
            yield Problem(entry.name, "its labels are for paragraphs or whole articles, not spans", refused=False)
        else:
            yield Problem(entry.name, "it is part of the corpus, but not an article", refused=False)

    def _version(self, marks: list[Mark]) -> Version:
        """These marks as the work of the folder's owner. A person's is unsettled, since the folder does not tell."""
        owner = self._folder.rpartition("/")[2]
        if owner.startswith("by-"):
            return Version(unquote(owner.removeprefix("by-")), marks, is_unsettled=True)
        return Version("", marks, is_gold=owner == "gold")

    def _marks(self, id: str, text: str) -> list[Mark]:
        if self._unreadable:
            raise Refusal(f"its labels cannot be trusted ({self._unreadable})")
        marks: dict[tuple[Span, str], Mark] = {}  # the corpus lists each label twice
        for name, rows in self._shelf.get(f"{self._folder}\0{id}"):
            for number, columns in rows:
                try:
                    if len(columns) == 3:
                        raise Refusal("it has no technique")
                    span = ptc.parse_label(columns, None).span
                    span.check(text)
                except Refusal as refusal:
                    raise Refusal(f"{name}, line {number}: {refusal}") from None
                marks.setdefault((span, columns[1]), Mark(*span, columns[1], where=f"{name}, line {number}"))
            if max(len(marks), len(rows)) > limits.MAX_LABELS:
                raise Refusal(limits.TOO_MANY_LABELS)
        if marks and len(self._contents[id]) > 1:
            raise Refusal(f"several texts in the upload have the id {id}, so its labels could belong to either")
        return list(marks.values())


def _require_few(articles: Collection[str]) -> None:
    if len(articles) > limits.MAX_FILES:
        raise Refusal(f"it names more than {limits.MAX_FILES:,} articles")


def _looks_converted(text: str, marks: Collection[Mark]) -> bool:
    """Whether the marks fit the text only without its CRLFs, as after Git or an unpacker converted it."""
    plain, spans = text.replace("\r\n", "\n"), [Span(mark.start, mark.end) for mark in marks]
    if plain == text or any(span.end > len(plain) for span in spans):
        return False
    return _edges_between_words(plain, spans) - _edges_between_words(text, spans) >= max(len(spans) / 2, 1)


def _edges_between_words(text: str, spans: Iterable[Span]) -> int:
    pairs = (text[max(edge - 1, 0) : edge + 1] for span in spans for edge in span)
    return sum(not (len(pair) == 2 and pair.isalnum()) for pair in pairs)
