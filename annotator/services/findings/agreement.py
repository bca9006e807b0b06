"""Agreement between people who submitted the same article, and the passages behind each figure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from random import Random
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.db.models import Count, Exists, OuterRef, Q

from annotator.models import Annotation, Article, Assignment, Project, User
from annotator.models.assignments import AssignmentQuerySet
from annotator.models.people import STAND_INS
from annotator.services.corpus.listing import Listing
from annotator.services.corpus.scope import batches, counted_work, names_of, on_articles
from annotator.services.findings.own_labels import Authors, works_of
from ml.codebooks.codebook import Codebook
from ml.measures import agreement
from ml.measures.agreement import SPANS, Work
from ml.measures.gamma import gamma
from ml.text.documents import Label

ARTICLES_SEARCHED = 100  # for one page of passages
MOST_PEOPLE = 200  # on one article, since each is compared with each. From more, this many are drawn at random
PAIRS_ON_A_PAGE = 100


def people_of(user: User | None, project: Project) -> AssignmentQuerySet:
    """The work that agreement may count: of people, and of the authors that imports name."""
    return counted_work(user, project).people().exclude(user__imported_as__in=STAND_INS)


def _submissions(user: User | None, project: Project, people: Sequence[int] = ()) -> AssignmentQuerySet:
    submissions = people_of(user, project).submissions()
    return submissions.filter(user__in=people) if people else submissions


def shared_articles(work: Iterable[tuple[int, int, int]]) -> Authors:
    """Who has each article that several have, from (assignment, article, person). Work without labels counts too."""
    everyone: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for pk, article, person in work:
        everyone[article].append((person, pk))
    return {
        article: dict(sorted(Random(article).sample(rows, MOST_PEOPLE)) if len(rows) > MOST_PEOPLE else rows)
        for article, rows in everyone.items()
        if len(rows) > 1
    }


def _people(submissions: AssignmentQuerySet) -> Authors:
    return shared_articles(submissions.order_by("article", "user").values_list("pk", "article", "user"))


def gamma_of(user: User | None, project: Project) -> float | None:
    people = _people(_submissions(user, project))
    lengths = {
        pk: n for batch in batches(people) for pk, n in Article.objects.filter(pk__in=batch).values_list("pk", "length")
    }
    return gamma((lengths[pk], list(map(list, works.values()))) for pk, works in works_of(project.codebook, people))


def comparisons(project: Project) -> int:
    """How many comparisons a report takes: each submission and each label against every other person's work."""
    submissions = Assignment.objects.submissions().filter(article__project=project)
    people = Counter(submissions.values_list("article", flat=True))
    labels = Annotation.objects.live().filter(assignment__in=submissions).order_by()
    labelled = Counter(labels.values_list("assignment__article", flat=True))
    return sum((count - 1) * (count + labelled[article]) for article, count in people.items())


def report(user: User | None, project: Project, *, page: int = 1) -> dict[str, Any]:
    """The agreement of everybody, and of one page of the pairs of people, sorted by name."""
    people = _people(_submissions(user, project))
    names = names_of(person for authors in people.values() for person in authors)
    pairs = {pair for authors in people.values() for pair in combinations(authors, 2)}
    named = sorted((sorted(names[person] for person in pair), pair) for pair in pairs)
    shown = Paginator(named, PAIRS_ON_A_PAGE).get_page(page)
    overall, by_pair = agreement.measure(
        project.codebook, works_of(project.codebook, people), {pair for _, pair in shown}
    )
    return {
        "overall": overall.figures(),
        "pairs": [{"people": pair, "names": both, **by_pair[pair].figures()} for both, pair in shown],
        "pair_count": len(pairs),
        "has_crowd": any(len(authors) == MOST_PEOPLE for authors in people.values()),
    }


class PersonsLabel(NamedTuple):
    """What one person has at a passage."""

    person: int
    label: Label | None
    value: str  # the technique or the answer that is compared; empty for spans


@dataclass(frozen=True)
class Passage:
    article: int
    versions: list[PersonsLabel]

    @property
    def labels(self) -> list[Label]:
        return [version.label for version in self.versions if version.label]

    @property
    def is_agreed(self) -> bool:
        return len({v.value or (v.label and v.label.span) for v in self.versions}) == 1


def _passages(codebook: Codebook, article: int, works: dict[int, Work], subject: str) -> Iterator[Passage]:
    if subject == SPANS:
        for unit in agreement.passages(codebook, works):
            yield Passage(article, [PersonsLabel(person, unit.get(person), "") for person in works])
        return
    for unit in agreement.shared_passages(codebook, works):
        if values := agreement.values_on(codebook, subject, unit, works):
            yield Passage(article, [PersonsLabel(person, unit[person], value) for person, value in values.items()])


class Bookmark(NamedTuple):
    """Where a page of passages begins."""

    after: int = 0  # an article's id
    skip: int = 0  # passages of the article that follows it


def passages(
    user: User, project: Project, *, subject: str, people: Sequence[int], with_agreed: bool, start: Bookmark, most: int
) -> tuple[list[Passage], Bookmark | None]:
    """One page of the passages behind a figure, and the bookmark of the next page if there may be one."""
    after, skip = start
    submissions = _submissions(user, project, people)
    # The index of submissions finds the few that are worth asking the access rules about.
    anyones = Assignment.objects.submissions().filter(Q(user__in=people) if people else Q(), article__gt=after)
    shared = anyones.values("article").annotate(people=Count("pk")).filter(people__gt=1).values("article")
    second = submissions.filter(article=OuterRef("pk"))[1:]
    following = project.articles.current().filter(pk__in=shared).order_by("pk")
    articles = Listing(following, Article.objects.filter(Exists(second))).first(ARTICLES_SEARCHED + 1)
    authors = _people(on_articles(submissions, articles[:ARTICLES_SEARCHED]))
    found: list[Passage] = []
    for article, works in works_of(project.codebook, authors):
        listed = (
            one for one in _passages(project.codebook, article, works, subject) if with_agreed or not one.is_agreed
        )
        for place, passage in enumerate(islice(listed, skip, None), skip):
            if len(found) == most:
                return found, Bookmark(after, place)
            found.append(passage)
        after, skip = article, 0
    return found, Bookmark(articles[-2]) if len(articles) > ARTICLES_SEARCHED else None
