"""The spans behind a figure of the findings."""

from collections.abc import Collection
from typing import NamedTuple

from annotator.models import Annotation, Article, ModelVersion, Project, User
from annotator.services.corpus import near_duplicates
from annotator.services.corpus.scope import batches, labels_in, settled_work
from annotator.services.findings import findings
from ml.codebooks.mapping import mapping
from ml.text.documents import Span
from ml.text.passages import Excerpt


class Found(NamedTuple):
    article: int
    span: Span
    technique: str
    confidence: float | None = None  # the model's; None for a person's label


def by_people(user: User, project: Project, articles: Collection[int], technique: str, most: int) -> list[Found]:
    """The settled labels in these articles, the newest first."""
    settled = dict(settled_work(user, project).values_list("article", "pk"))
    originals = near_duplicates.originals(project, settled)
    work = sorted(settled[pk] for pk in {originals.get(pk, pk) for pk in articles} if pk in settled)
    found: list[Annotation] = []
    for batch in batches(work):
        labels = labels_in(batch).filter(**{"technique": technique} if technique else {})
        found += labels.select_related("assignment").order_by("-pk")[:most]
    newest = sorted(found, key=lambda row: -row.pk)[:most]
    return [Found(row.assignment.article_id, row.span, row.technique) for row in newest]


def by_model(
    user: User, project: Project, version: ModelVersion, articles: Collection[int], technique: str, most: int
) -> list[Found]:
    """The proposals that count in these articles, the surest first."""
    into, found = mapping(version.codebook, project.codebook), []
    own = [id for id in version.codebook.techniques if into.of(id) and (not technique or into.of(id) == (technique,))]
    sure = findings.counted_proposals(version).filter(technique__in=own).order_by("-confidence", "pk")
    scans = findings.scans_for(user, project, version).values_list("pk", "article")
    for batch in batches(pk for pk, article in scans if article in articles):
        rows = sure.filter(scan__in=batch).values_list("scan__article", "start", "end", "technique", "confidence")
        found += [Found(pk, Span(a, b), into.of(id)[0], confidence) for pk, a, b, id, confidence in rows[:most]]
    return sorted(found, key=lambda one: -(one.confidence or 0))[:most]


def quoted(found: Collection[Found]) -> list[tuple[Found, Article, Excerpt]]:
    articles = Article.objects.in_bulk({one.article for one in found})
    there = (one for one in found if one.article in articles)
    return [(one, articles[one.article], Excerpt.of(articles[one.article].text, one.span)) for one in there]
