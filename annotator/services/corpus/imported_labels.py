"""Whose work imported labels become, and the edits that bring them in and take them back."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from django.contrib.auth.hashers import make_password
from django.db.models import Q

from annotator.db import search_index
from annotator.db.bulk import insert_like
from annotator.db.search_index import Read
from annotator.formats.records import Mark, Version
from annotator.models import Annotation, Article, Assignment, Edit, Project, Source, User
from annotator.models.people import FILES_GOLD, UNNAMED
from annotator.services.labelling import article_status
from annotator.services.labelling.editing import Change, idempotent
from annotator.services.labelling.walk import implied_answers
from ml.codebooks.codebook import Codebook
from ml.text.documents import Label, Span

GOLD = None  # in the place of an author
IMPORTED = Q(author=None) | Q(author__imported_as__gt="")


class Authors:
    """The users who stand for the names in a project's files. None of them is ever a real account.

    What an annotator uploads is kept apart, so that it can neither add to another upload's labels nor probe them.
    """

    def __init__(self, project: Project, via: User | None) -> None:
        self._project, self._via = project, via
        self._known: dict[str, User] = {}

    def __getitem__(self, name: str) -> User:
        if name not in self._known:
            key = hashlib.sha256(f"{self._project.pk}\0{self._via and self._via.pk}\0{name}".encode()).hexdigest()
            shown = f"{name} via {self._via}" if self._via else name
            fields = {"imported_as": shown, "is_active": False, "password": make_password(None)}
            # No one can choose a username with a colon.
            self._known[name] = User.objects.get_or_create(username=f"imported:{key[:40]}", defaults=fields)[0]
        return self._known[name]


@dataclass(eq=False)
class Work:
    """Labels for one assignment: an imported author's, or the gold."""

    author: User | None
    marks: dict[Label, Mark]
    credit: str = ""  # the name on marks that have no maker of their own

    @property
    def owner(self) -> int | None:
        return self.author.pk if self.author else GOLD


@dataclass
class Standing:
    """What an article holds before an upload is stored or taken back: its sources, work and labels."""

    sources: list[Source] = field(default_factory=list)
    assignments: dict[int | None, Assignment] = field(default_factory=dict)  # by user
    live: dict[int, set[Label]] = field(default_factory=lambda: defaultdict(set))  # by assignment
    gold_makers: set[str] = field(default_factory=set)  # imported ones

    def in_force(self, author: int | None) -> list[set[Label]]:
        """The labels that each source gave to an author or the gold, from the last one on that replaced the others."""
        found: list[set[Label]] = []
        for source in reversed(self.sources):
            if (rows := source.labels if author is GOLD else source.submissions.get(str(author))) is not None:
                found.append({Label(*row) for row in rows})
                if source.replaces:
                    break
        return found

    def brought(self, author: int | None) -> set[Label] | None:
        """All labels that are `in_force`. None where no source gave any, not even "none"."""
        return set[Label]().union(*found) if (found := self.in_force(author)) else None

    def conflicts_with(self, work: Work) -> bool:
        """Whether adding these labels would leave an earlier one beside what may be its correction."""
        live, labels = self.live[self.assignments[work.owner].pk], set(work.marks)
        before = self.brought(work.owner) or set()
        return not (labels in (live, before, *self.in_force(work.owner)) or labels >= before | live)

    def has(self, assignment: Assignment | None, marks: Mapping[Label, Mark]) -> bool:
        return assignment is not None and assignment.is_submitted and self.live[assignment.pk] == marks.keys()


def _once_had(assignment: Assignment, marks: Mapping[Label, Mark]) -> bool:
    """Whether these are the labels of a submission that has been corrected or reopened since."""
    rows = list(assignment.annotations.labels())
    revisions = assignment.edits.filter(kind=Edit.Kind.SUBMIT).values_list("revision", flat=True)
    return any({row.label for row in rows if row.existed_at(revision)} == marks.keys() for revision in revisions)


def standings(pks: Sequence[int], codebook: Codebook, *, with_labels: bool) -> dict[int, Standing]:
    """What the sources brought is given as the codebook's merges have left it."""

    def merged(rows: list[Any]) -> list[Any]:
        return [[start, end, codebook.merged(technique)] for start, end, technique in rows]

    found: dict[int, Standing] = defaultdict(Standing)
    for source in Source.objects.filter(article__in=pks).order_by("pk"):
        source.labels = source.labels and merged(source.labels)
        source.submissions = {author: merged(rows) for author, rows in source.submissions.items()}
        found[source.article_id].sources.append(source)
    work = {one.pk: one for one in Assignment.objects.filter(article__in=pks).select_related("user")}
    for one in work.values():
        found[one.article_id].assignments[one.user_id] = one
    rows = Annotation.objects.filter(assignment__in=work if with_labels else ()).labels().order_by()
    for pk, removed, maker, start, end, technique in rows.values_list(
        "assignment", "removed_in", "author__imported_as", "start", "end", "technique"
    ):
        standing = found[work[pk].article_id]
        if removed is None:
            standing.live[pk].add(Label(start, end, technique))
        if maker and work[pk].is_gold:
            standing.gold_makers.add(maker)
    return found


