"""The queue: handing articles out, and getting them back.

An article has a "place" for each person that it needs. An assignment holds one until it is submitted, skipped or
abandoned.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import cycle
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotator.db import locks
from annotator.models import Article, Assignment, Edit, Membership, Project, Role, User
from annotator.models.articles import UNFINISHED, ArticleQuerySet
from annotator.models.assignments import HOLDING, LAPSED
from annotator.services.labelling import article_status
from annotator.services.team import practice, work_order
from ml.errors import Refusal

Place = Assignment.Place

READING_TIME = timedelta(minutes=30)  # for which an article is kept for someone who has marked nothing in it


class NoPlace(Refusal):
    """This person cannot label this article now."""


def obstacle(article: Article, user: User, own: Assignment | None) -> str:
    """Why someone who has no place on an article cannot take one."""
    if article.status == Article.Status.GOLD:
        return "This article has its final labels, and needs no more."
    if not (article.vacant or _is_free_copy(article)):
        if article.assignments.filter(is_gold=True, revision__gt=0).exists():
            return "This article is in review, and needs no more labels."
        return "This article has all the people that it needs."
    member = article.project.member(user)
    if member is None:
        return "You are not in this project."
    was_blind = member.labels and not (own and own.place == Place.SKIPPED)
    others = article.assignments.begun().exclude(user=user)
    could_see = member.is_at_least(Role.REVIEWER) and not was_blind and not _was_begun(own)
    if (own and own.is_barred) or (could_see and others.exists()):
        return "You could see others’ labels on this article, so yours would not be independent."
    return ""


def _is_free_copy(article: Article) -> bool:
    """Whether the queue only passes over it. Whoever opens it can still label it."""
    return article.is_copy and article.status == Article.Status.NEW and not article.assignments.holding().exists()


def why_placeless(article: Article, work: Assignment) -> str:
    """The notice for someone whose unfinished work has lost its place: what has become of the article."""
    others = list(article.assignments.filter(is_practice=False).exclude(pk=work.pk))
    if any(one.is_gold and one.revision for one in others):
        return "This article is in review, which does not wait for you. Your labels count if you submit before it ends."
    if any(one.holds_place or one.is_submitted for one in others):
        return (
            "This article went back to the queue, and someone else has taken it. Your labels are kept. "
            "If you submit them, a reviewer compares the versions."
        )
    return "This article went back to the queue. Your labels are kept, and you can still submit them."


def _was_begun(own: Assignment | None) -> bool:
    return bool(own and own.revision and not own.is_set_aside)


def _stands(own: Assignment, article: Article) -> bool:
    """Whether someone can open this assignment as it is, without taking a new place."""
    is_needed = own.revision > 0 or article.status in UNFINISHED
    return own.is_submitted or own.is_practice or (own.holds_place and is_needed)


def take(*, article: Article, user: User) -> Assignment:
    """Give someone a place on an article, or return the work that they have. Raises NoPlace if they cannot get one."""
    reclaim(article.project)
    return _practise(article, user) or _take(article, user)


def _practise(article: Article, user: User) -> Assignment | None:
    """Start practice, if this is an annotator who opens an exercise that they have not done."""
    if article.for_practice and (member := article.project.member(user)) and member.role == Role.ANNOTATOR:
        with suppress(Refusal):  # they have done it, or labelled it in earnest
            return practice.start(article=article, user=user)
    return None


def _take(article: Article, user: User) -> Assignment:
    with locks.article(article):
        article_status.refresh_status(article)
        work = article.assignments.filter(user=user).first()
        if work and _stands(work, article):
            return work
        if not (reason := obstacle(article, user, work)):
            return article_status.own_assignment(article=article, user=user)
        if work and _was_begun(work):
            return work
    raise NoPlace(reason)  # outside the transaction, which keeps what it has refreshed


def _opens_to_label(member: Membership) -> bool:
    """Whether opening an article takes a place. Where others label, reviewers and admins must ask for one."""
    others = member.project.memberships.active().filter(labels=True).exclude(user=member.user_id)
    return member.labels and (member.role == Role.ANNOTATOR or not others.exists())


def open_article(*, article: Article, user: User) -> Assignment:
    """The assignment to open in the editor: with a place if this person can have one, else a read-only one."""
    reclaim(article.project)
    work = _practise(article, user) or article.assignments.filter(user=user).first()
    if work and (_stands(work, article) or work.place == Place.SKIPPED):
        return work
    member = article.project.member(user)
    if _was_begun(work) or (member and _opens_to_label(member)):
        with suppress(NoPlace):
            return _take(article, user)
    blank = article.assignments.people().filter(user=user, revision=0, place__in=[*HOLDING, Place.LAPSED])
    _move(article.project, blank, Place.OVERTAKEN)
    article.refresh_from_db(fields=["status", "settled", "vacant"])  # places may have been freed since it was loaded
    if work := article.assignments.filter(user=user).first():
        return work
    with locks.article(article):
        return article.assignments.get_or_create(user=user, defaults={"place": Place.NONE})[0]


def next_article(*, project: Project, user: User, after: int = 0) -> Article | None:
    """Hand out the next article, or for a new annotator the next exercise. If `after` is unfinished, it is put off."""
    _put_off(project, user.assignments.filter(article=after, article__project=project))
    if exercise := practice.due(project, user).exclude(pk=after).first():
        with suppress(Refusal, locks.Gone):  # it has just stopped being one
            practice.start(article=exercise, user=user)
            return exercise
    reclaim(project)
    refused: set[int] = set()
    while (article := work_order.upcoming(project=project, user=user, after=after)) and article.pk not in refused:
        try:
            _take(article, user)
        except (NoPlace, locks.Gone):  # somebody else was quicker
            refused.add(article.pk)
        else:
            return article
    return None


def _put_off(project: Project, work: QuerySet[Assignment]) -> None:
    unfinished = work.filter(status=Assignment.Status.OPEN, is_practice=False).exclude(place=Place.NONE)
    if unfinished.update(put_off_at=timezone.now()):
        _move(project, unfinished.filter(place=Place.HELD, revision=0), Place.LAPSED)


def _move(project: Project, work: QuerySet[Assignment], place: Place) -> int:
    if not (pks := set(work.values_list("article", flat=True))):  # the usual case, which need wait for nobody
        return 0
    with locks.articles(project.pk, pks):
        found = dict(work.filter(article__in=pks).values_list("pk", "article"))
        Assignment.objects.filter(pk__in=found).update(place=place, placed_at=timezone.now())
        article_status.refresh_all(project, found.values())
    return len(found)


def reclaim(project: Project) -> None:
    """Return abandoned work to the queue. Work that was resumed gets its place back, unless a review has begun."""
    now, work = timezone.now(), Assignment.objects.filter(article__project=project)
    edits = Edit.objects.filter(assignment=OuterRef("pk"))
    gold = Assignment.objects.filter(article=OuterRef("article"), is_gold=True, revision__gt=0)
    went_on = Exists(edits.filter(created_at__gt=OuterRef("placed_at")))
    _move(project, work.lapsed().filter(went_on, ~Exists(gold)), Place.HELD)

    limit = now - timedelta(hours=project.abandoned_after)
    idle = Q(placed_at__lt=limit) & ~Exists(edits.filter(created_at__gt=limit))
    unread = Q(revision=0, placed_at__lt=now - READING_TIME)
    _move(project, work.holding().filter(idle | unread, place=Place.HELD), Place.LAPSED)


def release(*, project: Project, work: QuerySet[Assignment]) -> int:
    """Return unfinished assignments to the queue, keeping their labels. Returns how many there were."""
    holding = Assignment.objects.holding().filter(pk__in=work, article__project=project)
    return _move(project, holding, Place.LAPSED)


def skip(*, article: Article, user: User, reason: str = "", comment: str = "") -> None:
    """Leave an article to others for good. A reviewer who does so to review it gives no reason."""
    with locks.article(article):
        work = article.assignments.get_or_create(user=user)[0]
        if work.is_submitted:
            raise Refusal("You have submitted this article, so it cannot be skipped.")
        work.place, work.placed_at, work.skip_reason, work.skip_comment = Place.SKIPPED, timezone.now(), reason, comment
        work.save(update_fields=["place", "placed_at", "skip_reason", "skip_comment"])
        article_status.refresh_status(article)


def keep_off_begun(*, project: Project, user: User) -> int:
    """Bar someone who could see all labels from every unfinished article that others have begun."""
    work = Assignment.objects.people().begun().filter(article__project=project, article__status__in=UNFINISHED)
    return article_status.bar(user.pk, work.exclude(user=user).values_list("article", flat=True))


class Batch(NamedTuple):
    articles: int
    by_person: Counter[int]


def give(*, project: Project, among: ArticleQuerySet, count: int, people: Sequence[User], to_each: bool) -> Batch:
    """Give the first waiting articles to named people.

    With `to_each`, all of them get every article. Otherwise they take turns to fill the articles' free places.
    """
    with locks.project(project.pk):
        project.refresh_from_db()
        members = set(project.memberships.active().values_list("user", flat=True))
        if gone := [user for user in people if user.pk not in members]:
            raise Refusal(f"{gone[0]} is not in the project any more.")
        return _give(project, among, count, people, to_each)


def _give(project: Project, among: ArticleQuerySet, count: int, people: Sequence[User], to_each: bool) -> Batch:
    reclaim(project)
    done = Assignment.objects.filter(article=OuterRef("pk")).filter(
        Q(status=Assignment.Status.SUBMITTED) | Q(is_practice=True) | ~Q(place__in=[*LAPSED, Place.NONE])
    )
    new_to_someone = Q(*(~Exists(done.filter(user=user)) for user in people), _connector=Q.OR)
    pool = work_order.in_order(project, among.waiting().filter(new_to_someone, project=project))
    pks = list(pool.values_list("pk", flat=True)[:count])
    article_status.refresh_all(project, pks)
    chosen = work_order.in_order(project, project.articles.waiting().filter(pk__in=pks)).defer("text")
    turns, rows = cycle(people), []
    for article in chosen.prefetch_related("assignments"):
        work = article.assignments.all()
        taken = {one.user_id for one in work if one.holds_place or (one.is_submitted and not one.is_practice)}
        closed = taken | {one.user_id for one in work if one.is_practice or one.place == Place.SKIPPED}
        room = len(people) if to_each else article.people_wanted(project) - len(taken)
        for _ in people:
            if room and (user := next(turns)).pk not in closed:
                rows.append(Assignment(article=article, user=user, place=Place.GIVEN))
                room -= 1
    Assignment.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["article", "user"],
        update_fields=["place", "placed_at", "put_off_at"],
    )
    article_status.refresh_all(project, pks)
    return Batch(len({row.article_id for row in rows}), Counter(row.user_id or 0 for row in rows))
