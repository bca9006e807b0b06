"""Each article's settled spans, for a writer to put in its format."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

from django.db.models import QuerySet

from annotator.formats import corpus
from annotator.formats.records import Outgoing
from annotator.models import Annotation, Article, Project

FORMATS = ("jsonl", "ptc")
BATCH = 200
IMPORTED = "import"  # in place of a person's name


def with_settled_rows(articles: QuerySet[Article], *related: str) -> Iterator[tuple[Article, list[Annotation]]]:
    """Each article with its settled annotations, at the revision that was settled when it was read."""
    pks = iter(list(articles.order_by("pk").values_list("pk", flat=True)))
    while batch_pks := list(islice(pks, BATCH)):
        found = Article.objects.filter(pk__in=batch_pks).select_related("settled").prefetch_related("sources")
        batch = list(found.order_by("pk"))
        revisions = {article.settled.pk: article.settled.revision for article in batch if article.settled}
        annotations = Annotation.objects.filter(assignment__in=revisions)
        rows = defaultdict(list)
        for row in annotations.select_related(*related) if related else annotations:
            if row.existed_at(revisions[row.assignment_id]):
                rows[row.assignment_id].append(row)
        for article in batch:
            yield article, rows[article.settled_id or 0]


def outgoing(project: Project) -> Iterator[Outgoing]:
    related = "author", "suggestion__prediction__version"
    for article, rows in with_settled_rows(project.articles.current(), *related):
        sources = {
            (source.name, repr(source.metadata)): {"name": source.name, "id": source.external_id, **source.metadata}
            for source in article.sources.all()
        }
        spans = [_span(article, row) for row in rows if row.kind == Annotation.Kind.LABEL]
        yield Outgoing(
            id=article.public_id,
            title=article.title,
            text=article.text,
            status=article.status,
            split=article.split,
            sources=list(sources.values()),
            spans=spans if article.settled else None,
        )


def _span(article: Article, row: Annotation) -> dict[str, Any]:
    shown = row.suggestion
    return {
        "start": row.start,
        "end": row.end,
        "text": article.text[row.start : row.end],
        "technique": row.technique,
        "annotator": row.author.username if row.author else IMPORTED,
        "answers": row.answers,
        "suggestion": shown
        and {
            "model": str(shown.prediction.version),
            "technique": shown.technique,
            "probability": shown.techniques[shown.technique],
            "outcome": shown.outcome(row),
        },
    }


def write_ptc_zip(articles: Iterable[Outgoing], file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in corpus.write(articles):
            archive.writestr(name, content.encode())
