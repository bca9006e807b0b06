"""What has changed in the guideline since a person last read it."""

from annotator.models import GuidelineReading, Project, User
from annotator.models.codebooks import codebook_of
from ml.codebooks.codebook import Codebook


def last_read(user: User, project: Project) -> Codebook:
    """The codebook that a person knows. One who has not read the guideline knows that of the day they signed up."""
    if reading := project.guideline_readings.filter(user=user).first():
        return reading.codebook
    since = project.codebook_changes.filter(created_at__gt=user.date_joined).values_list("stored_before", flat=True)
    return codebook_of(since.last() or project.stored_codebook_id)


def note_read(user: User, project: Project) -> None:
    reading = GuidelineReading(project=project, user=user, stored_codebook_id=project.stored_codebook_id)
    same = {"unique_fields": ["project", "user"], "update_fields": ["stored_codebook"]}
    GuidelineReading.objects.bulk_create([reading], update_conflicts=True, **same)  # type: ignore[arg-type]
