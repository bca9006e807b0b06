"""The actions on an assignment: mark, label, move, note and delete spans; undo and redo; submit and reopen."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any
from uuid import UUID, uuid4

from annotator.models import Annotation, Assignment, Edit, Suggestion
from annotator.services import access
from annotator.services.labelling.changes import Change, Conflict, idempotent, tidy_comment
from annotator.services.labelling.merging import as_merged
from annotator.services.labelling.walk import Walk, implied_answers
from ml.codebooks.codebook import EXITS
from ml.errors import Refusal
from ml.measures.disputes import same_passage
from ml.text.documents import Span
from ml.text.repeats import repeats

__all__ = ["Change", "idempotent"]

LONGEST_COMMENT = 2000


def _marks_of(rows: Sequence[Annotation]) -> dict[str, Any]:
    """The fields that belong to the span and not to a label, and so are kept when its technique changes."""
    return {name: getattr(row, name) for row in rows[:1] for name in ("comment", "unsure", "proposed")}


def _with_technique(change: Change, rows: Sequence[Annotation], technique: str) -> list[Annotation]:
    """The rows that a request means by a technique, which may have been merged since its sender saw it."""
    exact = [row for row in rows if row.technique == technique]
    return exact or [row for row in rows if row.technique and change.alike(row.technique) == change.alike(technique)]


def _ask_model(change: Change) -> None:
    """Queue a prediction for the changed spans if the request came from the editor, where someone waits for it."""
    if change.view:
        change.adviser.ask()


def _storable_comment(comment: str) -> str:
    if len(comment) > LONGEST_COMMENT:
        raise Refusal(f"A comment can have {LONGEST_COMMENT:,} characters.")
    return tidy_comment(comment)


@idempotent
def mark_span(change: Change, *, span: Span, quote: str, proposed: bool = False, comment: str = "") -> None:
    """Add a span that has no technique yet. If it is there already, only its `comment` is set."""
    change.require_open()
    change.require_markable(span, quote)
    rows, comment = change.log.on(span), _storable_comment(comment)
    if all(row.is_rejection for row in rows):
        change.begin(Edit.Kind.MARK)
        change.remove(rows)
        change.add([change.row(span, Annotation.Kind.OPEN, author=change.user, proposed=proposed, comment=comment)])
        _ask_model(change)
    elif comment:
        _rewrite(change, Edit.Kind.NOTE, span, comment=comment)


@idempotent
def label_span(
    change: Change,
    *,
    span: Span,
    quote: str,
    decision: str,
    given: Iterable[str] = (),
    direct: bool = False,
    suggestion: Suggestion | None = None,
    replaces: str = "",
    proposed: bool = False,
    early: bool = False,
) -> None:
    """Record the technique or the exit that a walk ends in.

    A technique joins the span's others, except the one that it `replaces`. An exit replaces them all.
    `early` says that the person decided before the model's answer, shown or withheld, had reached the page.
    """
    change.require_open()
    change.require_markable(span, quote)
    rows = change.log.on(span)
    marks = {"proposed": proposed} | _marks_of(rows)
    codebook = change.seen_codebook
    if decision not in codebook.techniques and decision not in EXITS:
        raise Refusal(f"“{decision[:64]}” is not one of this project’s techniques.")
    walk = Walk.of(codebook, given, suggestion.under(codebook) if suggestion else None)
    if decision in EXITS:
        row = change.row(span, decision, answers=walk.answers_to(walk.reached, direct=False), **marks)
        outdated = rows
    else:
        answers = walk.answers_to(decision, direct=direct)
        replaced = _with_technique(change, rows, replaces) if replaces else []
        if replaced:
            # Above the answer that was changed, the earlier ones stand as they were given.
            earlier = {answer["answer"]: answer for answer in replaced[0].answers}
            answers = [a if a["answer"] in walk.given else earlier.get(a["answer"], a) for a in answers]
        row = change.row(span, Annotation.Kind.LABEL, technique=decision, answers=answers, **marks)
        outdated = [old for old in rows if old in replaced or old.technique in ("", change.codebook.merged(decision))]
    if [old.technique or old.kind for old in outdated] == [change.codebook.merged(decision)]:
        return
    change.require_unchanged(rows)
    # Proposals are no blinding trials: people pick those that they agree with, which would look like the model's pull.
    if not (early or marks["proposed"]) and all(old.kind == Annotation.Kind.OPEN for old in rows):
        change.adviser.record_trial(span, decision)
    row.author, row.suggestion = change.user, suggestion
    change.begin(Edit.Kind.LABEL)
    change.remove(outdated)
    change.add([row])


@idempotent
def delete_span(change: Change, *, span: Span, quote: str, technique: str = "") -> None:
    """Delete a span, or one of its techniques."""
    change.require_open()
    change.require_quote(span, quote)
    rows = change.log.on(span)
    if deleted := _with_technique(change, rows, technique) if technique else rows:
        change.require_unchanged(rows)
        change.begin(Edit.Kind.DELETE)
        change.remove(deleted)


def _rewrite(change: Change, kind: Edit.Kind, span: Span, **fields: object) -> None:
    """Replace a span's rows by copies that differ in `fields`."""
    rows = change.log.on(span)
    if rows and all(getattr(rows[0], name) == value for name, value in fields.items()):
        return
    change.require_unchanged(rows)
    if not rows:
        raise Refusal("There is no such span.")
    rewritten = list(map(copy, rows))
    for row in rewritten:
        for name, value in (fields | {"uid": uuid4()}).items():
            setattr(row, name, value)
    change.begin(kind)
    change.remove(rows)
    change.add(rewritten)


