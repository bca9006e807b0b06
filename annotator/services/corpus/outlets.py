"""One name for each outlet, however it is spelled. The sources keep their spellings, so a merge can be undone."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from django.db.models import Count, Min
from django.db.models.fields.json import KT

from annotator.db import locks
from annotator.models import Project, Source
from annotator.models.people import outlet_key
from ml.errors import Refusal
from ml.text.stored_text import storable


class OutletNames:
    """Of spellings that differ only in case, the first that it is shown names them all."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = {outlet_key(name): name for name in project.merged_outlets.values()}

    def in_metadata(self, metadata: dict[str, Any]) -> dict[str, Any]:
        if not (spelling := self._project.with_merged_outlet(metadata).get("outlet")):
            return metadata
        return metadata | {"outlet": self._names.setdefault(outlet_key(spelling), spelling)}


class Outlet(NamedTuple):
    name: str
    spellings: Counter[str]  # with the number of articles that have each
    is_merged: bool

    @property
    def articles(self) -> int:
        return self.spellings.total()

    @property
    def other_spellings(self) -> list[str]:
        return [spelling for spelling in self.spellings if spelling != self.name]


def listed(project: Project) -> list[Outlet]:
    """In alphabetical order, which puts most spellings of one outlet side by side."""
    sources = Source.objects.filter(article__project=project, article__archived=False, metadata__has_key="outlet")
    counts = sources.values(spelling=KT("metadata__outlet")).annotate(
        n=Count("article", distinct=True), at=Min("article")
    )
    names, found = OutletNames(project), defaultdict[str, Counter[str]](Counter)
    for row in counts.order_by("at").filter(spelling__isnull=False):
        found[str(names.in_metadata({"outlet": row["spelling"]})["outlet"])][str(row["spelling"])] += row["n"]
    merged = set(project.merged_outlets.values())
    outlets = (Outlet(name, spellings, name in merged) for name, spellings in found.items() if name)
    return sorted(outlets, key=lambda one: outlet_key(one.name).removeprefix("the ").removeprefix("www."))


def merge(*, project: Project, outlets: Collection[str], name: str) -> None:
    """Count these outlets as one, under this name, also in what is imported later."""
    name, keys = " ".join(storable(name).split()), {outlet_key(storable(outlet)) for outlet in outlets} - {""}
    if not keys:
        raise Refusal("Tick the outlets that are one.")
    if not 0 < len(name) <= 200:
        raise Refusal("Give the outlet a name of up to 200 characters.")
    with locks.project(project.pk):
        project.refresh_from_db(fields=["merged_outlets"])
        keys.add(outlet_key(name))
        keys |= {key for key, earlier in project.merged_outlets.items() if outlet_key(earlier) in keys}
        project.merged_outlets |= dict.fromkeys(keys, name)
        project.save(update_fields=["merged_outlets"])


def separate(*, project: Project, name: str) -> None:
    with locks.project(project.pk):
        project.refresh_from_db(fields=["merged_outlets"])
        project.merged_outlets = {key: one for key, one in project.merged_outlets.items() if one != name}
        project.save(update_fields=["merged_outlets"])
