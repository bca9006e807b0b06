"""Adjudication: from people's submissions to the gold, one ruling at a time."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Concatenate, ParamSpec
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotator.db import locks, search_index
from annotator.models import Annotation, Article, Assignment, Edit, Project, User
from annotator.models.articles import UNFINISHED
from annotator.services.corpus import articles
from annotator.services.labelling import article_status, editing
from annotator.services.labelling.changes import Change, Conflict, View, idempotent
from annotator.services.team import queue, rulings, work_order
from annotator.services.team.comparison import Point
from annotator.services.team.review_state import AT_WORK, Review
from ml.codebooks.codebook import EXITS
from ml.errors import Refusal
from ml.measures import scoring
from ml.text.documents import Label

P = ParamSpec("P")


def change_of_gold(article: Article, user: User, request_id: UUID | None = None, view: View | None = None) -> Change:
    """A Change on the article's gold. A missing gold is created, which has no effect until it has an edit."""
    with locks.article(article):
        gold = article.assignments.get_or_create(is_gold=True)[0]
    return Change(gold, user, request_id, view)


@idempotent
def _on_current(change: Change, review: Review, action: Callable[[Review], None]) -> None:
    """Run `action` under the lock, with a review that was read before it. That is reread only if it is outdated."""
    action(Review(review.article) if review.is_outdated() else review)


def _with_review(action: Callable[Concatenate[Change, Review, P], None]) -> Callable[Concatenate[Change, P], None]:
    """As `idempotent`, and the action is also given the article's review."""

    @wraps(action)
    def run(change: Change, /, *args: P.args, **kwargs: P.kwargs) -> None:
        _on_current(change, Review(change.assignment.article), lambda review: action(change, review, *args, **kwargs))

    return run


def _begin(change: Change, review: Review) -> None:
    if change.assignment.is_submitted:
        raise Conflict("These labels are final. Reopen the review to change them.")
    review.require_ready()


def _unseen(change: Change, review: Review) -> dict[int, Edit]:
    """The edits to the gold, by revision, that other tabs or people made since the sender's page was drawn."""
    if not (view := change.view):
        return {}
    later = (edit for edit in review.edits if edit.revision > view.revision and edit.kind != Edit.Kind.MERGE)
    return {edit.revision: edit for edit in later if (edit.user, edit.tab) != (change.user, view.tab)}


def _conflict(change: Change, edit: Edit, what: str) -> Conflict:
    who = "Another tab of yours" if edit.user == change.user else edit.user or "An import"
    return Conflict(f"{who} has changed {what} meanwhile, so nothing was done. Look at it, and choose again.")


def _require_all_seen(change: Change, review: Review) -> None:
    if unseen := _unseen(change, review):
        raise _conflict(change, unseen[max(unseen)], "this review")


def _unseen_at(change: Change, review: Review, point: Point) -> Edit | None:
    """The last unseen edit that a ruling on this point could overwrite: another ruling, or a change in the editor."""
    if not (unseen := _unseen(change, review)):
        return None
    near = change.assignment.annotations.filter(start__lt=point.span.end, end__gt=point.span.start)
    touched = {revision for pair in near.values_list("added_in", "removed_in") for revision in pair}
    found = [revision for revision, edit in unseen.items() if revision in touched and edit.kind != Edit.Kind.SETTLE]
    if ruling := review.rulings.get(point.key):
        found += [r for r, edit in unseen.items() if r == ruling.revision or edit.kind == Edit.Kind.REDO]
    return unseen[max(found)] if found else None


@_with_review
def rule(change: Change, review: Review, *, key: str, choice: str) -> None:
    _begin(change, review)
    point = next((point for point in review.points if point.key == key), None)
    if point is None:
        raise Refusal("Somebody has changed their labels here since the page was loaded. Look again.")
    if choice not in point.choices:
        raise Refusal("That is not one of the choices here.")
    standing = review.rulings.get(key)
    if not (edit := _unseen_at(change, review, point)):
        rulings.record(change, review, [(point, choice)])
    elif not (standing and standing.revision == edit.revision and standing.choice == choice):  # or both chose alike
        raise _conflict(change, edit, "this span")


def take_agreed(change: Change) -> None:
    before = Review(article := change.assignment.article)
    read = search_index.read_ahead(search_index.span_words(article.text, *point.span, "") for point in before.agreed)

    def take(review: Review) -> None:
        _begin(change, review)
        if choices := [(point, point.choice_of(point.labels[0])) for point in review.agreed]:
            rulings.record(change, review, choices, read=read)

    _on_current(change, before, take)


@_with_review
def begin_gold(change: Change, review: Review) -> None:
    """Give the gold its first edit, so that the editor can open it before any ruling."""
    _begin(change, review)
    if not change.assignment.revision:
        rulings.record(change, review, [])


@_with_review
def finish(change: Change, review: Review) -> None:
    """Submit the gold from the review page."""
    _require_all_seen(change, review)
    _finish(change, review)


