"""Proposals: spans that the model finds by itself. Storing them, offering them to a person, and accepting them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from annotator.db import locks
from annotator.models import Annotation, Article, Edit, ModelVersion, Proposal, ProposalScan, Suggestion
from annotator.services.labelling import suggestions
from annotator.services.labelling.editing import Change, idempotent
from annotator.services.labelling.walk import implied_answers
from annotator.services.labelling.withholding import Withholding
from annotator.services.labelling.work_log import WorkLog
from annotator.services.learning import versions
from ml import proposals
from ml.codebooks.codebook import ranked
from ml.codebooks.mapping import mapping
from ml.text.documents import Span


class Offered(NamedTuple):
    """A proposal as a person may see it."""

    id: int
    start: int
    end: int
    confidence: float
    technique: str  # empty where it is withheld


class Offer(NamedTuple):
    """The proposals for an article, or the reason why there are none."""

    proposals: list[Offered]
    is_scanned: bool = False
    is_coming: bool = False
    why_none: str = ""
    is_final: bool = True  # it stays so for as long as the model and the project's settings do


def store_scan(article: Article, version: ModelVersion, found: Iterable[proposals.Proposal]) -> None:
    rows = [Proposal(**p.label._asdict(), confidence=p.confidence, techniques=p.techniques) for p in found]
    with suppress(locks.Gone), locks.article(article):
        scan, is_new = ProposalScan.objects.get_or_create(article=article, version=version)
        if is_new:
            for row in rows:
                row.scan = scan
            Proposal.objects.bulk_create(rows)


def _is_dealt_with(proposal: Span, spans: Iterable[Span]) -> bool:
    """Whether one of the `spans` covers half of the proposal, or lies half inside it.

    That is looser than being the same passage, so that a rejection still holds when a later model proposes other edges,
    and marking one word of a proposed sentence counts as having seen the proposal.
    """
    return any(
        2 * proposal.overlap(span) >= min(proposal.length, span.length)
        for span in spans
        if span.start < proposal.end and proposal.start < span.end
    )


def offered(rules: Withholding) -> Offer:
    """The version's proposals that this work has yet to deal with."""
    offer, spans = all_proposed(rules), {row.span for row in WorkLog(rules.assignment).live}
    return offer._replace(proposals=[p for p in offer.proposals if not _is_dealt_with(Span(p.start, p.end), spans)])


def all_proposed(rules: Withholding) -> Offer:
    """All of the version's proposals for the article, whatever is marked in it. A missing scan is queued."""
    article, version = rules.article, rules.version
    if rules.is_unread:
        return Offer([], why_none=rules.silence, is_final=False)
    if version is None or not rules.comes_first:
        return Offer([])
    # There is no row without a scan, and one of NULLs for a scan that found nothing.
    scan = ProposalScan.objects.filter(article=article.pk, version=version.pk).order_by("proposals__start")
    if not (rows := scan.values_list(*(f"proposals__{name}" for name in (*Offered._fields[:-1], "techniques")))):
        if reason := versions.why_no_finder(version):
            return Offer([], why_none=reason)
        if obstacle := suggestions.obstacle(rules.project, version):
            return Offer([], why_none=obstacle.message, is_final=False)
        job = suggestions.prepare(article, version)
        return Offer([], is_coming=not job.error, why_none=job.error, is_final=False)
    into, proposed = rules.mapping, [row for row in rows if row[0]]
    found = [Offered._make([*row, ranked(into.probabilities(own))[0]]) for *row, own in proposed if into.keeps(own)]
    return Offer([p._replace(technique="") if rules.by_lot(Span(p.start, p.end)) else p for p in found], True)


def find(rules: Withholding, span: Span) -> Proposal | None:
    if not (rules.version and rules.comes_first):
        return None
    of_scan = Proposal.objects.filter(scan__article=rules.article.pk, scan__version=rules.version.pk)
    found = of_scan.filter(**span._asdict()).select_related("scan").first()
    return found if found and rules.mapping.keeps(found.techniques) else None


@idempotent
def accept(change: Change, *, ids: Iterable[int]) -> None:
    """Label proposals with the model's technique, as one edit. Any that have been dealt with meanwhile are skipped."""
    change.require_open()
    work, rows, codebook = change.assignment, [], change.seen_codebook
    spans, rules_for = [row.span for row in change.log.live], cache(lambda version: Withholding(work, version))
    for proposal in Proposal.objects.filter(scan__article=work.article, pk__in=ids).select_related("scan__version"):
        if _is_dealt_with(proposal.span, spans):
            continue
        shown = suggestions.suggest_proposed(rules_for(proposal.scan.version), proposal)
        if isinstance(shown, Suggestion):
            # The technique that the person saw, also if the codebook has changed since.
            technique = ranked(mapping(proposal.scan.version.codebook, codebook).probabilities(proposal.techniques))[0]
            answers = implied_answers(codebook, technique)
            fields = {"technique": technique, "answers": answers, "suggestion": shown, "proposed": True}
            rows.append(change.row(proposal.span, Annotation.Kind.LABEL, author=change.user, **fields))
            spans.append(proposal.span)
    if rows:
        change.begin(Edit.Kind.LABEL)
        change.add(rows)
