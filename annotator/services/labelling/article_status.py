"""An article's status: whether it is new, awaits someone, is disputed or settled, and who has a place on it.

It follows from the article's assignments, and is stored on the article whenever one of them changes.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

from django.db import transaction
from django.db.models import F, OuterRef, Subquery, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotator.db import locks
from annotator.models import Article, Assignment, Project, Role, User
from annotator.models.articles import UNFINISHED

Place, Status = Assignment.Place, Article.Status
BATCH = 500
DERIVED = ("status", "settled_id", "vacant", "first_settled_at")


def _derive(article: Article, work: Sequence[Assignment], project: Project) -> None:
    """Set an article's status from its assignments. Its gold settles it, or its only submission if no other is due."""
    gold = next((one for one in work if one.is_gold and one.revision), None)
    submitted = [one for one in work if one.is_submitted and not one.is_gold]
    holding = [one for one in work if one.holds_place]
    wanted, is_passed_over = article.people_wanted(project), article.is_copy and project.skips_copies
    is_passed_over = is_passed_over and not any(one.revision or one.is_submitted for one in work)
    article.vacant = not gold and not is_passed_over and len(submitted) + len(holding) < wanted
    is_awaited = any(one.revision or one.place == Place.GIVEN for one in holding)
    article.settled = None
    if gold and gold.is_submitted:
        article.status, article.settled = Status.GOLD, gold
    elif gold and not is_awaited and any(one.revision for one in work if not one.is_gold):
        article.status = Status.DISPUTED  # also where what was sent back never came again
    elif not submitted:
        begun = any(one.revision and not one.is_set_aside for one in work)
        article.status = Status.STARTED if begun else Status.NEW
    elif (not gold and len(submitted) < wanted) or is_awaited:
        article.status = Status.AWAITING
    elif gold or len(submitted) > 1:
        article.status = Status.DISPUTED
    else:
        article.status, article.settled = Status.SUBMITTED, submitted[0]


@transaction.atomic(savepoint=False)
def refresh_statuses(articles: Sequence[Article]) -> None:
    """Recompute the statuses of articles of one project. They are locked, since two people may submit at once."""
    if not articles:
        return
    given = {article.pk: article for article in articles}
    locked = list(Article.objects.select_for_update().filter(pk__in=given).defer("text").order_by("pk"))
    project = Project.objects.get(pk=articles[0].project_id)
    work = defaultdict(list)
    for assignment in Assignment.objects.filter(article__in=given, is_practice=False):
        work[assignment.article_id].append(assignment)
    changed, now = defaultdict(list), timezone.now()
    back_in_work, unbarred = [], []
    for article in locked:
        before, was_finished = [getattr(article, name) for name in DERIVED], article.status not in UNFINISHED
        _derive(article, work[article.pk], project)
        if not any(one.revision and not one.is_gold for one in work[article.pk]):
            unbarred += [one.pk for one in work[article.pk] if one.is_barred]  # the labels were taken back
        elif was_finished and article.status in UNFINISHED:
            back_in_work.append(article.pk)
        if article.settled_id and not article.first_settled_at:
            article.first_settled_at = now
        if before != [getattr(article, name) for name in DERIVED]:
            changed[article.status, article.vacant].append(article)
        for name in DERIVED:
            setattr(given[article.pk], name, getattr(article, name))
    # One update for each outcome: bulk_update, with a CASE for each row and field, took half of an import's time.
    for (status, vacant), alike in changed.items():
        settling = Assignment.objects.filter(article=OuterRef("pk"), pk__in=[one.settled_id or 0 for one in alike])
        first = Coalesce("first_settled_at", Value(now)) if alike[0].settled_id else F("first_settled_at")
        Article.objects.filter(pk__in=[one.pk for one in alike]).update(
            status=status, vacant=vacant, settled=Subquery(settling.values("pk")[:1]), first_settled_at=first
        )
    if unbarred:
        Assignment.objects.filter(pk__in=unbarred).update(is_barred=False, place=Place.NONE)
    if back_in_work:
        bar_reviewers(project, back_in_work)


def bar(user: int, articles: Iterable[int]) -> int:
    """Keep a user from ever labelling these articles, except those already begun. Returns how many are newly barred."""
    pks = set(articles)
    own = list(Assignment.objects.filter(user=user, article__in=pks))
    pks -= {one.article_id for one in own if one.is_barred or (one.revision and not one.is_set_aside)}
    Assignment.objects.bulk_create(
        [Assignment(article_id=pk, user_id=user, place=Place.SKIPPED, is_barred=True) for pk in pks],
        update_conflicts=True,
        unique_fields=["article", "user"],
        update_fields=["place", "is_barred"],
    )
    if freed := [one.article for one in own if one.article_id in pks and one.holds_place]:
        refresh_statuses(freed)
    return len(pks)


def bar_reviewers(project: Project, articles: Sequence[int]) -> None:
    """Bar reviewers and admins from articles that need another person again, since they could see the labels there."""
    for member in project.memberships.active().filter(labels=True).exclude(role=Role.ANNOTATOR):
        bar(member.user_id, articles)


def refresh_status(article: Article) -> None:
    refresh_statuses([article])


def refresh_all(project: Project, pks: Iterable[int]) -> None:
    remaining = iter(sorted(set(pks)))
    while batch := list(islice(remaining, BATCH)):
        refresh_statuses([Article(pk=pk, project=project) for pk in batch])


def own_assignment(*, article: Article, user: User) -> Assignment:
    """Give a user a place on an article, however many people have one. `queue.take` respects the project's limit."""
    with locks.article(article):
        work, is_new = Assignment.objects.get_or_create(article=article, user=user)
        if not work.is_submitted and (is_new or not work.holds_place):
            work.place, work.placed_at, work.skip_reason, work.skip_comment = Place.HELD, timezone.now(), "", ""
            work.save(update_fields=["place", "placed_at", "skip_reason", "skip_comment"])
            refresh_status(article)
    return work
