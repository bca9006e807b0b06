"""Make what the readers found fit to store, or refuse it. None of this needs a write lock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from annotator.formats import garbling, limits
from annotator.formats.records import Arrivals, Incoming, Mark
from annotator.models import Project
from annotator.services.corpus.import_report import Options, Report, all_storable, tally
from ml.errors import Refusal
from ml.text.documents import text_hash
from ml.text.stored_text import storable

MAX_NAME = 120  # of an author or a technique


class Checks:
    """For one run of an import: `check` each arrival, and then take the `sound` ones of each text."""

    def __init__(self, project: Project, options: Options, report: Report) -> None:
        self._project, self._options, self._report = project, options, report
        self._technique = lru_cache(1000)(self._identify)

    def check(self, incoming: Incoming) -> None:
        """Make an arrival fit to store. A fault in its text is raised, and one in its labels is noted on it."""
        if len(incoming.text) > limits.MAX_CHARACTERS:
            raise Refusal(limits.TOO_LONG)
        if not incoming.text.lstrip("\ufeff").strip():
            raise Refusal("it holds no text")
        if len(incoming.metadata) > limits.MAX_COLUMNS:
            raise Refusal(f"it has more than {limits.MAX_COLUMNS:,} metadata fields")
        incoming.text, incoming.metadata = storable(incoming.text), all_storable(incoming.metadata)
        incoming.name, incoming.external_id, incoming.title = all_storable(
            [incoming.name, incoming.external_id, incoming.title]
        )
        if not incoming.is_exact:
            incoming.title = garbling.mend(incoming.title)
            incoming.metadata = {garbling.mend(key): garbling.mend(value) for key, value in incoming.metadata.items()}
            incoming.mended = garbling.mend(incoming.text) if garbling.looks_garbled(incoming.text) else ""
        if sum(len(version.marks) for version in incoming.versions) > limits.MAX_LABELS:
            incoming.versions, incoming.fault = [], limits.TOO_MANY_LABELS
        elif sum(len(mark.comment) for mark in incoming.marks) > limits.MAX_LABELLED_CHARACTERS:
            incoming.versions, incoming.fault = [], limits.LABELS_TOO_LONG
        for version in incoming.versions:
            version.author = storable(version.author[:MAX_NAME])
            version.marks = list(self._known(version.marks, incoming))

    def _known(self, marks: Iterable[Mark], incoming: Incoming) -> Iterator[Mark]:
        for mark in marks:
            technique = self._technique(mark.technique)
            if technique is None:
                tally(self._report.unknown_techniques, name := _spelling(mark.technique))
                where = mark.where and f"{mark.where}: "
                incoming.fault = incoming.fault or f"{where}“{name}” is not a known technique"
            elif technique:
                maker, comment = storable(mark.maker[:MAX_NAME]), storable(mark.comment)
                yield mark._replace(technique=technique, maker=maker, comment=comment, where="")

    def _identify(self, name: str) -> str | None:
        """The technique that a name in the files stands for: empty if it is to be ignored, None if unknown."""
        chosen = {_spelling(key).casefold(): value for key, value in self._options.techniques.items()}
        meant = chosen.get(_spelling(name).casefold(), name or "?")
        return meant and (self._project.codebook.find(meant) or None)

    def sound(self, arrivals: Arrivals) -> list[Arrivals]:
        """Mend the arrivals of one text and drop the faulty ones. Returns the rest, grouped by their final text."""
        return list(filter(None, map(self._without_faults, self._mend(arrivals))))

    def _mend(self, arrivals: Arrivals) -> list[Arrivals]:
        """Mend garbled arrivals and group them by text. One stays garbled where any labels' offsets depend on it."""
        garbled = {text_hash(one.text): one.text for one in arrivals if one.mended}
        if not garbled:
            return [arrivals]
        stored = self._project.articles.filter(hash__in=garbled).values_list("hash", flat=True)
        kept = {garbled[hash] for hash in stored} | {one.text for one in arrivals if one.versions}
        by_text, mended, left = defaultdict(list), set(), set()
        for one in arrivals:
            if one.mended and not one.fault:
                is_kept = one.text in kept or one.text == one.mended
                if is_kept and one.is_encoding_guessed and (one.versions or one.text not in kept):
                    one.fault = garbling.MISREAD
                elif is_kept:
                    left.add(one.text)
                elif garbling.looks_garbled(one.mended):
                    one.fault = garbling.BEYOND_MENDING
                else:
                    one.text = one.mended
                    mended.add(one.text)
            by_text[one.text].append(one)
        self._report.mended += len(mended)
        self._report.garbled += len(left)
        return list(by_text.values())

    def _without_faults(self, arrivals: Arrivals) -> Arrivals:
        """The arrivals that can be stored. If any has a fault, all with labels go: they would pass for complete."""
        if sum(map(metadata_size, arrivals)) > limits.MAX_RECORD_CHARACTERS:
            self._report.note(arrivals[0].problem(limits.TOO_MUCH_METADATA))
            return []
        if excess := _excess_of_labels(arrivals):
            first = next(one for one in arrivals if one.versions)
            first.fault = first.fault or excess
        if (faulty := next((one for one in arrivals if one.fault), None)) is None:
            return arrivals
        place = faulty.name + (f", line {faulty.line}" if faulty.line else "")
        for one in arrivals:
            if one.fault or one.versions:
                self._report.note(one.problem(one.fault or f"the same text is refused in {place}"))
        return [one for one in arrivals if not (one.fault or one.versions)]


def _excess_of_labels(arrivals: Arrivals) -> str:
    """The message of the limit that a text's labels pass, from all of an upload's files together; or empty."""
    versions = [version for one in arrivals for version in one.versions]
    distinct = {(version.author, version.is_gold, mark) for version in versions for mark in version.marks}
    if len(distinct) > limits.MAX_LABELS:
        return limits.TOO_MANY_LABELS
    if (
        len({version.author for version in versions} | {mark.maker for *_, mark in distinct} - {""})
        > limits.MAX_AUTHORS
    ):
        return f"its labels are by more than {limits.MAX_AUTHORS:,} people"
    is_too_long = labelled_size(mark for *_, mark in distinct) > limits.MAX_LABELLED_CHARACTERS
    return limits.LABELS_TOO_LONG if is_too_long else ""


def labelled_size(marks: Iterable[Mark]) -> int:
    """The characters in these marks' passages and comments. Each is indexed and exported, even where shared."""
    return sum(mark.end - mark.start + len(mark.comment) for mark in marks)


def metadata_size(incoming: Incoming) -> int:
    return len(incoming.name) + sum(len(key) + len(value) for key, value in incoming.metadata.items())


def _spelling(name: str) -> str:
    return " ".join(storable(name).split())[:MAX_NAME].strip()
