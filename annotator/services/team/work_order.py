"""The order in which the queue hands articles out, and what a person would get next."""

from collections.abc import Iterator

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.expressions import OrderBy

from annotator.models import Article, Assignment, Project, User
from annotator.models.articles import IN_QUEUE, UNFINISHED
from annotator.services.labelling.article_status import Place

ORDERS: dict[str, tuple[str | OrderBy, ...]] = {
    Project.Order.ARRIVAL: ("pk",),
    Project.Order.RANDOM: ("hash",),
    Project.Order.LEARNING: (F("worth").desc(nulls_last=True), "pk"),
}


def in_order(project: Project, articles: QuerySet[Article]) -> QuerySet[Article]:
    return articles.order_by(*ORDERS[project.order])


def disputed_passages(project: Project) -> QuerySet[Article]:
    return Article.objects.filter(passage__sample__project=project, status=Article.Status.DISPUTED)


def _pools(project: Project, user: User) -> Iterator[QuerySet[Article]]:
    """Where someone's next article comes from, in order.

    That is a check sample's passages, their own unfinished articles, those begun by others, new ones, those put off.
    """
    member, finished = project.member(user), Q(status=Assignment.Status.SUBMITTED) | Q(place=Place.SKIPPED)
    if (
        member
        and member.labels
        and (samples := list(project.check_samples.filter(is_open=True).values_list("pk", flat=True)))
    ):
        mine = user.assignments.filter(article=OuterRef("pk"))
        drawn = Article.objects.filter(passage__sample__in=samples, status__in=UNFINISHED).order_by("pk")  # as drawn
        yield drawn.filter(Exists(mine.holding()))
        yield drawn.filter(
            ~Exists(mine.filter(finished)), vacant=True
        )  # none can be put off, or the hard ones would be

    own = user.assignments.filter(article__project=project, article__archived=False, article__status__in=UNFINISHED)
    resumable = own.holding() | own.lapsed().filter(revision__gt=0, article__vacant=True)
    yield in_order(project, Article.objects.filter(pk__in=resumable.filter(put_off_at=None).values("article")))

    if member and member.labels:
        done = finished | Q(put_off_at__isnull=False)
        waiting = project.articles.filter(IN_QUEUE, ~Exists(user.assignments.filter(done, article=OuterRef("pk"))))
        for status in reversed(UNFINISHED):
            yield in_order(project, waiting.filter(status=status))
        resumable |= own.lapsed().filter(article__vacant=True)

    put_off = resumable.filter(put_off_at__isnull=False)
    yield Article.objects.filter(assignments__in=put_off).order_by("assignments__put_off_at")


def upcoming(*, project: Project, user: User, after: int = 0) -> Article | None:
    """What this person would get after the article that they have open. Nothing is handed out."""
    firsts = (pool.exclude(pk=after).values_list("pk", flat=True).first() for pool in _pools(project, user))
    pk = next(filter(None, firsts), None)
    return project.articles.defer("text").filter(pk=pk).first() if pk else None
