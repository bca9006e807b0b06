"""A change to an assignment. Each is one Edit, and a request that comes twice counts once."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar
from uuid import UUID, uuid4

from django.db.models import Q, QuerySet
from django.utils.functional import cached_property

from annotator.models import Annotation, Assignment, Edit, User
from annotator.models.prepared import prepared
from annotator.services import locks, search_index
from annotator.services.articles import refresh_status
from annotator.services.withholding import Rules
from ml.documents import Span
from ml.errors import Refusal
from ml.passages import whole_characters
from ml.taxonomy import TAXONOMY

P = ParamSpec("P")
Result = TypeVar("Result")

UNDOABLE = (Edit.Kind.MARK, Edit.Kind.LABEL, Edit.Kind.DELETE, Edit.Kind.MOVE, Edit.Kind.NOTE, Edit.Kind.SETTLE)
BARE = Q(kind=Annotation.Kind.OPEN, comment="", unsure=False)


class Conflict(Refusal):
    """The request was made without knowing of another change. Its maker must choose."""


class View(NamedTuple):
    """What the maker of a request had before them: one opening of the editor, and the last revision it was sent."""

    tab: str
    revision: int


@prepared
def _rows_on(assignment: int, start: int, end: int) -> QuerySet[Annotation]:
    return Annotation.objects.filter(assignment=assignment).live().on(Span(start, end))


@prepared
def _made_by(assignment: int, request_id: UUID) -> QuerySet[Edit, int]:
    return Edit.objects.filter(assignment=assignment, request_id=request_id).values_list("pk", flat=True)


class Change:
    """One person's request on one assignment. It becomes an Edit only if it changes something."""

    def __init__(
        self, assignment: Assignment, user: User | None, request_id: UUID | None = None, view: View | None = None
    ) -> None:
        self.assignment, self.user, self.request_id, self.view = assignment, user, request_id or uuid4(), view

    @cached_property
    def rules(self) -> Rules:
        return Rules.now(self.assignment)

    def begin(self, kind: Edit.Kind) -> None:
        self.assignment.revision += 1
        self.assignment.save(update_fields=["revision", "status"])
        Edit.objects.create(
            assignment=self.assignment,
            revision=self.assignment.revision,
            kind=kind,
            user=self.user,
            request_id=self.request_id,
            tab=self.view.tab if self.view else "",
        )
        if self.assignment.revision == 1 or kind not in UNDOABLE:
            refresh_status(self.assignment.article)

    @property
    def live(self) -> QuerySet[Annotation]:
        return self.assignment.annotations.live()

    def on(self, span: Span) -> QuerySet[Annotation]:
        return self.assignment.annotations.live().on(span)

    def rows_on(self, span: Span) -> list[Annotation]:
        return _rows_on(self.assignment.pk, *span)

    def row(self, span: Span, kind: str, **fields: object) -> Annotation:
        return Annotation(start=span.start, end=span.end, kind=kind, taxonomy=TAXONOMY.version, **fields)

    def add(self, rows: Iterable[Annotation]) -> None:
        rows = list(rows)
        for row in rows:
            row.pk, row.assignment, row.added_in, row.removed_in = None, self.assignment, self.assignment.revision, None
        Annotation.objects.bulk_create(rows)
        search_index.add_spans(self.assignment, rows)

    def remove(self, rows: QuerySet[Annotation] | list[Annotation]) -> None:
        if isinstance(rows, QuerySet):
            search_index.remove_spans(rows)
            rows.update(removed_in=self.assignment.revision)
        elif rows:
            self.remove(Annotation.objects.filter(pk__in=[row.pk for row in rows]))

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
        if whole_characters(self.assignment.article.text, span) != span and not self.rows_on(span):
            raise Refusal("An edge of the span splits a visible character.")

    def require_seen(self, span: Span | None = None) -> None:
        """Refuse to overwrite what was done elsewhere to a span, or to any, since the maker last heard."""
        if self.view is None or self.view.revision >= self.assignment.revision:
            return
        unseen = self.assignment.edits.filter(revision__gt=self.view.revision).exclude(tab=self.view.tab)
        rows = self.assignment.annotations.on(span) if span else self.assignment.annotations.all()
        revisions = unseen.values("revision")
        # A bare mark is nothing to lose.
        if rows.filter(Q(added_in__in=revisions) | Q(removed_in__in=revisions)).exclude(BARE).exists():
            raise Conflict(f"{'This span' if span else 'The article'} was changed in another tab meanwhile.")


def once(action: Callable[Concatenate[Change, P], Result]) -> Callable[Concatenate[Change, P], Result | None]:
    """Run an action alone on its assignment, unless its request was handled before."""

    @wraps(action)
    def run(change: Change, /, *args: P.args, **kwargs: P.kwargs) -> Result | None:
        with locks.work(change.assignment):
            if _made_by(change.assignment.pk, change.request_id):
                return None
            return action(change, *args, **kwargs)

    return run
