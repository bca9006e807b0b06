"""The spans that a model proposes."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from django.db.models import QuerySet

from annotator.models import Annotation, Article, Assignment, Edit, ModelVersion, Proposal, Scan, Suggestion
from annotator.models.prepared import first, prepared
from annotator.services import locks, suggestions, versions
from annotator.services.editing import Change, once
from annotator.services.withholding import Rules
from annotator.walk import Walk
from ml import proposals
from ml.documents import Span


class Offered(NamedTuple):
    """A proposal as a person may see it."""

    id: int
    start: int
    end: int
    confidence: float
    technique: str  # empty where it is withheld


class Offer(NamedTuple):
    proposals: list[Offered]
    is_scanned: bool = False
    is_coming: bool = False
    why_none: str = ""


@prepared
def _scanned(article: int, version: int) -> QuerySet[Scan, tuple[Any, ...]]:
    """No row without a scan, and one of NULLs for a scan that found nothing."""
    scan = Scan.objects.filter(article=article, version=version)
    return scan.values_list(*(f"proposals__{name}" for name in Offered._fields)).order_by("proposals__start")


@prepared
def _proposed(article: int, version: int, start: int, end: int) -> QuerySet[Proposal]:
    found = Proposal.objects.filter(scan__article=article, scan__version=version, start=start, end=end)
    return found.select_related("scan")


@prepared
def _live(assignment: int) -> QuerySet[Annotation, tuple[int, int]]:
    return Annotation.objects.filter(assignment=assignment).live().values_list("start", "end")


def store_scan(article: Article, version: ModelVersion, found: Iterable[proposals.Proposal]) -> None:
    rows = [Proposal(**p.label._asdict(), confidence=p.confidence, techniques=p.techniques) for p in found]
    with suppress(locks.Gone), locks.article(article):
        scan, is_new = Scan.objects.get_or_create(article=article, version=version)
        if is_new:
            for row in rows:
                row.scan = scan
            Proposal.objects.bulk_create(rows)


def _is_dealt_with(proposal: Span, spans: Iterable[Span]) -> bool:
    """By a span that covers half of it, or lies half in it. So a rejection outlasts a later model's other edges."""
    return any(
        2 * proposal.overlap(span) >= min(proposal.length, span.length)
        for span in spans
        if span.start < proposal.end and proposal.start < span.end
    )


def _decided(assignment: Assignment) -> list[Span]:
    return [Span(*pair) for pair in _live(assignment.pk)]


def offered(rules: Rules) -> Offer:
    """The version's proposals that this work has yet to deal with. It asks for a scan that is missing."""
    assignment, version = rules.assignment, rules.version
    if version is None or not rules.comes_first:
        return Offer([])
    if not (rows := _scanned(assignment.article_id, version.pk)):
        if reason := versions.why_no_finder(version):
            return Offer([], why_none=reason)
        if obstacle := suggestions.obstacle(version):
            return Offer([], why_none=obstacle.message)
        job = suggestions.prepare(assignment.article, version)
        return Offer([], is_coming=not job.error, why_none=job.error)
    found, spans = [Offered(*row) for row in rows if row[0]], _decided(assignment)
    left = [p for p in found if not _is_dealt_with(Span(p.start, p.end), spans)]
    return Offer([p._replace(technique="") if rules.by_lot(Span(p.start, p.end)) else p for p in left], True)


def find(rules: Rules, span: Span) -> Proposal | None:
    return first(_proposed(rules.article.pk, rules.version.pk, *span)) if rules.version and rules.comes_first else None


@once
def accept(change: Change, *, ids: Iterable[int]) -> None:
    """Label proposals with the model's technique, as one step. Those that have been dealt with meanwhile stay so."""
    change.require_open()
    work, rows = change.assignment, []
    spans, rules_for = _decided(work), cache(lambda version: Rules(work, version))
    for proposal in Proposal.objects.filter(scan__article=work.article, pk__in=ids).select_related("scan__version"):
        if _is_dealt_with(proposal.span, spans):
            continue
        shown = suggestions.suggest_proposed(rules_for(proposal.scan.version), proposal)
        if isinstance(shown, Suggestion):
            technique = shown.technique
            answers = Walk().answers_to(technique, direct=True)  # nobody saw the questions
            fields = {"technique": technique, "answers": answers, "suggestion": shown, "proposed": True}
            rows.append(change.row(proposal.span, Annotation.Kind.LABEL, author=change.user, **fields))
            spans.append(proposal.span)
    if rows:
        change.begin(Edit.Kind.LABEL)
        change.add(rows)
