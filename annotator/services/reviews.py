"""Adjudication: from people's submissions to the gold, one ruling at a time."""

from collections.abc import Sequence
from functools import cached_property
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotator.models import Annotation, Article, Assignment, Edit, Project, User
from annotator.models.articles import UNFINISHED
from annotator.models.reviews import Ruling
from annotator.services import articles, editing, locks, provenance, queue
from annotator.services.comparison import Comparison, Point
from annotator.services.editing import Change, once
from annotator.walk import Walk
from ml import disputes
from ml.documents import Label
from ml.errors import Refusal
from ml.taxonomy import TAXONOMY


class Review(Comparison):
    """An article's submissions, and how far their gold has come."""

    def __init__(self, article: Article) -> None:
        self.article = article
        self.gold = article.assignments.filter(is_gold=True).first()
        versions = article.assignments.submissions().select_related("user").order_by("pk")
        if finished := self.gold and self.gold.edits.filter(kind=Edit.Kind.SUBMIT).order_by("revision").first():
            # A submission that came too late does not open the review again.
            in_time = Edit.objects.filter(kind__in=[Edit.Kind.SUBMIT, Edit.Kind.IMPORT], pk__lt=finished.pk)
            versions = versions.filter(Exists(in_time.filter(assignment=OuterRef("pk"))))
        super().__init__(list(versions))

    @property
    def is_draft(self) -> bool:
        """Whether a gold is begun that has never been finished or imported."""
        lasting = [Edit.Kind.SUBMIT, Edit.Kind.IMPORT]
        return bool(self.gold and self.gold.revision and not self.gold.edits.filter(kind__in=lasting).exists())

    @cached_property
    def history(self) -> editing.History:
        return editing.history(self.gold) if self.gold else editing.History([], [])

    @cached_property
    def rulings(self) -> dict[str, Ruling]:
        """Those that stand, by their point's key. Some may be for labels that have changed since."""
        done = set(self.history.done)
        latest = {one.group: one for one in Ruling.objects.filter(gold=self.gold) if one.revision in done}
        return {key: ruling for key, ruling in latest.items() if ruling.choice}

    @cached_property
    def unsettled(self) -> list[Point]:
        return [point for point in self.points if point.key not in self.rulings]

    @cached_property
    def awaited(self) -> QuerySet[Assignment]:
        """The work of people who are still at it, or have been named for it."""
        holding = self.article.assignments.holding().select_related("user")
        return holding.filter(Q(revision__gt=0) | Q(place=Assignment.Place.GIVEN))

    def require_ready(self) -> None:
        if self.awaited:
            raise Refusal(f"{self.awaited[0].user} has yet to submit this article.")
        if not self.versions:
            raise Refusal("Nobody has submitted this article.")


def change_of_gold(article: Article, user: User, request_id: UUID | None = None) -> Change:
    """A gold without an edit counts for nothing, so making one here has no effect yet."""
    with locks.article(article):
        gold = article.assignments.get_or_create(is_gold=True)[0]
    return Change(gold, user, request_id)


def _begin(change: Change) -> Review:
    change.require_open()
    review = Review(change.assignment.article)
    review.require_ready()
    return review


def _add(change: Change, label: Label) -> Annotation | None:
    """The gold's row for a label or an exit. As in the editor, no span has both: the label wins."""
    present = change.on(label.span)
    if label.technique in TAXONOMY.exits:
        if present.exists():
            return present.filter(kind=label.technique).first()
        row = change.row(label.span, label.technique, author=change.user)
    elif same := present.filter(technique=label.technique).first():
        return same
    else:
        change.remove(present.filter(technique=""))
        # The people's answers stay with their own labels, where agreement counts them once.
        answers = Walk().answers_to(label.technique, direct=True)
        row = change.row(
            label.span, Annotation.Kind.LABEL, technique=label.technique, answers=answers, author=change.user
        )
    change.add([row])
    return row


def _record(change: Change, review: Review, choices: Sequence[tuple[Point, str]]) -> None:
    """One edit. It also withdraws what was ruled before on these points, or on labels that are gone."""
    kept = {point.key for point in review.points} - {point.key for point, _ in choices}
    outdated = [ruling for key, ruling in review.rulings.items() if key not in kept]
    in_use = {uid for key, ruling in review.rulings.items() if key in kept for uid in ruling.made}
    withdrawn = {uid for ruling in outdated for uid in ruling.made} - in_use
    change.begin(Edit.Kind.SETTLE)
    if withdrawn:
        pk = change.assignment.pk
        heirs = provenance.with_heirs(withdrawn, provenance.rewritten_rows([pk])[pk])
        change.remove(change.live.filter(uid__in=heirs - in_use))

    rulings, revision = change.assignment.rulings, change.assignment.revision
    for ruling in outdated:
        rulings.create(revision=revision, group=ruling.group, kind=ruling.kind)
    for point, choice in choices:
        made = [str(row.uid) for label in point.choices[choice] if (row := _add(change, label))]
        ruling = rulings.create(revision=revision, group=point.key, kind=point.kind, choice=choice, made=made)
        ruling.sources.add(*filter(None, point.rows))


