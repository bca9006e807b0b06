"""Agreement between people who submitted the same article, and the passages behind each figure."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, Q

from annotator.models import Article, Assignment, Origin, Project, User
from annotator.models.assignments import AssignmentQuerySet
from annotator.models.people import STAND_INS
from annotator.reports.listing import Listing
from annotator.reports.scope import batches, counted_work, labels_in, names_of, on_articles
from ml import agreement
from ml.agreement import SPANS, Work
from ml.documents import Label

ARTICLES_SEARCHED = 100  # for one page of passages


def _submissions(user: User, project: Project, people: Sequence[int] = ()) -> AssignmentQuerySet:
    submissions = counted_work(user, project).submissions().exclude(user__imported_as__in=STAND_INS)
    return submissions.filter(user__in=people) if people else submissions


def _works(submissions: AssignmentQuerySet) -> Iterator[tuple[int, dict[int, Work]]]:
    """The works, by person, on each article that has several. One without labels counts: it says there are none."""
    people: defaultdict[int, dict[int, int]] = defaultdict(dict)  # by article and assignment
    for pk, article, person in submissions.order_by("article", "user").values_list("pk", "article", "user"):
        people[article][pk] = person
    for batch in batches(article for article, authors in people.items() if len(authors) > 1):
        labels: dict[int, dict[Label, Mapping[str, str]]] = {pk: {} for article in batch for pk in people[article]}
        for pks in batches(labels):
            for pk, *label, answers in labels_in(pks).values_list("assignment", *Label._fields, "answers").iterator():
                given = {a["question"]: a["answer"] for a in answers if a["origin"] != Origin.IMPLIED}
                labels[pk][Label(*label)] = given
        for article in batch:
            yield article, {person: labels[pk] for pk, person in people[article].items()}


def report(user: User, project: Project) -> dict[str, Any]:
    overall, pairs = agreement.measure(_works(_submissions(user, project)))
    names = names_of(person for people in pairs for person in people)
    by_pair = [
        {"people": people, "names": sorted(names[person] for person in people), **pair.figures()}
        for people, pair in pairs.items()
    ]
    return {"overall": overall.figures(), "pairs": sorted(by_pair, key=itemgetter("names"))}


class Version(NamedTuple):
    """What one person has at a passage."""

    person: int
    label: Label | None
    value: str  # the technique or the answer that is compared; empty for spans


@dataclass(frozen=True)
class Passage:
    article: int
    versions: list[Version]

    @property
    def labels(self) -> list[Label]:
        return [version.label for version in self.versions if version.label]

    @property
    def is_agreed(self) -> bool:
        return len({v.value or (v.label and v.label.span) for v in self.versions}) == 1


def _passages(article: int, works: dict[int, Work], subject: str) -> Iterator[Passage]:
    if subject == SPANS:
        for unit in agreement.passages(works):
            yield Passage(article, [Version(person, unit.get(person), "") for person in works])
        return
    for unit in agreement.shared_passages(works):
        if values := agreement.values_on(subject, unit, works):
            yield Passage(article, [Version(person, unit[person], value) for person, value in values.items()])


def passages(
    user: User, project: Project, *, subject: str, people: Sequence[int], with_agreed: bool, after: int, enough: int
) -> tuple[list[Passage], int | None]:
    """Those of the articles that follow `after`, until there are `enough`; and the article to go on after, if any."""
    submissions = _submissions(user, project, people)
    # The index of submissions finds the few that are worth asking the access rules about.
    anyones = Assignment.objects.submissions().filter(Q(user__in=people) if people else Q(), article__gt=after)
    shared = anyones.values("article").annotate(people=Count("pk")).filter(people__gt=1).values("article")
    second = submissions.filter(article=OuterRef("pk"))[1:]
    following = project.articles.current().filter(pk__in=shared).order_by("pk")
    articles = Listing(following, Article.objects.filter(Exists(second))).first(ARTICLES_SEARCHED + 1)
    works = dict(_works(on_articles(submissions, articles[:ARTICLES_SEARCHED])))
    found: list[Passage] = []
    for searched, article in enumerate(articles):
        if len(found) >= enough or searched == ARTICLES_SEARCHED:
            return found, articles[searched - 1]
        found += [p for p in _passages(article, works.get(article, {}), subject) if with_agreed or not p.is_agreed]
    return found, None
