"""Agreement before and after a change of the codebook: which work counts on each side, and which on neither."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from math import comb
from typing import Any, NamedTuple

from django.db.models import Max, Min, Q
from django.utils import timezone

from annotator.models import Annotation, CodebookChange, Edit, Project, User
from annotator.services.corpus.scope import batches
from annotator.services.findings.agreement import people_of, shared_articles
from annotator.services.findings.own_labels import Authors, works_of
from ml.measures.agreement_change import Comparison

BEFORE, AFTER, STRADDLING, IMPORTED = "before", "after", "straddling", "imported"


class Submitted(NamedTuple):
    """Work that stood submitted at some moment."""

    revision: int  # at that moment
    begun_at: datetime


def _submitted_at(moment: datetime, work: Iterable[int]) -> dict[int, Submitted]:
    """Those of these assignments that stood submitted at a moment, going by their edits."""
    closing = Max("revision", filter=Q(kind__in=[Edit.Kind.SUBMIT, Edit.Kind.IMPORT]), default=0)
    opening = Max("revision", filter=Q(kind__in=[Edit.Kind.REOPEN, Edit.Kind.SEND_BACK]), default=0)
    edits = Edit.objects.filter(created_at__lt=moment).values_list("assignment").order_by()
    states = edits.annotate(last=Max("revision"), first=Min("created_at"), closed=closing, opened=opening)
    return {
        pk: Submitted(revision, begun_at)
        for batch in batches(work)
        for pk, revision, begun_at, closed, opened in states.filter(assignment__in=batch)
        if closed > opened
    }


def _begun_under(change: CodebookChange, end: datetime, submitted: dict[int, Submitted]) -> set[int]:
    """The work that was begun after a change. Labels from an editor that still had an earlier codebook rule it out."""
    later = change.project.codebook_changes.filter(number__gte=change.number, created_at__lt=end).values(
        "stored_codebook"
    )
    begun = {pk for pk, work in submitted.items() if work.begun_at >= change.created_at}
    earlier = Annotation.objects.labels().exclude(stored_codebook__in=later).order_by()
    for batch in batches(begun):
        begun.difference_update(earlier.filter(assignment__in=batch).values_list("assignment", flat=True))
    return begun


def _left_out(people: Authors, sides: dict[int, str]) -> Counter[str]:
    """How many pairs of submissions on one article count on neither side, by the reason."""
    pairs: Counter[str] = Counter()
    for authors in people.values():
        counts = Counter(sides[pk] for pk in authors.values() if pk in sides)
        dated = comb(counts.total() - counts[IMPORTED], 2)
        pairs[IMPORTED] += comb(counts.total(), 2) - dated
        pairs[STRADDLING] += dated - comb(counts[BEFORE], 2) - comb(counts[AFTER], 2)
    return pairs


def report(user: User, project: Project, *, number: int) -> dict[str, Any]:
    """Agreement in the submissions as they stood at a change, and in those begun since, up to its undoing if any.

    An import says nothing of when its labels were made, but that it was earlier. So it can only count as before.
    """
    change = project.codebook_changes.get(number=number)
    undoing = CodebookChange.objects.filter(undoes=change).first()
    end, latest = (undoing.created_at, undoing.before) if undoing else (timezone.now(), project.codebook)
    work = people_of(user, project).begun().order_by("article", "user")
    rows = list(work.values_list("pk", "article", "user", "user__imported_as"))
    people = shared_articles(row[:3] for row in rows)
    shared = [pk for authors in people.values() for pk in authors.values()]
    then, since = _submitted_at(change.created_at, shared), _submitted_at(end, shared)
    sides = dict.fromkeys(since, STRADDLING) | dict.fromkeys(_begun_under(change, end, since), AFTER)
    sides |= {pk: IMPORTED for pk, *_, imported_as in rows if imported_as and pk in since} | dict.fromkeys(then, BEFORE)

    def on(side: str) -> Authors:
        return shared_articles(row[:3] for row in rows if sides.get(row[0]) == side)

    before = works_of(change.before, on(BEFORE), {pk: one.revision for pk, one in then.items()})
    after = works_of(latest, on(AFTER), {pk: one.revision for pk, one in since.items()})
    later = project.codebook_changes.filter(number__gt=number, created_at__lt=end)
    return Comparison(change.before, change.codebook, latest).figures(before, after) | {
        "left_out": dict(_left_out(people, sides)),
        "later_changes": later.count(),
        "undone_by": undoing and undoing.number,
    }
