"""Turn an upload into articles, and into problems that name their file and cause."""

from collections.abc import Iterator

from annotator.formats.corpus import Corpus
from annotator.formats.files import ARCHIVES, Entry, Upload, entries
from annotator.formats.records import Incoming, Problem
from ml.errors import Refusal
from ml.progress import Progress
from ml.text import decode

MAX_CHARACTERS = 1_000_000
MAX_ARTICLE_BYTES = 4 * MAX_CHARACTERS + 4


def read_upload(upload: Upload, progress: Progress) -> Iterator[Incoming | Problem]:
    """Two passes, since labels may come after their articles. Limits are checked before any is yielded."""
    corpus, total, damage = Corpus(), 0, ""
    for total, entry in enumerate(entries(upload), 1):
        progress("Looking through the files", total)
        if isinstance(entry, Entry):
            corpus.survey(entry, MAX_ARTICLE_BYTES)
        else:
            damage = f"{entry.name}: {entry.cause}"
    if damage and corpus.has_labels:
        corpus.distrust(damage)
    yield from corpus.finish_survey()

    for done, entry in enumerate(entries(upload), 1):
        progress("Importing", done, total)
        if isinstance(entry, Problem):
            yield entry
        elif entry.path in corpus.spans_only:
            yield Problem(str(entry.path), "it lists spans without techniques", refused=not corpus.has_labels)
        elif not corpus.is_labels(entry.path):
            try:
                yield _read(entry, corpus)
            except Refusal as refusal:
                yield Problem(str(entry.path), str(refusal))


def _read(entry: Entry, corpus: Corpus) -> Incoming | Problem:
    name, suffix = str(entry.path), entry.path.suffix.lower()
    if corpus.holds(entry.path):
        return corpus.read(entry, MAX_ARTICLE_BYTES)
    if corpus.has_labels and (suffix == ".out" or entry.path.stem.lower() in ("readme", "license", "licence")):
        return Problem(name, "it is part of the corpus, but not an article", refused=False)
    if suffix == ".txt":
        return Incoming(name, decode(entry.read(MAX_ARTICLE_BYTES)))
    if name.lower().endswith(ARCHIVES):
        raise Refusal("it is an archive inside an archive; unpack the outer one first")
    raise Refusal("only .txt files, PTC's files, and zip or tgz archives of them can be read")
