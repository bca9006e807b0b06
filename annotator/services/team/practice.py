"""Practice: labelling articles that have gold already, to be scored against it. Such an article is an exercise."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotator.db import locks
from annotator.models import Annotation, Article, Assignment, Project, Role, User
from annotator.services.team.comparison import Comparison, Point
from ml.codebooks.codebook import Question
from ml.errors import Refusal
from ml.measures import scoring

MAX_EXERCISES = 30
CANDIDATES = 200  # that `choose` weighs
READING_WORDS = 300  # what opening one more article costs, in words


def set_exercise(*, article: Article, chosen: bool) -> None:
    with locks.project(article.project_id), locks.article(article):
        if chosen and (article.archived or article.status != Article.Status.GOLD):
            raise Refusal("Only an article with final labels can be used for practice.")
        if chosen and article.project.articles.exercises().count() >= MAX_EXERCISES:
            raise Refusal(f"A project takes up to {MAX_EXERCISES} practice articles.")
        article.for_practice = chosen
        article.save(update_fields=["for_practice"])


def choose(*, project: Project, among: QuerySet[Article], count: int) -> list[Article]:
    """Add the gold articles that teach most techniques in the fewest words.

    Held-out ones come first: the editor never shows them as precedents, so nobody has met their gold.
    """
    gold = among.filter(project=project, archived=False, status=Article.Status.GOLD, for_practice=False).defer("text")
    gold = gold.filter(Exists(Annotation.objects.live().labels().filter(assignment=OuterRef("settled"))))
    held_out = list(gold.exclude(split=Article.Split.TRAIN)[:CANDIDATES])
    candidates = held_out + list(gold.filter(split=Article.Split.TRAIN)[: CANDIDATES - len(held_out)])
    if not candidates:
        raise Refusal("No further article has final labels. Review some, or upload labels as final.")
    exercises = list(project.articles.exercises().defer("text"))
    techniques = defaultdict(set)
    labels = Annotation.objects.live().labels().filter(assignment__settles__in=[*candidates, *exercises])
    for article, technique in labels.values_list("assignment__article", "technique"):
        techniques[article].add(technique)

    def merit(article: Article) -> tuple[bool, float]:
        taught = Counter(technique for one in exercises for technique in techniques[one.pk])
        news = sum(1 / (1 + 3 * taught[technique]) for technique in techniques[article.pk])
        return article.split != Article.Split.TRAIN, news / (article.words + READING_WORDS)

    added = min(count, len(candidates))
    with locks.project(project.pk):
        for _ in range(added):
            candidates.remove(best := max(candidates, key=merit))
            set_exercise(article=best, chosen=True)
            exercises.append(best)
    return exercises[-added:]


def open_to(project: Project, user: User) -> QuerySet[Article]:
    """The exercises that someone has neither finished nor worked on in earnest."""
    spent = Q(status=Assignment.Status.SUBMITTED) | Q(is_practice=False, revision__gt=0)
    return project.articles.exercises().exclude(pk__in=user.assignments.filter(spent).values("article")).order_by("pk")


def due(project: Project, user: User) -> QuerySet[Article]:
    """The exercises that a new annotator gets before their first real submission."""
    member, exercises = project.member(user), open_to(project, user)
    is_new = not user.assignments.submissions().filter(article__project=project).exists()
    return exercises if is_new and member and member.role == Role.ANNOTATOR else exercises.none()


def comes_before(article: Article, user: User) -> Article | None:
    """The exercise that a new annotator is to do before opening an article that they have not begun."""
    exercises = article.project.articles.exercises()
    if article.for_practice or not exercises.exists():
        return None
    begun = user.assignments.filter(Q(revision__gt=0) | Q(place=Assignment.Place.HELD), article=article)
    return None if begun.exists() else due(article.project, user).defer("text").first()


def start(*, article: Article, user: User) -> Assignment:
    with locks.article(article):
        if not open_to(article.project, user).filter(pk=article.pk).exists():
            raise Refusal("This article is not one that you can practise on.")
        fields = {"is_practice": True, "place": Assignment.Place.HELD}
        return Assignment.objects.update_or_create(article=article, user=user, defaults=fields)[0]


@dataclass(frozen=True)
class Score:
    """The score of one or more attempts. In each comparison, the person's work is first and the gold second."""

    attempts: Sequence[Comparison]

    @cached_property
    def points(self) -> list[Point]:
        return [point for attempt in self.attempts for point in attempt.points]

    @cached_property
    def total(self) -> int:
        """The task's F1 on spans with their techniques, out of 100. Edges that are partly right count in part."""
        own, gold = (
            {str(n): list(one.labelled[one.versions[side].pk]) for n, one in enumerate(self.attempts)}
            for side in (0, 1)
        )
        return round(100 * scoring.overlap(gold, own, by_technique=True).f1)

    @property
    def wanted(self) -> int:
        return sum(point.rows[1] is not None for point in self.points)

    @property
    def found(self) -> int:
        return sum(all(point.rows) for point in self.points)

    @property
    def right(self) -> int:
        return sum(all(point.rows) and not point.fork for point in self.points)

    @property
    def extra(self) -> int:
        return len(self.points) - self.wanted

    @property
    def departures(self) -> list[tuple[Question, int]]:
        """How often each question was the one at which they left the gold's path, the most frequent first."""
        return Counter(fork for point in self.points if (fork := point.fork)).most_common()


def attempts(work: QuerySet[Assignment]) -> list[Comparison]:
    """The submitted practice among this work, each against its article's gold as that is now."""
    submitted = work.filter(is_practice=True, status=Assignment.Status.SUBMITTED, article__status=Article.Status.GOLD)
    found = (
        submitted.select_related("user", "article__settled", "article__project")
        .defer("article__text")
        .order_by("article", "pk")
    )
    pairs = [(one, one.article.settled) for one in found if one.article.settled]
    rows = defaultdict(list)
    for row in Annotation.objects.live().filter(assignment__in={one for pair in pairs for one in pair}):
        rows[row.assignment_id].append(row)
    return [Comparison(own.article.project.codebook, [own, gold], rows[own.pk] + rows[gold.pk]) for own, gold in pairs]
