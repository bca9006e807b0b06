"""What a merge of two techniques makes of labels, and what undoing it does.

A merged label remembers the techniques that its author chose. Its technique always follows from those and from the
codebook as it is now, so merges can be undone in any order.
"""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from uuid import uuid5

from annotator.models import Annotation
from ml.codebooks.codebook import Codebook
from ml.codebooks.mapping import OR
from ml.text.documents import Span


def is_outdated(row: Annotation, codebook: Codebook) -> bool:
    return any(codebook.merged(technique) != row.technique for technique in row.chosen)


def as_merged(rows: Iterable[Annotation], codebook: Codebook) -> list[Annotation]:
    """The rows of one assignment as the codebook's merges leave them. Rows that change are replaced by copies."""
    found: list[Annotation] = []
    joined: defaultdict[tuple[Span, str], dict[str, Annotation]] = defaultdict(dict)
    for row in rows:
        if not row.technique:
            found.append(row)
        for chosen in row.chosen:
            joined[row.span, codebook.merged(chosen)].setdefault(chosen, row)
    for (_, technique), by_choice in joined.items():
        choices = sorted(by_choice, key=lambda chosen: (chosen != technique, chosen))
        row, merged_from = by_choice[choices[0]], "" if choices == [technique] else OR.join(choices)
        if (row.technique, row.merged_from) != (technique, merged_from):
            is_offshoot, row = choices[0] != row.chosen[0], copy(row)  # of one row that becomes two again
            row.technique, row.merged_from = technique, merged_from
            row.uid = uuid5(row.uid, technique) if is_offshoot else row.uid
        found.append(row)
    return found
