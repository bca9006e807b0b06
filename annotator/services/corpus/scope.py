"""The work that searches, figures and exports count for a reader, and ways to query it that stay quick when large."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar, cast

from django.db.models import Count, Exists, F, Model, OuterRef, QuerySet, Subquery
from django.db.models.lookups import IsNull

from annotator.models import Annotation, Assignment, Project, User
from annotator.models.assignments import AssignmentQuerySet
from annotator.services import access

BATCH = 10_000

Row = TypeVar("Row", bound=Model)


def counted_work(user: User | None, project: Project) -> AssignmentQuerySet:
    """The assignments whose labels this user may see, on articles that are not archived."""
    return cast(AssignmentQuerySet, access.visible_work(user, project)).filter(article__archived=False)


def settled_work(user: User | None, project: Project) -> AssignmentQuerySet:
    """Of `counted_work`, the one assignment that settles each article, so that no passage counts twice."""
    return counted_work(user, project).filter(article__settled=F("pk"))


def within(work: QuerySet[Assignment], rows: QuerySet[Row]) -> QuerySet[Row]:
    """Those rows whose assignment is in `work`."""
    return rows.filter(Exists(work.filter(pk=OuterRef("assignment"))))


def any_of(rows: QuerySet[Assignment]) -> IsNull:
    """A condition that `rows` is not empty. Unlike `Exists`, no planner can turn it into a join."""
    return IsNull(Subquery(rows.values("pk")[:1]), False)


def among(work: QuerySet[Assignment]) -> IsNull:
    """A condition that an assignment is in `work`. As a join, it could make either database read the whole project."""
    return any_of(work.filter(pk=OuterRef("pk")))


def on_articles(work: QuerySet[Assignment], articles: Iterable[int]) -> AssignmentQuerySet:
    return Assignment.objects.filter(among(work), article__in=articles)


def people_in(project: Project, work: QuerySet[Assignment]) -> QuerySet[User]:
    """The users with an assignment in `work`. Each is looked up until one is found: a join would read them all."""
    # The index alone rules out the work in older and newer projects.
    lowest, highest = (project.articles.current().order_by(order).values("pk")[:1] for order in ("pk", "-pk"))
    near = Assignment.objects.filter(user=OuterRef("pk"), article__gte=Subquery(lowest), article__lte=Subquery(highest))
    own = near.filter(among(work))
    return User.objects.filter(any_of(own.order_by("-status", "-place")))  # in the order of their index


def batches(pks: Iterable[int]) -> Iterator[list[int]]:
    """Sorted ids in lists of BATCH. Rows are fetched by such lists, since a subquery can get a slow plan."""
    in_order = sorted(pks)
    return (in_order[start : start + BATCH] for start in range(0, len(in_order), BATCH))


def labels_in(work: Sequence[int]) -> QuerySet[Annotation]:
    return Annotation.objects.live().labels().filter(assignment__in=work).order_by()


def label_counts(work: Iterable[int]) -> Iterator[tuple[int, str, int]]:
    """The number of labels of each assignment and technique, as (assignment, technique, count)."""
    for batch in batches(work):
        yield from labels_in(batch).values_list("assignment", "technique").annotate(Count("pk"))


def hides_work(user: User, project: Project) -> bool:
    """Whether the figures leave anything out for this reader."""
    others = Assignment.objects.begun().filter(article=OuterRef("pk")).exclude(user=user)
    return access.still_to_label(user, project).filter(Exists(others), archived=False).exists()


def names_of(pks: Iterable[int]) -> dict[int, str]:
    return {user.pk: str(user) for user in User.objects.filter(pk__in=set(pks))}