@idempotent
def move_span(change: Change, *, span: Span, quote: str, to: Span, to_quote: str, proposed: bool = False) -> None:
    """Give a span new edges, keeping its labels and its note. Moving a proposal marks a span at the new edges."""
    change.require_open()
    change.require_quote(span, quote)
    change.require_markable(to, to_quote)
    if to != span and change.log.on(to):
        raise Refusal("Another span has exactly those edges.")
    if proposed and not change.log.on(span):
        change.begin(Edit.Kind.MARK)
        change.add([change.row(to, Annotation.Kind.OPEN, author=change.user, proposed=True)])
    else:
        _rewrite(change, Edit.Kind.MOVE, span, **to._asdict())
    _ask_model(change)


@idempotent
def note_span(
    change: Change, *, span: Span, quote: str, comment: str | None = None, unsure: bool | None = None
) -> None:
    """Set a span's comment or its unsure flag. An argument that is None leaves its field as it is."""
    change.require_open()
    change.require_quote(span, quote)
    fields = {"comment": comment and _storable_comment(comment), "unsure": unsure}
    _rewrite(change, Edit.Kind.NOTE, span, **{name: value for name, value in fields.items() if value is not None})


def decided_at(place: Span, rows: Iterable[Annotation]) -> list[Annotation]:
    """The labels and exits among `rows` that are on the same passage as `place`, even with other edges."""
    return [row for row in rows if row.kind != Annotation.Kind.OPEN and same_passage(place, row.span)]


@idempotent
def label_repeats(change: Change, *, span: Span, quote: str, places: Iterable[Span]) -> None:
    """Copy a span's techniques to `places` where its words recur, as one edit. Places already decided are skipped."""
    change.require_open()
    change.require_quote(span, quote)
    change.require_unchanged(original := change.log.on(span))
    techniques = [row.technique for row in original if row.technique]
    if not techniques:
        raise Refusal("Label the span first.")
    old, new, live = [], [], change.log.live
    article = change.assignment.article
    for place in set(places) & set(repeats(article.text, span, article.written_in)):
        if not decided_at(place, live):
            rows = [row for row in live if row.span == place]
            old += rows
            for technique in techniques:
                fields = {"technique": technique, "answers": implied_answers(change.seen_codebook, technique)}
                new.append(change.row(place, Annotation.Kind.LABEL, author=change.user, **fields, **_marks_of(rows)))
    if new:
        change.begin(Edit.Kind.LABEL)
        change.remove(old)
        change.add(new)


@idempotent
def undo(change: Change, *, step: UUID | None = None) -> Span | None:
    """Take back the last edit. With `step`, only if that is the request that made it."""
    past = change.log.history
    revision = _next_step(change, past.done, past.requests, step)
    return _restore(change, Edit.Kind.UNDO, revision, revision - 1) if revision else None


@idempotent
def redo(change: Change, *, step: UUID | None = None) -> Span | None:
    """Make the last undone edit again. With `step`, only if that is the request that made it."""
    past = change.log.history
    revision = _next_step(change, past.undone, past.requests, step)
    return _restore(change, Edit.Kind.REDO, revision, revision) if revision else None


def _next_step(change: Change, stack: Sequence[int], requests: Mapping[int, UUID], step: UUID | None) -> int | None:
    """The revision to undo or redo. None if there is none, or if the request `step` never became an edit."""
    revision = stack[-1] if stack else None
    if step is not None and step not in requests.values():
        return None
    if revision and change.user and change.assignment.is_gold:  # the one work that several people edit
        maker = change.assignment.edits.get(revision=revision).user
        if maker not in (None, change.user):
            raise Refusal(f"That step is {maker}’s, and you can undo or redo only your own. Change the span instead.")
    if step is None:
        change.require_seen()
    elif revision is None or requests[revision] != step:
        raise Conflict("The article was changed in another tab meanwhile.")
    return revision


def _restore(change: Change, kind: Edit.Kind, step: int, revision: int) -> Span | None:
    """Bring the spans that the edit `step` touched back to what they were at a revision. Returns one that changed."""
    change.require_open()
    touched = {row.span for row in change.log.rows if step in (row.added_in, row.removed_in)}
    rows = [row for row in change.log.rows if row.span in touched]
    earlier = as_merged((row for row in rows if row.existed_at(revision)), change.codebook)
    live = [row for row in rows if row.existed_at(change.assignment.revision)]
    then, now = ({(row.uid, row.technique, row.merged_from): row for row in side} for side in (earlier, live))
    missing, extra = [then[key] for key in then.keys() - now.keys()], [now[key] for key in now.keys() - then.keys()]
    change.begin(kind)
    change.remove(extra)
    change.add(missing)
    return min((row.span for row in missing or extra), default=None)


class Undecided(Refusal):
    def __init__(self, spans: list[Span]) -> None:
        count = "One span has" if len(spans) == 1 else f"{len(spans)} spans have"
        super().__init__(f"{count} no technique yet. Label or delete before you submit.")
        self.span = spans[0]


def require_decided(change: Change) -> None:
    if undecided := [row.span for row in change.live.filter(kind=Annotation.Kind.OPEN)]:
        raise Undecided(undecided)


@idempotent
def submit(change: Change) -> None:
    require_decided(change)
    if not change.assignment.is_submitted:
        change.assignment.status = Assignment.Status.SUBMITTED
        change.begin(Edit.Kind.SUBMIT)


@idempotent
def reopen(change: Change) -> None:
    work = change.assignment
    if work.is_submitted:
        if change.user and not work.is_gold:  # the gold may have been finished since the request was let in
            work.article.refresh_from_db(fields=["status"])
            if not access.may_edit(change.user, work):
                raise Refusal("This submission has become final, and cannot be reopened.")
        work.status = Assignment.Status.OPEN
        change.begin(Edit.Kind.REOPEN)