def plan(
    versions: Iterable[Version], standing: Standing, authors: Authors, *, gold: bool, only: User | None
) -> tuple[list[Work], bool]:
    """Where one text's labels go, and whether they were to be gold but are contested.

    Two people's labels never merge into a gold: they become submissions, for a reviewer. An uploader who may see
    `only` their own labels learns nothing of the others from the result.
    """
    merged: dict[str | None, Work] = {}
    unsettled: set[str | None] = set()
    for version in versions:
        work = merged.setdefault(GOLD if version.is_gold else version.author, Work(None, {}, version.author))
        work.marks.update((Label(*mark[:3]), mark) for mark in version.marks)
        unsettled |= {version.author} if version.is_unsettled else set()
    here = {one.user.username: one for one in standing.assignments.values() if one.user and only in (None, one.user)}
    # Where its author has worked on the text here, a file does not overrule them.
    unsettled |= {name for name, one in here.items() if one.revision}
    is_alone = len(merged) == 1 and unsettled.isdisjoint(merged)
    chosen = merged.get(GOLD) or (next(iter(merged.values())) if is_alone else None)
    contested = gold and bool(merged) and (chosen is None or _is_anothers(standing, chosen))

    planned: dict[User | None, Work] = {}
    for name, work in merged.items():
        # The project's own export, coming back, would double everyone's work.
        same = standing.assignments.get(GOLD) if not name and only is None else here.get(name or "")
        is_here = standing.has(same, work.marks) or bool(name and same and _once_had(same, work.marks))
        if gold and work is chosen and not contested:
            planned[GOLD] = work
        elif not is_here:
            author = authors[name or (work.credit or FILES_GOLD if name is GOLD else UNNAMED)]
            planned.setdefault(author, Work(author, {})).marks.update(work.marks)
    return list(planned.values()), contested and bool(planned)


def _is_anothers(standing: Standing, work: Work) -> bool:
    """Whether the article has a gold that was settled here, or that is some other author's."""
    gold = standing.assignments.get(GOLD)
    if gold is None or not gold.revision:
        return False
    makers = {work.credit, *(mark.maker for mark in work.marks.values())} - {""}
    is_others = bool(makers and standing.gold_makers and makers.isdisjoint(standing.gold_makers))
    return is_others or standing.brought(GOLD) is None


def _fields(work: Work, authors: Authors) -> Iterable[tuple[Label, User | None, str, bool]]:
    """Each label with its author, its comment and whether it is unsure. Labels of one span share the last two."""
    notes = {mark[:2]: (mark.comment, mark.unsure) for mark in work.marks.values() if mark.comment or mark.unsure}
    for label, mark in work.marks.items():
        maker = mark.maker or work.credit
        yield label, work.author or (authors[maker] if maker else None), *notes.get(label[:2], ("", False))


def create_work(pairs: Sequence[tuple[Article, Work]], authors: Authors, uploader: User | None, read: Read) -> None:
    """Create assignments with their imported labels, in bulk. `import_labels` is for one that exists."""
    assignments = Assignment.objects.bulk_create(
        Assignment(
            article=article,
            user=work.author,
            is_gold=work.author is GOLD,
            status=Assignment.Status.SUBMITTED,
            revision=1,
        )
        for article, work in pairs
    )
    edit = Edit(revision=1, kind=Edit.Kind.IMPORT, user=uploader)
    insert_like(edit, ["assignment_id", "request_id"], ((one.pk, uuid4()) for one in assignments))
    rows = defaultdict(list)
    for assignment, (_, work) in zip(assignments, pairs, strict=True):
        for (start, end, technique), author, comment, unsure in _fields(work, authors):
            rows[technique].append((assignment.pk, uuid4(), start, end, author and author.pk, comment, unsure))
    for technique, values in rows.items():
        codebook = pairs[0][0].project.codebook
        row = Annotation(kind=Annotation.Kind.LABEL, technique=technique, answers=implied_answers(codebook, technique))
        row.stored_codebook_id, row.added_in = codebook.hash, 1
        insert_like(row, ["assignment_id", "uid", "start", "end", "author_id", "comment", "unsure"], values)
    search_index.add_work([one.pk for one in assignments], read)
    article_status.refresh_statuses([article for article, _ in pairs])


@idempotent
def import_labels(change: Change, *, work: Work, outdated: set[Label], authors: Authors, read: Read) -> int:
    """Add an assignment's new labels and remove the outdated; return how many were added. Open work stays open."""
    live = list(change.live)
    new = work.marks.keys() - {row.label for row in live}
    if change.assignment.revision == 0:
        change.assignment.status = Assignment.Status.SUBMITTED
    elif not new and not outdated:
        return 0
    change.begin(Edit.Kind.IMPORT)
    spans: set[Span] = {label.span for label in new}
    change.remove([row for row in live if (row.label in outdated if row.technique else row.span in spans)])
    rows = []
    for label, author, comment, unsure in _fields(work, authors):
        if label in new:
            about = {
                "answers": implied_answers(change.codebook, label.technique),
                "author": author,
                "comment": comment,
                "unsure": unsure,
            }
            rows.append(change.row(label.span, Annotation.Kind.LABEL, technique=label.technique, **about))
    change.add(rows, read)
    return len(new)


@idempotent
def take_back_labels(change: Change, *, labels: set[Label], replaced: set[Label]) -> tuple[int, int]:
    """Remove imported labels, and put back those that they `replaced`. Returns the number of each.

    What a person has labelled or deleted since stays so.
    """
    gone = [row for row in change.live.filter(IMPORTED) if row.label in labels]
    latest = {row.label: row for row in change.assignment.annotations.labels().order_by("pk")} if replaced else {}
    imports = set(change.assignment.edits.filter(kind=Edit.Kind.IMPORT).values_list("revision", flat=True))
    back = [row for label, row in latest.items() if label in replaced and row.removed_in in imports]
    if gone or back:
        change.begin(Edit.Kind.TAKE_BACK)
        change.remove(gone)
        change.add(back)
    return len(gone), len(back)
