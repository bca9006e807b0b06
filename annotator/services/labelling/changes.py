"""The frame of every write to an assignment: its lock, its checks, and the one Edit that records it.

A request that arrives twice is applied once.
"""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import wraps
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar
from uuid import UUID, uuid4

from django.db.models import QuerySet
from django.utils.functional import cached_property

from annotator.db import search_index
from annotator.formats import limits
from annotator.models import Annotation, Assignment, Edit, User
from annotator.services.labelling.article_status import refresh_status
from annotator.services.labelling.merging import as_merged, is_outdated
from annotator.services.labelling.suggestions import Adviser
from annotator.services.labelling.withholding import Withholding
from annotator.services.labelling.work_log import FROM_CODEBOOK, UNDOABLE, WorkLog
from ml.codebooks.codebook import Codebook
from ml.errors import Refusal
from ml.text.documents import Span
from ml.text.passages import whole_characters
from ml.text.stored_text import storable

P = ParamSpec("P")
Result = TypeVar("Result")


class Conflict(Refusal):
    """The request was made without knowing of another change. Its sender must choose which of the two to keep."""


def tidy_comment(comment: str) -> str:
    return storable(comment).strip()


class SpanContent(NamedTuple):
    """What a person has said about one span. It is empty both for a span that is only marked and for no span."""

    decisions: frozenset[str] = frozenset()  # its techniques, or its exit
    comment: str = ""
    unsure: bool = False

    @classmethod
    def of(cls, rows: Sequence[Annotation]) -> "SpanContent":
        decisions = frozenset(row.technique or row.kind for row in rows if row.kind != Annotation.Kind.OPEN)
        return cls(decisions, tidy_comment(rows[0].comment), rows[0].unsure) if rows else cls()


class View(NamedTuple):
    """What the editor showed when it sent a request, by which conflicts between tabs are found."""

    tab: str  # a random id for each loading of the page
    revision: int  # the last that the server sent to this tab
    content: SpanContent | None = None  # of the request's span, with the changes that were still unsent
    codebook: Codebook | None = None  # which the project may have changed since