def _finish(change: Change, review: Review) -> None:
    if change.assignment.is_submitted:
        return
    review.require_ready()
    if count := len(review.unsettled):
        spans = "One span is" if count == 1 else f"{count} spans are"
        raise Refusal(f"{spans} not decided in the review yet.")
    editing.require_decided(change)
    exits = _uncontested_exits(change.assignment, review)
    if exits or len(review.rulings) > len(review.points):
        rulings.record(Change(change.assignment, change.user, view=change.view), review, [], exits=exits)
    editing.submit(change)


def _uncontested_exits(gold: Assignment, review: Review) -> list[Label]:
    """People's exits where nobody saw a technique. They go into the gold, because the model learns from them."""
    ruled = gold.annotations.filter(Q(removed_in=None) | Q(kind__in=EXITS))  # or deleted since
    taken = scoring.merge([*(point.span for point in review.points), *(row.span for row in ruled)])
    exits = [Label(*row.span, row.kind) for row in review.exits if not scoring.shared_characters(row.span, taken)]
    return sorted(exits, key=lambda one: one.technique == Annotation.Kind.NONE)  # doubt outweighs "none"


def submit(change: Change) -> None:
    """Submit any work from the editor or by the API."""
    if change.assignment.is_gold:
        _submit_gold(change)
    else:
        _submit_own(change)


@idempotent
def _submit_own(change: Change) -> None:
    change.require_seen()
    editing.submit(change)


@_with_review
def _submit_gold(change: Change, review: Review) -> None:
    """Submit the gold with all the checks of finishing a review, unless a finished one was only corrected by hand."""
    change.require_seen()
    is_reviewed = not review.was_whole or any(edit.kind == Edit.Kind.SETTLE for edit in review.edits)
    if is_reviewed and (review.versions or review.awaited):
        _finish(change, review)
    else:
        editing.submit(change)


@_with_review
def discard(change: Change, review: Review) -> None:
    """Drop a gold that was never finished. The article stands as it did before the review began."""
    article = change.assignment.article
    if not review.is_draft:
        raise Refusal("Only a review that has never been finished can be discarded.")
    _require_all_seen(change, review)
    articles.purge_assignment(change.assignment)
    article_status.refresh_status(article)
    if article.status in UNFINISHED:
        article_status.bar_reviewers(article.project, [article.pk])


def go_on(change: Change) -> None:
    """Stop waiting for people who have not submitted. Their unfinished work is kept, and is no part of the review."""
    article = change.assignment.article
    queue.release(project=article.project, work=article.assignments.all())


def send_back(*, article: Article, reviewer: User, work: Sequence[Assignment], comment: str) -> None:
    """Reopen submissions for their authors. Rulings on the labels that they leave as they are will stand."""
    with locks.article(article):
        for one in work:
            _send_back(Change(one, reviewer), reviewer, comment)


@idempotent
def _send_back(change: Change, reviewer: User, comment: str) -> None:
    work = change.assignment
    if not work.article.project.people().filter(assignments=work).exists():
        raise Refusal(f"{work.user} is not in the project, so nothing can be sent back to them.")
    if work.article.assignments.filter(is_gold=True, status=Assignment.Status.SUBMITTED).exists():
        raise Refusal("This article has its final labels. Reopen its review first.")
    if work.is_submitted:
        work.status, work.place, work.placed_at = Assignment.Status.OPEN, Assignment.Place.HELD, timezone.now()
        work.put_off_at = None
        work.save(update_fields=["place", "placed_at", "put_off_at"])
        change.begin(Edit.Kind.SEND_BACK)
        work.send_backs.create(user=reviewer, comment=comment)


def next_to_review(*, project: Project, user: User, among: QuerySet[Article], after: int = 0) -> Article | None:
    """The next by arrival. One that another reviewer is working on comes last."""
    queue.reclaim(project)
    waiting = among.filter(project=project, archived=False, status=Article.Status.DISPUTED)
    passages = among.filter(pk__in=work_order.disputed_passages(project).values("pk")).exclude(pk=after)
    waiting = (passages if passages.exists() else waiting).defer("text").order_by("pk")
    recent = Edit.objects.filter(created_at__gt=timezone.now() - AT_WORK).exclude(user=user)
    free = waiting.filter(~Exists(recent.filter(assignment__article=OuterRef("pk"), assignment__is_gold=True)))
    firsts = (pool.filter(side).first() for pool in (free, waiting) for side in (Q(pk__gt=after), Q(pk__lt=after)))
    return next(filter(None, firsts), None)


def relabel(*, article: Article, user: User, label: Label, technique: str) -> None:
    """Give one label of a settled article another technique, in its gold. A lone submission is made the gold first."""
    with locks.article(article):
        settled = article.settled
        if not (settled and settled.annotations.live().filter(**label._asdict()).exists()):
            raise Refusal("That label has been changed, or its article is in review, so nothing was done.")
        if settled.is_gold:
            editing.reopen(change_of_gold(article, user))
        else:
            take_agreed(change_of_gold(article, user))
        editing.label_span(
            change_of_gold(article, user),
            span=label.span,
            quote=article.text[label.start : label.end],
            decision=technique,
            replaces=label.technique,
            direct=True,
        )
        (editing.submit if settled.is_gold else finish)(change_of_gold(article, user))
