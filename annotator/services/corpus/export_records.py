"""Articles and labels, read into the records that writers take."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from django.db.models import Q, TextField
from django.db.models.functions import Cast

from annotator.formats.writers.records import IMPORTED, Behind, Outgoing, OutgoingSource, OutgoingSpan, Shown, Work
from annotator.models import Annotation, Article, Assignment, ModelVersion, Project, Source, User
from annotator.models.suggestions import outcome_of
from annotator.services.corpus import provenance
from annotator.services.corpus.outlets import OutletNames
from ml.codebooks.codebook import ranked
from ml.codebooks.mapping import OR

COLUMNS = (
    *("assignment", "added_in", "removed_in", "start", "end", "technique", "author", "comment", "unsure"),
    *("proposed", "merged_from", "suggestion__prediction__version", "suggestion__techniques"),
)


@lru_cache(maxsize=1024)  # there are few ways through the tree
def _answers(stored: str) -> list[dict[str, str]]:
    """A label's answers from their stored JSON, with the keys in one order, which PostgreSQL does not keep."""
    return [{key: answer[key] for key in ("question", "answer", "origin")} for answer in json.loads(stored)]


def one_article(assignment: Assignment) -> Outgoing:
    """An assignment's article, with that assignment's labels as they stand, submitted or not."""
    return next(Reader(assignment.article.project).read([assignment.article_id], [assignment]))


class Reader:
    """Reads articles for an export, as plain values: a model instance for each label would take most of the time."""

    def __init__(self, project: Project) -> None:
        self._project, self._outlets = project, OutletNames(project)
        self._names: dict[int | None, str] = {None: IMPORTED}
        self._versions: dict[int, str] = {}

    def read(self, pks: Iterable[int], assignments: list[Assignment]) -> Iterator[Outgoing]:
        columns = "pk", "public_id", "title", "text", "status", "split", "language"
        articles = {row.pk: row for row in Article.objects.filter(pk__in=pks).values_list(*columns, named=True)}
        sources, work = self._sources(articles), defaultdict(list)
        spans = self._spans([assignment for assignment in assignments if assignment.article_id in articles])
        for assignment in assignments:
            annotator = "" if assignment.is_gold else self._name(assignment.user_id)
            work[assignment.article_id].append(Work(annotator, spans[assignment.pk]))
        for pk, row in sorted(articles.items()):
            about = row.public_id, row.title, row.text, row.status, row.split
            yield Outgoing(*about, sources[pk], work[pk], row.language)

    def _sources(self, pks: Iterable[int]) -> dict[int, list[OutgoingSource]]:
        sources: dict[int, list[OutgoingSource]] = defaultdict(list)
        rows = Source.objects.filter(article__in=pks).values_list("article", "name", "external_id", "metadata")
        seen = set()
        for article, name, id, metadata in rows:
            source = OutgoingSource(
                name=name, id=id, metadata=dict(sorted(self._outlets.in_metadata(metadata).items()))
            )
            if (key := (article, repr(source))) not in seen:
                seen.add(key)
                sources[article].append(source)
        return sources

    def _spans(self, assignments: list[Assignment]) -> dict[int, list[OutgoingSpan]]:
        """The labels of each assignment, at the revision that it had when it was loaded, whatever was edited since."""
        by_pk = {assignment.pk: assignment for assignment in assignments}
        behind = provenance.sources_of([pk for pk, work in by_pk.items() if work.is_gold])
        spans: dict[int, list[OutgoingSpan]] = defaultdict(list)
        rows = Annotation.objects.labels().filter(assignment__in=by_pk)
        for row in rows.values(*COLUMNS, *(["uid"] if behind else []), path=Cast("answers", TextField())):
            work, version = by_pk[row["assignment"]], row["suggestion__prediction__version"]
            if row["added_in"] > work.revision or 0 < (row["removed_in"] or 0) <= work.revision:
                continue
            span: OutgoingSpan = {
                "start": row["start"],
                "end": row["end"],
                "technique": row["technique"],
                "annotator": self._name(row["author"] if work.is_gold else work.user_id),
                "gold": work.is_gold,
                "comment": row["comment"],
                "unsure": row["unsure"],
                "proposed": row["proposed"],
                "answers": _answers(row["path"]),
                "suggestion": self._shown(version, row) if version else None,
                "sources": [self._behind(label) for label in behind.get(str(row.get("uid")), ())],
            }
            spans[work.pk].append(span)
        return spans

    def _behind(self, label: Annotation) -> Behind:
        name = self._name(label.assignment.user_id)
        return Behind(annotator=name, start=label.start, end=label.end, technique=label.technique)

    def _shown(self, version: int, row: Mapping[str, Any]) -> Shown:
        if version not in self._versions:
            self._versions[version] = str(ModelVersion.objects.get(pk=version))
        first = ranked(offered := row["suggestion__techniques"])[0]
        outcome = outcome_of(first, first if first in row["merged_from"].split(OR) else row["technique"])
        return Shown(model=self._versions[version], technique=first, probability=float(offered[first]), outcome=outcome)

    def _name(self, pk: int | None) -> str:
        """An imported author keeps the name that they came with, unless someone who works here has it too."""
        if pk not in self._names:
            user = User.objects.get(pk=pk or 0)
            here = Q(memberships__project=self._project) | Q(assignments__article__project=self._project)
            is_shared = user.imported_as and User.objects.filter(here, username=user.imported_as).exists()
            self._names[pk] = str(user) if is_shared else user.name
        return self._names[pk]
