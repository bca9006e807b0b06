"""Looking for likely mistakes, and a reviewer's word on each."""

from collections.abc import Iterable
from contextlib import suppress

from annotator.models import Annotation, Assignment, Job, Project, User
from annotator.models.audits import Suspect
from annotator.services import locks, snapshots, surveys
from ml.comparison import TRAIN
from ml.errors import Refusal
from ml.mistakes import Doubt

MOST_CHARACTERS = 2_500_000  # that a fold's model learns from, which bounds the time of a fit; PTC train fits in


def start_audit(*, project: Project, user: User) -> Job:
    if not Annotation.objects.live().labels().filter(assignment__settles__in=project.articles.settled()).exists():
        raise Refusal("There is nothing to check yet: no settled article has a labelled span.")
    return surveys.start(Job.Kind.AUDIT, project=project, user=user)


def teaching_articles(project: Project) -> list[int]:
    """Of what a retraining would learn from, the project's own first and the newest first."""
    articles = snapshots.articles_by_role(project)[TRAIN].order_by("-pk").values_list("pk", "length")
    chosen, characters = [], 0
    for pk, length in [*articles.filter(project=project), *articles.exclude(project=project)]:
        if characters + length <= MOST_CHARACTERS:
            chosen.append(pk)
            characters += length
    return chosen


def store_doubts(assignment: int, doubts: Iterable[Doubt]) -> None:
    with suppress(Assignment.DoesNotExist, locks.Gone), locks.work(Assignment.objects.get(pk=assignment)):
        Suspect.objects.filter(assignment=assignment, dismissed_by=None).delete()
        found = (
            Suspect(assignment_id=assignment, **d.label._asdict(), suggested=d.suggested, probability=d.probability)
            for d in doubts
        )
        Suspect.objects.bulk_create(found, ignore_conflicts=True)


def set_dismissed(*, suspect: Suspect, user: User, dismissed: bool) -> None:
    Suspect.objects.filter(pk=suspect.pk).update(dismissed_by=user if dismissed else None)
