"""Writing a reviewer's choices into the gold, in bulk."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from annotator.db.search_index import Read
from annotator.models import Annotation, Edit
from annotator.models.reviews import Ruling
from annotator.services.corpus import provenance
from annotator.services.labelling.changes import Change
from annotator.services.labelling.walk import implied_answers
from annotator.services.team.comparison import Point
from annotator.services.team.review_state import Review
from ml.codebooks.codebook import EXITS
from ml.text.documents import Label, Span


def record(
    change: Change,
    review: Review,
    choices: Sequence[tuple[Point, str]],
    *,
    exits: Sequence[Label] = (),
    read: Read | None = None,
) -> None:
    """Store rulings and their labels as one edit. Earlier ones on these points, or on vanished ones, are withdrawn.

    `exits` go into the gold without a ruling. `read` holds search terms that were made before the lock was taken.
    """
    gold = change.assignment
    kept = {point.key for point in review.points} - {point.key for point, _ in choices}
    outdated = [ruling for key, ruling in review.rulings.items() if key not in kept]
    in_use = {uid for key, ruling in review.rulings.items() if key in kept for uid in ruling.made}
    change.begin(Edit.Kind.SETTLE)
    if withdrawn := {uid for ruling in outdated for uid in ruling.made} - in_use:
        heirs = provenance.with_heirs(withdrawn, provenance.rewritten_rows([gold.pk])[gold.pk])
        change.remove(change.live.filter(uid__in=heirs - in_use))

    rows = _add(change, [*(label for point, choice in choices for label in point.choices[choice]), *exits], read)
    about = {"gold": gold, "revision": gold.revision}
    withdrawals = [Ruling(group=ruling.group, kind=ruling.kind, **about) for ruling in outdated]
    rulings = []
    for point, choice in choices:
        made = [str(rows[label].uid) for label in point.choices[choice] if label in rows]
        rulings.append(Ruling(group=point.key, kind=point.kind, choice=choice, made=made, **about))
    Ruling.objects.bulk_create([*withdrawals, *rulings])
    Ruling.sources.through.objects.bulk_create(
        Ruling.sources.through(ruling_id=ruling.pk, annotation_id=row.pk)
        for ruling, (point, _) in zip(rulings, choices, strict=True)
        for row in filter(None, point.rows)
    )


def _add(change: Change, labels: Iterable[Label], read: Read | None) -> dict[Label, Annotation]:
    """Add labels and exits to the gold, and return its rows by label. On one span, a label displaces an exit."""
    spans: defaultdict[Span, dict[str, Annotation]] = defaultdict(dict)  # the rows, by technique or kind
    for row in change.live:
        spans[row.span][row.technique or row.kind] = row
    replaced = []
    for label in labels:
        present, decision = spans[label.span], label.technique
        if decision in EXITS:
            if not present:
                present[decision] = change.row(label.span, decision, author=change.user)
        elif decision not in present:
            replaced += [present.pop(kind) for kind in list(present) if not present[kind].technique]
            fields = {
                "technique": decision,
                "answers": implied_answers(change.codebook, decision),
                "author": change.user,
            }
            present[decision] = change.row(label.span, Annotation.Kind.LABEL, **fields)
    rows = {Label(*span, decision): row for span, present in spans.items() for decision, row in present.items()}
    change.remove([row for row in replaced if row.pk])
    change.add([row for row in rows.values() if not row.pk], read)
    return rows
