"""People's labels as agreement counts them: as their authors left them, and read by one state of the codebook."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.db.models import F

from annotator.models import Annotation, Edit, Origin
from annotator.services.corpus.scope import batches, labels_in
from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import OR
from ml.measures.agreement import Work, standing_answers
from ml.text.documents import Label

Authors = dict[int, dict[int, int]]  # the id of a submission, by article and person
Revisions = Mapping[int, int]  # by assignment

FIELDS = ("assignment_id", "start", "end", "technique", "merged_from", "answers")
# Edits that copy a label, and are no judgement of its technique.
COPYING = (Edit.Kind.MERGE, Edit.Kind.NOTE, Edit.Kind.MOVE, Edit.Kind.UNDECIDE)


def works_of(codebook: Codebook, people: Authors, at: Revisions | None = None) -> Iterator[tuple[int, dict[int, Work]]]:
    """The works on each article, by person: as they are, or as they were `at` a revision."""
    for batch in batches(people):
        labels: dict[int, dict[Label, Mapping[str, str]]] = {pk: {} for one in batch for pk in people[one].values()}
        for pks in batches(labels):
            for pk, start, end, stored, merged_from, answers in _rows(pks, at):
                given = [(one["question"], one["answer"]) for one in answers if one["origin"] != Origin.IMPLIED]
                for technique in map(codebook.merged, (merged_from or stored).split(OR)):
                    standing = standing_answers(codebook, technique)
                    labels[pk][Label(start, end, technique)] = {a[0]: standing[a] for a in given if a in standing}
        for article in batch:
            yield article, {person: labels[pk] for person, pk in people[article].items()}


def _rows(work: Sequence[int], at: Revisions | None) -> Iterator[Sequence[Any]]:
    """The FIELDS of these assignments' labels."""
    decisions = Edit.objects.filter(assignment__in=work, kind=Edit.Kind.DECIDE).exclude(user=F("assignment__user"))
    decided = set(decisions.values_list("assignment", flat=True))
    untouched = [pk for pk in work if pk not in decided]
    if at is None:
        yield from labels_in(untouched).values_list(*FIELDS).iterator()
    else:
        ever = Annotation.objects.labels().filter(assignment__in=untouched).order_by()
        for added, removed, *row in ever.values_list("added_in", "removed_in", *FIELDS).iterator():
            if added <= at[row[0]] and (removed is None or at[row[0]] < removed):
                yield row
    edits, rows = defaultdict(list), defaultdict(list)
    for edit in Edit.objects.filter(assignment__in=decided).annotate(owner=F("assignment__user")).order_by("revision"):
        if at is None or edit.revision <= at[edit.assignment_id]:
            edits[edit.assignment_id].append(edit)
    for annotation in Annotation.objects.filter(assignment__in=decided).order_by():
        rows[annotation.assignment_id].append(annotation)
    for pk, made in edits.items():
        for label in _as_left(made[0].owner, made, rows[pk]):
            yield [getattr(label, name) for name in FIELDS]


def _as_left(owner: int, edits: Sequence[Edit], rows: Sequence[Annotation]) -> list[Annotation]:
    """A submission's labels after these edits, without what others decided in it after a split or a retirement.

    One reviewer decides everybody's labels alike, so those would agree whatever their authors had thought.
    """
    removed: defaultdict[int | None, list[Annotation]] = defaultdict(list)
    for row in rows:
        removed[row.removed_in].append(row)
    overruled: list[Annotation] = []
    for edit in edits:
        gone = removed[edit.revision]
        if edit.kind == Edit.Kind.DECIDE and edit.user_id != owner:
            overruled += [row for row in gone if row.author_id in (owner, None)]
        elif edit.kind not in COPYING:  # the owner may have judged such a label anew
            spans, uids = {row.span for row in gone if row.author_id not in (owner, None)}, {row.uid for row in gone}
            overruled = [row for row in overruled if row.span not in spans and row.uid not in uids]
    own = [row for row in rows if row.existed_at(edits[-1].revision) and row.author_id in (owner, None)]
    return [row for row in (*overruled, *own) if row.technique]