class Change:
    """One person's request on one assignment. It becomes an Edit only if it changes something."""

    def __init__(
        self,
        assignment: Assignment,
        user: User | None,
        request_id: UUID | None = None,
        view: View | None = None,
        request_hash: str = "",
    ) -> None:
        """`request_hash` is a hash of the request, to catch an API client that reuses an id for another request."""
        self.assignment, self.user, self.request_id, self.view = assignment, user, request_id or uuid4(), view
        self.request_hash, self.log = request_hash, WorkLog(assignment)
        self._kind: Edit.Kind | None = None  # of the edit that it has begun

    def is_repeat(self) -> bool:
        """Whether this request has been stored before. Another request with the same id is refused."""
        stored = [edit.request_hash for edit in self.log.edits if edit.request_id == self.request_id]
        if stored and stored != [self.request_hash]:
            raise Refusal("This request_id was used for another request. Give each new request a new one.")
        return bool(stored)

    @property
    def codebook(self) -> Codebook:
        return self.assignment.article.project.codebook

    @property
    def seen_codebook(self) -> Codebook:
        """The codebook that the request was made under. What it labels is recorded as made under that one."""
        return (self.view and self.view.codebook) or self.codebook

    def alike(self, decision: str) -> str:
        """One name for all techniques that are merged, in the sender's codebook or in the project's."""
        return self.codebook.merged(self.seen_codebook.merged(decision))

    @cached_property
    def adviser(self) -> Adviser:
        return Adviser(Withholding.now(self.assignment), self.log)

    def begin(self, kind: Edit.Kind) -> None:
        """Store the Edit and raise the assignment's revision. Call it before `add` and `remove`."""
        self._kind = kind
        self.assignment.revision += 1
        self.assignment.save(update_fields=["revision", "status"])
        edit = Edit.objects.create(
            assignment=self.assignment,
            revision=self.assignment.revision,
            kind=kind,
            user=self.user,
            request_id=self.request_id,
            request_hash=self.request_hash,
            tab=self.view.tab if self.view else "",
        )
        self.log.note_edit(edit)
        if self.assignment.revision == 1 or kind not in (*UNDOABLE, *FROM_CODEBOOK):
            refresh_status(self.assignment.article)

    @property
    def live(self) -> QuerySet[Annotation]:
        return self.assignment.annotations.live()

    def row(self, span: Span, kind: str, **fields: object) -> Annotation:
        return Annotation(
            start=span.start, end=span.end, kind=kind, stored_codebook_id=self.seen_codebook.hash, **fields
        )

    def add(self, rows: Iterable[Annotation], read: search_index.Read | None = None) -> None:
        """Store copies of the rows as annotations of the current revision, and index them for the search.

        A label whose technique has been merged is stored as the merge would have left it.
        """
        rows = list(rows)
        if spans := {row.span for row in rows if is_outdated(row, self.codebook)}:
            beside = [row for row in self.log.live if row.span in spans]
            self.remove(beside)
            rows = as_merged([*beside, *rows], self.codebook)
        rows = list(map(copy, rows))
        for row in rows:
            row.pk, row.assignment, row.added_in, row.removed_in = None, self.assignment, self.assignment.revision, None
        Annotation.objects.bulk_create(rows)
        search_index.add_spans(self.assignment, rows, read)
        self.log.note_rows(added=rows)
        if self._kind in (Edit.Kind.MARK, Edit.Kind.LABEL, Edit.Kind.MOVE, Edit.Kind.NOTE):
            self._require_within_limit()

    def _require_within_limit(self) -> None:
        """Refuse more labelled text than an import accepts, so that the work can be exported and imported again."""
        now, before = (
            sum(row.end - row.start + len(row.comment) for row in self.log.rows if row.existed_at(revision))
            for revision in (self.assignment.revision, self.assignment.revision - 1)
        )
        if now > max(before, limits.MAX_LABELLED_CHARACTERS):
            raise Refusal(
                f"This article is full: {limits.LABELS_TOO_LONG}. Mark the least text that holds a technique."
            )

    def remove(self, rows: Iterable[Annotation]) -> None:
        if pks := [row.pk for row in rows]:
            search_index.remove_spans(pks)
            Annotation.objects.filter(pk__in=pks).update(removed_in=self.assignment.revision)
            self.log.note_rows(removed=pks)

    def require_open(self) -> None:
        if self.assignment.is_submitted:
            raise Conflict("This article has been submitted. Reopen it to change it.")

    def require_quote(self, span: Span, quote: str) -> None:
        text = self.assignment.article.text
        span.check(text)
        if text[span.start : span.end] != quote:
            raise Refusal("The quoted text is not what the article has at that place.")

    def require_markable(self, span: Span, quote: str) -> None:
        self.require_quote(span, quote)
        if not quote.strip():
            raise Refusal("A span cannot be white space alone.")
        if whole_characters(self.assignment.article.text, span) != span and not self.log.on(span):
            raise Refusal("An edge of the span splits a visible character.")

    def require_unchanged(self, rows: Sequence[Annotation]) -> None:
        """Raise Conflict if the span's stored `rows` differ from what the sender's page showed."""
        if not (self.view and (seen := self.view.content)):
            return
        then, now = (
            one._replace(decisions=frozenset(map(self.alike, one.decisions))) for one in (seen, SpanContent.of(rows))
        )
        if then != now:
            raise Conflict("This span was changed in another tab meanwhile.")

    def require_seen(self) -> None:
        """Raise Conflict if another tab has edited the assignment since the revision that the sender's page has."""
        view, edits = self.view, (edit for edit in self.log.edits if edit.kind != Edit.Kind.MERGE)
        if view and any(edit.revision > view.revision and edit.tab != view.tab for edit in edits):
            raise Conflict("The article was changed in another tab meanwhile.")


def idempotent(action: Callable[Concatenate[Change, P], Result]) -> Callable[Concatenate[Change, P], Result | None]:
    """Run an action in a transaction that locks its assignment, and skip it if its request id is stored already."""

    @wraps(action)
    def run(change: Change, /, *args: P.args, **kwargs: P.kwargs) -> Result | None:
        with change.log.locked():
            return None if change.is_repeat() else action(change, *args, **kwargs)

    return run