@once
def rule(change: Change, *, key: str, choice: str) -> None:
    review = _begin(change)
    point = next((point for point in review.points if point.key == key), None)
    if point is None:
        raise Refusal("Somebody has changed their labels here since the page was loaded. Look again.")
    if choice not in point.choices:
        raise Refusal("That is not one of the choices here.")
    _record(change, review, [(point, choice)])


@once
def take_agreed(change: Change) -> None:
    review = _begin(change)
    if agreed := [point for point in review.unsettled if point.kind == disputes.Kind.AGREED]:
        _record(change, review, [(point, point.choice_of(point.labels[0])) for point in agreed])


@once
def begin_gold(change: Change) -> None:
    """So that the editor can open it before any ruling."""
    review = _begin(change)
    if not change.assignment.revision:
        _record(change, review, [])


@once
def finish(change: Change) -> None:
    """Submit the gold. People's exits go with it where nobody saw a technique, because the model learns from them."""
    if change.assignment.is_submitted:
        return
    review = _begin(change)
    if count := len(review.unsettled):
        spans = "One span is" if count == 1 else f"{count} spans are"
        raise Refusal(f"{spans} not settled in the review yet.")
    ruled = change.assignment.annotations.filter(Q(removed_in=None) | Q(kind__in=TAXONOMY.exits))  # or deleted since
    taken = [*(label for point in review.points for label in point.labels), *(row.label for row in ruled)]
    exits = [row.label._replace(technique=row.kind) for row in review.exits]
    exits = [one for one in exits if not any(disputes.closeness(one, label) for label in taken)]
    if exits or len(review.rulings) > len(review.points):
        _record(Change(change.assignment, change.user), review, [])
        for one in sorted(exits, key=lambda one: one.technique == Annotation.Kind.NONE):  # doubt outweighs "none"
            _add(change, one)
    editing.submit(change)


@once
def submit(change: Change) -> None:
    """Submit any work from outside the review page. A gold that a review has begun must not pass with disputes open."""
    work = change.assignment
    is_in_review = work.is_gold and work.edits.filter(kind=Edit.Kind.SETTLE).exists()
    if is_in_review and Review(work.article).versions:
        finish(change)
    else:
        editing.submit(change)


@once
def discard(change: Change) -> None:
    """Drop a gold that was never finished. The article stands as it did before the review began."""
    article = change.assignment.article
    if not Review(article).is_draft:
        raise Refusal("Only a gold that has never been finished can be discarded.")
    articles.purge_assignment(change.assignment)
    articles.refresh_status(article)
    if article.status in UNFINISHED:
        articles.bar_reviewers(article.project, [article.pk])


def go_on(change: Change) -> None:
    """Stop waiting for people who have not submitted. Their unfinished work is kept, and is no part of the review."""
    article = change.assignment.article
    queue.release(project=article.project, work=article.assignments.all())


def send_back(*, article: Article, reviewer: User, work: Sequence[Assignment], comment: str) -> None:
    """Reopen submissions for their authors. Rulings on the labels that they leave as they are will stand."""
    with locks.article(article):
        for one in work:
            _send_back(Change(one, reviewer), reviewer, comment)


@once
def _send_back(change: Change, reviewer: User, comment: str) -> None:
    work = change.assignment
    if not work.article.project.people().filter(assignments=work).exists():
        raise Refusal(f"{work.user} is not in the project, so nothing can be sent back to them.")
    if work.article.assignments.filter(is_gold=True, status=Assignment.Status.SUBMITTED).exists():
        raise Refusal("This article has its gold. Reopen that first.")
    if work.is_submitted:
        work.status, work.place, work.placed_at = Assignment.Status.OPEN, Assignment.Place.HELD, timezone.now()
        work.put_off_at = None
        work.save(update_fields=["place", "placed_at", "put_off_at"])
        change.begin(Edit.Kind.SEND_BACK)
        work.send_backs.create(user=reviewer, comment=comment)


def next_to_review(*, project: Project, user: User, among: QuerySet[Article], after: int = 0) -> Article | None:
    """The next by arrival. One that another reviewer is working on comes last."""
    waiting = among.filter(project=project, archived=False, status=Article.Status.DISPUTED).defer("text").order_by("pk")
    recent = Edit.objects.filter(created_at__gt=timezone.now() - queue.READING_TIME).exclude(user=user)
    free = waiting.filter(~Exists(recent.filter(assignment__article=OuterRef("pk"), assignment__is_gold=True)))
    firsts = (pool.filter(side).first() for pool in (free, waiting) for side in (Q(pk__gt=after), Q(pk__lt=after)))
    return next(filter(None, firsts), None)
