"""Labels whose technique was split or retired. They stay as they are until a person decides what each one is."""

from copy import copy
from uuid import UUID

from django.db.models import QuerySet

from annotator.models import Annotation, Edit, Project, User
from annotator.services import access
from annotator.services.labelling.changes import Change, Conflict, idempotent
from annotator.services.labelling.walk import implied_answers
from annotator.services.learning import fitting
from ml.codebooks.codebook import EXITS
from ml.errors import Refusal


def waiting(user: User, project: Project) -> QuerySet[Annotation]:
    """Those that a user can decide: their own, and for a reviewer all that they may see."""
    codebook = project.codebook
    settled = [id for id in codebook.known if codebook.merged(id) in codebook.techniques]
    if len(settled) == len(codebook.known) and not project.codebook_changes.exists():
        return Annotation.objects.none()
    labels = Annotation.objects.live().labels().exclude(technique__in=settled)
    return labels.filter(assignment__in=access.visible_work(user, project).values("pk"))


@idempotent
def decide(change: Change, *, uid: UUID, saw: str, decision: str) -> None:
    """Give such a label a technique or an exit, also in submitted work. `saw` is the technique that it had."""
    codebook = change.codebook
    old = next((row for row in change.log.live if row.uid == uid and row.technique == saw), None)
    if old is None or saw in codebook.techniques:
        raise Conflict("Somebody has dealt with this label meanwhile.")
    if decision not in codebook.techniques and decision not in EXITS:
        raise Refusal("That is not one of the codebook’s techniques.")
    others = [row.technique for row in change.log.on(old.span) if row is not old]
    change.begin(Edit.Kind.DECIDE)
    change.remove([old])
    fitting.note_decision(change.assignment.article, saw)
    if decision in others or (others and decision in EXITS):  # the span's other labels say all there is to say
        return
    new = copy(old)
    new.kind, new.technique = (decision, "") if decision in EXITS else (Annotation.Kind.LABEL, decision)
    new.answers = implied_answers(codebook, new.technique)
    new.merged_from, new.suggestion, new.author, new.stored_codebook_id = "", None, change.user, codebook.hash
    change.add([new])


@idempotent
def take_back(change: Change, *, request: UUID) -> None:
    """Put the label that one's own `request` decided back on the list, unless its span has been changed since."""
    edits = change.assignment.edits.filter(kind=Edit.Kind.DECIDE, user=change.user)
    if (edit := edits.filter(request_id=request).first()) is None:
        raise Refusal("There is no such decision of yours.")
    (old,) = [row for row in change.log.rows if row.removed_in == edit.revision]
    then = [row for row in change.log.rows if row.span == old.span and row.existed_at(edit.revision)]
    if {row.pk for row in then} != {row.pk for row in change.log.on(old.span)}:
        raise Conflict("This span has been changed since, so the decision was not taken back.")
    change.begin(Edit.Kind.UNDECIDE)
    change.remove([row for row in then if row.added_in == edit.revision])
    change.add([old])
    fitting.note_decision(change.assignment.article, old.technique)
