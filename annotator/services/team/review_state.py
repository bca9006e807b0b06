"""A review as it stands: the versions that it compares, its rulings, and who made them."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property

from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from annotator.models import Annotation, Article, Assignment, Edit, User
from annotator.models.reviews import Ruling
from annotator.services.labelling.work_log import UNDOABLE, History, WorkLog
from annotator.services.team.comparison import Comparison, Point
from ml.errors import Refusal
from ml.measures.disputes import Kind

AT_WORK = timedelta(minutes=30)  # for which a reviewer counts as working on an article after an edit


class Review(Comparison):
    """An article's submissions, and how far their gold has come.

    A submission that is sent back or reopened during the review stays in it as it was, until it is submitted again.
    So the review can go on, with all its rulings, if that never happens.
    """

    def __init__(self, article: Article) -> None:
        self.article = article
        work = self._work()
        self._revisions = {one.pk: one.revision for one in work}
        self.gold = next((one for one in work if one.is_gold), None)
        self.edits = list(self.gold.edits.select_related("user").order_by("revision")) if self.gold else []
        withdrawn = self._withdrawn()
        versions = article.assignments.people().filter(Q(status=Assignment.Status.SUBMITTED) | Q(pk__in=withdrawn))
        if finished := next((edit for edit in self.edits if edit.kind == Edit.Kind.SUBMIT), None):
            # A submission that came too late does not open the review again.
            in_time = Edit.objects.filter(kind__in=[Edit.Kind.SUBMIT, Edit.Kind.IMPORT], pk__lt=finished.pk)
            versions = versions.filter(Exists(in_time.filter(assignment=OuterRef("pk"))))
        compared = list(versions.select_related("user").order_by("pk"))
        super().__init__(article.project.codebook, compared, self._rows({one.pk for one in compared}, withdrawn))

    def _work(self) -> list[Assignment]:
        return list(Assignment.objects.filter(article=self.article))

    def _withdrawn(self) -> dict[int, int]:
        """The work that has been open again since the gold was begun, with the revision at which it was reopened."""
        if not self.edits:
            return {}
        reopened = self.article.assignments.people().filter(status=Assignment.Status.OPEN)
        reopenings = Edit.objects.filter(kind__in=[Edit.Kind.SEND_BACK, Edit.Kind.REOPEN], pk__gt=self.edits[0].pk)
        return dict(reopenings.filter(assignment__in=reopened).values_list("assignment").annotate(Max("revision")))

    @staticmethod
    def _rows(work: set[int], withdrawn: dict[int, int]) -> Iterator[Annotation]:
        yield from Annotation.objects.live().filter(assignment__in=work - withdrawn.keys())
        for row in Annotation.objects.filter(assignment__in=work & withdrawn.keys()):
            if row.existed_at(withdrawn[row.assignment_id]):
                yield row

    def is_outdated(self) -> bool:
        """Whether any work on the article has changed since this was read."""
        return self._revisions != {one.pk: one.revision for one in self._work()}

    @property
    def was_whole(self) -> bool:
        """Whether the gold has ever been finished or imported."""
        return any(edit.kind in (Edit.Kind.SUBMIT, Edit.Kind.IMPORT) for edit in self.edits)

    @property
    def is_draft(self) -> bool:
        return bool(self.edits) and not self.was_whole

    @cached_property
    def history(self) -> History:
        return WorkLog(self.gold).history if self.gold else History([], [])

    @cached_property
    def _ruled(self) -> list[Ruling]:
        """The rulings that have not been undone, oldest first."""
        done = set(self.history.done)
        return [one for one in Ruling.objects.filter(gold=self.gold) if one.revision in done]

    @cached_property
    def rulings(self) -> dict[str, Ruling]:
        """The rulings in force, by their point's key. Some may be for labels that have changed since."""
        latest = {one.group: one for one in self._ruled}
        return {key: ruling for key, ruling in latest.items() if ruling.choice}

    @cached_property
    def _editors(self) -> dict[int, User | None]:
        return {edit.revision: edit.user for edit in self.edits}

    def maker(self, ruling: Ruling) -> User | None:
        return self._editors[ruling.revision]

    def overruled(self, user: User) -> list[Point]:
        """The points on which another reviewer has replaced this user's ruling with a different one."""
        own = {one.group: one.choice for one in self._ruled if one.choice and self.maker(one) == user}
        changed = {key for key, choice in own.items() if key in self.rulings and self.rulings[key].choice != choice}
        return [point for point in self.points if point.key in changed]

    def others_at_work(self, user: User) -> list[User]:
        since = timezone.now() - AT_WORK
        recent = (edit.user for edit in self.edits if edit.created_at > since and edit.kind in UNDOABLE)
        return [other for other in dict.fromkeys(recent) if other and other != user]

    @cached_property
    def unsettled(self) -> list[Point]:
        return [point for point in self.points if point.key not in self.rulings]

    @cached_property
    def agreed(self) -> list[Point]:
        """The points on which everybody agrees, and that have no ruling yet."""
        return [point for point in self.unsettled if point.kind == Kind.AGREED]

    @cached_property
    def awaited(self) -> QuerySet[Assignment]:
        """The assignments that the review waits for: begun or given by name, and not yet submitted."""
        holding = self.article.assignments.holding().select_related("user")
        return holding.filter(Q(revision__gt=0) | Q(place=Assignment.Place.GIVEN))

    def require_ready(self) -> None:
        if self.awaited:
            raise Refusal(f"{self.awaited[0].user} has yet to submit this article.")
        if not self.versions:
            raise Refusal("Nobody has submitted this article.")
