"""Which articles findings are about, and the groups that their metadata puts them in."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta
from itertools import groupby, product
from operator import itemgetter
from typing import Any, NamedTuple
from urllib.parse import urlencode

from annotator.models import Project, Source
from annotator.services.corpus.outlets import OutletNames
from ml.text.languages import Language, required

OUTLET, DATE = "outlet", "date"
PERIODS = ("day", "week", "month", "year")  # each is a field too: the date, by that period
NOT_GIVEN, UNCLEAR_DATE = "(not given)", "(unclear date)"

Group = tuple[str, ...]  # a value of each field


class Members(NamedTuple):
    words: dict[int, int]  # by article
    groups: dict[int, list[Group]]  # of each article, its first source's first. Two outlets put it in two
    fields: Counter[str]  # all that the metadata has


class Grouping(NamedTuple):
    """Its fields are plain, so that it can be stored as JSON and put in a query."""

    by: str = OUTLET
    then: str = ""  # a second field
    period: str = "month"  # for the field DATE
    language: str = ""  # a Language's key; empty for all
    since: str = ""  # dates, as YYYY-MM-DD, both included
    until: str = ""

    @property
    def fields(self) -> list[str]:
        """With a date named by its period."""
        return [self.period if field == DATE else field for field in (self.by, self.then) if field]

    @classmethod
    def of(cls, asked: Mapping[str, Any]) -> "Grouping":
        """From a form's or a command's checked values, of which any may be missing."""
        given = {name: asked[name] for name in cls._fields if asked.get(name) not in (None, "")}
        found = cls(**{name: one.key if isinstance(one, Language) else str(one) for name, one in given.items()})
        return found._replace(then="") if len(set(found.fields)) == 1 else found

    @property
    def query(self) -> str:
        return urlencode({name: one for name, one in self._asdict().items() if one != self._field_defaults[name]})

    def has_articles_of(self, other: "Grouping") -> bool:
        return (self.language, self.since, self.until) == (other.language, other.since, other.until)

    def members(self, project: Project) -> Members:
        articles = project.articles.current().in_language(required(self.language) if self.language else None)
        words, found, fields = dict(articles.values_list("pk", "words").iterator()), {}, Counter[str]()
        sources = Source.objects.filter(article__project=project, article__archived=False).order_by("article", "pk")
        outlets = OutletNames(project)
        for article, rows in groupby(sources.values_list("article", "metadata").iterator(), itemgetter(0)):
            found[article] = self._groups(described := [outlets.in_metadata(metadata) for _, metadata in rows])
            fields.update(key for metadata in described for key in metadata)
        groups = {pk: own for pk in words if (own := found[pk] if pk in found else self._groups([]))}
        return Members({pk: words[pk] for pk in groups}, groups, fields)

    def _groups(self, described: list[dict[str, Any]]) -> list[Group]:
        if self.since or self.until:
            days = (day.isoformat() for metadata in described if (day := _day(_value(metadata, DATE))))
            if not any(self.since <= day <= (self.until or day) for day in days):
                return []
        values = ([value for metadata in described if (value := _value(metadata, field))] for field in self.fields)
        return list(product(*(dict.fromkeys(own or [NOT_GIVEN]) for own in values)))


def _value(metadata: Mapping[str, Any], field: str) -> str:
    """A week is named by its Monday. Without a date, a field of the metadata's own may be called “year” too."""
    is_dated = field in PERIODS and DATE in metadata
    written = " ".join(str(metadata.get(DATE if is_dated else field, "")).split())
    if not (is_dated and written):
        return written
    if not (day := _day(written)):
        return UNCLEAR_DATE
    if field == "week":
        day -= timedelta(days=min(day.weekday(), day.toordinal() - 1))
    return day.isoformat()[: {"year": 4, "month": 7}.get(field)]


def _day(written: str) -> date | None:
    try:
        return date.fromisoformat(written[:10])
    except ValueError:
        return None


def first_day(period: str) -> date | None:
    """Of a date field's value. None where that is no date."""
    return _day(f"{period}-01-01") if period[:4].isdecimal() else None


def name_of(group: Group | list[str]) -> str:
    return " · ".join(group)
