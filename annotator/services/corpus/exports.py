"""What an export holds, read in batches for a writer to put in its format."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Final, Literal, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value
from django.template.defaultfilters import pluralize
from django.utils.text import slugify

from annotator.db import locks
from annotator.db.bulk import article_batches
from annotator.formats.writers.records import Outgoing
from annotator.models import Annotation, Article, Assignment, Project, Source, User
from annotator.services import access
from annotator.services.corpus.export_records import Reader
from annotator.services.corpus.scope import among, people_in
from ml.errors import Refusal
from ml.text.languages import Language, required

SETTLED: Final = "settled"
EVERYONE: Final = "everyone"
Whose = Literal["settled", "everyone"] | User

BATCH, BATCH_CHARACTERS, BATCH_LABELS = 200, 4_000_000, 10_000
MOST_SPECIMENS = 50
DATE = re.compile(r"\d{4}-[01]\d-[0-3]\d([T ][\d:]+(Z|[+-][\d:]+)?)?")  # Arrow reads such text as a time

FINISHED = Q(status=Assignment.Status.SUBMITTED, is_practice=False)


class Tally(NamedTuple):
    labelled: int  # articles
    labels: int
    unlabelled: int
    withheld: int  # articles with labels that the reader may not see yet


def contributors(visible: QuerySet[Assignment], project: Project | None = None) -> QuerySet[User]:
    """The people who have submitted any of this work. With its `project`, a large one is not read whole."""
    work = visible.filter(FINISHED, article__archived=False)
    return people_in(project, work) if project else User.objects.filter(pk__in=work.values("user"))


def person_named(work: QuerySet[Assignment], name: str) -> User | None:
    """The author of some of this work who has this name. "NAME (imported)" picks an imported namesake."""
    named = User.objects.filter(Q(username=name, imported_as="") | Q(imported_as=name.removesuffix(" (imported)")))
    found = named.filter(Exists(work.filter(user=OuterRef("pk")))) if name.removesuffix(" (imported)") else ()
    return min(found, key=lambda person: str(person) != name, default=None)


def find_whose(visible: QuerySet[Assignment], name: str) -> User:
    people = list(contributors(visible))
    if (person := person_named(visible, name)) and person in people:
        return person
    names = ", ".join(sorted(map(str, people))) or "nobody"
    raise Refusal(f"“{name[:150]}” has submitted nothing here. There are labels by: {names}.")


class Export:
    """A project's articles, or those in one `language`, with the chosen labels.

    `visible` is the work that the reader may see; None is all.
    """

    def __init__(
        self,
        project: Project,
        whose: Whose = SETTLED,
        visible: QuerySet[Assignment] | None = None,
        language: Language | None = None,
        only_labelled: bool = False,
    ) -> None:
        self.project, self.whose, self.is_settled = project, whose, whose == SETTLED
        self.language, self._only_labelled = language, only_labelled or isinstance(whose, User)
        self._reader = Reader(project)
        self._chosen = Assignment.objects.filter(FINISHED)
        if isinstance(whose, User):
            self._chosen = self._chosen.filter(user=whose)
        elif self.is_settled:
            self._chosen = self._chosen.filter(article__settled=F("pk"))
        if language is not None:
            self._chosen = self._chosen.filter(article__language=language.code)
        self._is_visible = Value(True) if visible is None else among(visible)

    def file_name(self, ending: str) -> str:
        whose = "" if self.is_settled else f" {self.whose}"
        language = "" if self.language is None else f" {self.language.key}"
        return (slugify(f"{self.project}{whose}{language}", allow_unicode=True) or "articles") + ending

    @cached_property
    def _hidden(self) -> QuerySet[Assignment]:
        chosen = self._chosen.filter(article__project=self.project, article__archived=False)
        return chosen.alias(is_visible=self._is_visible).filter(is_visible=False)

    @cached_property
    def _listed(self) -> QuerySet[Article]:
        """The articles to export. One with hidden labels is left out whole, or it would pass for one without any."""
        articles = (
            self.project.articles.current().in_language(self.language).exclude(pk__in=self._hidden.values("article"))
        )
        return articles.filter(self._has_work) if self._only_labelled else articles

    @property
    def _has_work(self) -> Exists:
        return Exists(self._chosen.filter(article=OuterRef("pk")))

    @cached_property
    def _work(self) -> QuerySet[Assignment]:
        return self._chosen.filter(article__in=self._listed.values("pk"))

    @cached_property
    def _labels(self) -> QuerySet[Annotation]:
        return Annotation.objects.live().labels().filter(assignment__in=self._work.values("pk")).order_by()

    @cached_property
    def tally(self) -> Tally:
        labelled = self._listed.filter(self._has_work).count()
        return Tally(labelled, self._labels.count(), self._listed.count() - labelled, self._withheld)

    @cached_property
    def _withheld(self) -> int:
        return self._hidden.values("article").distinct().count()

    def about(self) -> list[str]:
        if isinstance(self.whose, User):
            holds = f"It holds the articles that {self.whose} has submitted, with their labels alone."
        elif self.is_settled:
            holds = (
                "It holds the labels that count for each article: a reviewer’s final ones, else its only submission."
            )
        else:
            holds = "It holds the final labels and each person’s submitted ones, each under its author’s name."
        if self.language is not None:
            holds += f" Only articles in {self.language or 'an unknown language'} are in it."
        notes = [
            holds,
            "Left out are unsubmitted work, practice, archived articles, projects that the model only learns from, "
            "and passages judged to hold no technique or to be unjudgeable. "
            "A model’s suggestion is never exported as a label.",
        ]
        if count := self._withheld:
            notes.append(
                f"{count:,} article{pluralize(count, ' is,s are')} left out too: "
                "others’ labels stay hidden on an article that you have yet to label yourself."
            )
        return notes

    def articles(self) -> Iterator[Outgoing]:
        # Not one open cursor, which on SQLite would keep the log from being emptied during a slow download.
        pks = array("q", self._listed.order_by("pk").values_list("pk", flat=True).iterator())
        for batch in article_batches(pks, articles=BATCH, characters=BATCH_CHARACTERS, labels=BATCH_LABELS):
            yield from self._read(batch)

    def labelled_article(self, id: str) -> Outgoing:
        for article in self._read(list(self._listed.filter(public_id=id).values_list("pk", flat=True))):
            if article.work:
                return article
        raise Refusal(f"There is no article {id[:40]} with {'settled' if self.is_settled else 'such'} labels.")

    def _read(self, pks: Iterable[int]) -> Iterator[Outgoing]:
        """These articles with their chosen work. What was submitted or reopened meanwhile counts as it stands now."""
        found = Assignment.objects.filter(among(self._chosen), article__in=pks)
        with locks.one_moment():  # or a status need not fit its labels
            chosen = list(found.annotate(is_visible=self._is_visible).order_by("-is_gold", "pk"))
            shown = set(pks) - {work.article_id for work in chosen if not work.is_visible}
            articles = list(self._reader.read(shown, [work for work in chosen if work.article_id in shown]))
        return (article for article in articles if article.work or not self._only_labelled)

    def specimens(self) -> Iterator[Outgoing]:
        """A few articles that between them fill every field of the export, and show each field's type."""
        found = [
            *self._work.filter(is_gold=False).order_by("pk").values_list("article", flat=True)[:1],
            *self._labels.order_by("pk").values_list("assignment__article", flat=True)[:1],
            *self._labels.exclude(suggestion=None).order_by("pk").values_list("assignment__article", flat=True)[:1],
            *self._ruled_on(),
            *self._listed.exclude(language="").order_by("pk").values_list("pk", flat=True)[:1],
        ]
        kinds = set[object]()
        for article, id, metadata in self._sources.values_list("article", "external_id", "metadata").iterator():
            fields = [(None, id), *metadata.items()]
            its = {(key, type(value), bool(DATE.fullmatch(str(value)))) for key, value in fields}
            if not its <= kinds and len(found) < MOST_SPECIMENS:
                kinds |= its
                found.append(article)
        return self._read(found)

    def _ruled_on(self) -> list[int]:
        """An article with a gold label that has people's labels behind it."""
        ruled = self._work.filter(rulings__isnull=False).values_list("article", flat=True).distinct()
        for pk in sorted(ruled):
            if any(span["sources"] for article in self._read([pk]) for work in article.work for span in work.spans):
                return [pk]
        return []

    def metadata_keys(self) -> list[str]:
        rows = self._sources.values_list("metadata", flat=True).iterator()
        counts = Counter(key for metadata in rows for key in metadata)
        return sorted(counts, key=lambda key: (-counts[key], key))

    @property
    def _sources(self) -> QuerySet[Source]:
        return Source.objects.filter(article__in=self._listed.values("pk"))


def summary(
    user: User, project: Project, *, whose: Literal["settled", "everyone"] | int, language: str = ""
) -> dict[str, Any]:
    """What the export page says of an export. `whose` may be a person's id, and `language` is a Language's key."""
    chosen = User.objects.get(pk=whose) if isinstance(whose, int) else whose
    export = Export(project, chosen, access.visible_work(user, project), required(language) if language else None)
    return export.tally._asdict() | {"about": export.about()}
