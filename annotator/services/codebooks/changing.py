"""Changing a project's codebook: what a change would do to the labels, making it, and undoing it."""

from collections import Counter
from typing import NamedTuple

from django.db.models import Count, Max

from annotator.db import locks
from annotator.models import Annotation, CodebookChange, Project, User
from annotator.models.codebooks import store_codebook
from annotator.services.codebooks import readings, relabelling
from annotator.services.labelling.changes import Conflict
from annotator.services.learning import fitting
from ml.codebooks import edits, undoing
from ml.codebooks.codebook import Codebook
from ml.codebooks.starter import Example
from ml.errors import Refusal
from ml.text.stored_text import storable

LONGEST_REASON = 2000


class Effect(NamedTuple):
    """What a change does to the project's labels, in everybody's work and the gold."""

    relabelled: Counter[tuple[str, str]]  # by the technique that they have and the one that they get
    to_decide: Counter[str]  # by their technique, which leaves the tree
    settled: Counter[str]  # that needed a person, and whose technique comes back
    moved: Counter[str]  # that keep their technique, which is reached by other answers


def effect(project: Project, new: Codebook) -> Effect:
    old, found = project.codebook, Effect(Counter(), Counter(), Counter(), Counter())
    labels = Annotation.objects.live().labels().filter(assignment__article__project=project).order_by()
    counts = labels.values_list("technique", "merged_from").annotate(Count("pk"))
    for technique, merged_from, count in counts:
        for outcome in {
            new.merged(chosen) for chosen in Annotation(technique=technique, merged_from=merged_from).chosen
        }:
            if outcome != technique:
                found.relabelled[technique, outcome] += count
            elif technique not in old.techniques:
                found.settled.update({technique: count} if technique in new.techniques else {})
            elif technique not in new.techniques:
                found.to_decide[technique] += count
            elif old.lineage(technique) != new.lineage(technique):
                found.moved[technique] += count
    return found


def change(
    *,
    project: Project,
    user: User | None,
    to: Codebook,
    seen: Codebook,
    reason: str = "",
    undoes: CodebookChange | None = None,
) -> CodebookChange:
    """Give the project a new codebook, which was made from the one that the user has `seen`.

    Only a project without labels can get one that lacks some of its techniques' ids.
    """
    if len(reason) > LONGEST_REASON:
        raise Refusal(f"A reason can have {LONGEST_REASON:,} characters.")
    with locks.project(project.pk):
        project.refresh_from_db(fields=["stored_codebook"])
        if project.codebook != seen:
            raise Conflict("The codebook was changed meanwhile, so nothing was done. Look at it, and try again.")
        require_possible(project, to)
        last = project.codebook_changes.aggregate(last=Max("number", default=0))["last"]
        about = {"user": user, "reason": storable(reason).strip(), "undoes": undoes, "stored_before_id": seen.hash}
        reader = user if user and readings.last_read(user, project) == seen else None
        project.stored_codebook = store_codebook(to)
        project.save(update_fields=["stored_codebook"])
        if reader:  # who need not be told of their own change
            readings.note_read(reader, project)
        made = project.codebook_changes.create(number=last + 1, stored_codebook=project.stored_codebook, **about)
        if has_merged := relabelling.has_merged(seen, to):
            relabelling.queue(project, user)
        fitting.note_new_codebook(project)
    if has_merged:
        relabelling.begin(project, user)
    return made


def require_possible(project: Project, new: Codebook) -> None:
    if new == project.codebook:
        raise Refusal("That would change nothing.")
    if is_replacement(project.codebook, new) and has_labels(project):
        raise Refusal("The project has labels, so its codebook can be edited, but not replaced.")


def add_example(*, label: Annotation, user: User) -> bool:
    """Add a label's span, in its sentence, to its technique's examples. Returns False if it is one already."""
    article = label.assignment.article
    example, project = str(Example.at(article.text, label.span, article.written_in)), article.project
    with locks.project(project.pk):
        project.refresh_from_db(fields=["stored_codebook"])
        new = edits.add_example(project.codebook, label.technique, example)
        if is_new := new != project.codebook:
            change(project=project, user=user, to=new, seen=project.codebook)
    return is_new


def is_replacement(before: Codebook, after: Codebook) -> bool:
    """Whether `after` is another codebook, and not an edit of `before`, which would keep every technique's id."""
    return not before.known.keys() <= after.known.keys()


def has_labels(project: Project) -> bool:
    return Annotation.objects.live().labels().filter(assignment__article__project=project).exists()


def without(made: CodebookChange, now: Codebook) -> Codebook:
    """The codebook `now`, with this change undone. Pass it to `change`, together with the change that it `undoes`."""
    if CodebookChange.objects.filter(undoes=made).exists():
        raise Refusal("That change has been undone already.")
    if not (is_replacement(made.before, made.codebook) or is_replacement(made.codebook, now)):
        return undoing.undo(made.before, made.codebook, now)
    if now != made.codebook:
        raise Refusal(f"The codebook has been changed or replaced since. {undoing.LATER_FIRST}")
    return made.before
