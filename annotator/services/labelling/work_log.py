"""The edits and annotations of one assignment, held in memory so that a request reads them only once."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple
from uuid import UUID

from annotator.db import locks
from annotator.models import Annotation, Assignment, Edit
from ml.text.documents import Span

UNDOABLE = (Edit.Kind.MARK, Edit.Kind.LABEL, Edit.Kind.DELETE, Edit.Kind.MOVE, Edit.Kind.NOTE, Edit.Kind.SETTLE)
# What a change of the codebook leads to. Undoing passes over these, and they leave the article's status alone.
FROM_CODEBOOK = (Edit.Kind.MERGE, Edit.Kind.DECIDE, Edit.Kind.UNDECIDE)


class LoggedEdit(NamedTuple):
    revision: int
    kind: str
    request_id: UUID
    request_hash: str
    tab: str


class History(NamedTuple):
    """The revisions of the edits that can be undone, and of those that can be redone, as stacks with the top last."""

    done: list[int]
    undone: list[int]
    requests: Mapping[int, UUID] = {}  # each edit's request id, by its revision


class WorkLog:
    """An assignment's edits and annotations as of its `revision`. They are read again if another change raises that."""

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self._revision = assignment.revision
        self._edits: list[LoggedEdit] | None = None
        self._rows: list[Annotation] | None = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the assignment as `locks.work` does, and read its fields, its codebook and its edits at once."""
        work, standing = self.assignment, len(locks.STANDING) + 1
        columns = (
            *locks.STANDING,
            "article__project__stored_codebook",
            *(f"edits__{name}" for name in LoggedEdit._fields),
        )
        with locks.articles(work.article.project_id, [work.article_id]):
            found = list(Assignment.objects.filter(pk=work.pk).order_by("edits__revision").values_list(*columns))
            if not found:
                raise locks.Gone
            *fields, work.article.project.stored_codebook_id = found[0][:standing]
            vars(work).update(zip(locks.STANDING, fields, strict=True))
            self._forget_outdated()
            self._edits = [LoggedEdit(*row[standing:]) for row in found if row[standing] is not None]
            try:
                yield
            except BaseException:  # what it has noted is rolled back
                self._edits = self._rows = None
                raise

    def _forget_outdated(self) -> None:
        if self._revision != self.assignment.revision:
            self._revision, self._edits, self._rows = self.assignment.revision, None, None

    @property
    def edits(self) -> list[LoggedEdit]:
        """Oldest first."""
        self._forget_outdated()
        if self._edits is None:
            edits = self.assignment.edits.filter(revision__lte=self._revision).order_by("revision")
            self._edits = [LoggedEdit(*row) for row in edits.values_list(*LoggedEdit._fields)]
        return self._edits

    @property
    def rows(self) -> list[Annotation]:
        """Every annotation that the work has had, also those that were removed. Copy one before changing it."""
        self._forget_outdated()
        if self._rows is None:
            self._rows = list(Annotation.objects.filter(assignment=self.assignment.pk).order_by())
        return self._rows

    @property
    def live(self) -> list[Annotation]:
        """The annotations that have not been removed, in the text's order."""
        return in_text_order(row for row in self.rows if row.existed_at(self._revision))

    def on(self, span: Span) -> list[Annotation]:
        """The live rows with exactly these edges."""
        return in_text_order(
            row for row in self.rows if (row.start, row.end) == span and row.existed_at(self._revision)
        )

    @property
    def marked(self) -> list[Span]:
        """The spans that the model reads together: all but rejected proposals."""
        return sorted({row.span for row in self.live if not row.is_rejection})

    @property
    def history(self) -> History:
        done: list[int] = []
        undone: list[int] = []
        for edit in self.edits:
            if edit.kind in UNDOABLE:
                done.append(edit.revision)
                undone.clear()
            elif edit.kind == Edit.Kind.UNDO:
                undone.append(done.pop())
            elif edit.kind == Edit.Kind.REDO:
                done.append(undone.pop())
            elif edit.kind in (Edit.Kind.IMPORT, Edit.Kind.TAKE_BACK):  # going back past it would undo it too
                done.clear()
                undone.clear()
        return History(done, undone, {edit.revision: edit.request_id for edit in self.edits})

    def note_edit(self, edit: Edit) -> None:
        """Add an edit that has just been stored, so that the edits need not be read again."""
        if edit.revision == self._revision + 1:
            self._revision = edit.revision
            if self._edits is not None:
                self._edits.append(LoggedEdit(*(getattr(edit, name) for name in LoggedEdit._fields)))

    def note_rows(self, *, added: Iterable[Annotation] = (), removed: Iterable[int] = ()) -> None:
        """Apply what the latest edit added and removed, so that the rows need not be read again. `removed` are ids."""
        if self._rows is not None:
            gone = set(removed)
            for row in self._rows:
                if row.pk in gone:
                    row.removed_in = self._revision
            self._rows.extend(added)


def in_text_order(rows: Iterable[Annotation]) -> list[Annotation]:
    """Sorted by start. Of spans that start together, the longest is first."""
    return sorted(rows, key=lambda row: (row.start, -row.end, row.technique))
