from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef

from annotator.models.assignments import Assignment
from annotator.models.people import Project, User
from annotator.models.work import Annotation


class SuspectQuerySet(models.QuerySet["Suspect"]):
    def standing(self) -> Self:
        """Those whose label is still there, in work that still settles its article."""
        same = {field: OuterRef(field) for field in ("assignment", "start", "end", "technique")}
        return self.filter(Exists(Annotation.objects.live().filter(**same)), assignment__settles__archived=False)


class Suspect(models.Model):
    """A label that a model confidently disagrees with. A dismissed one is kept, so that it is not raised again."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="suspects")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    technique = models.CharField(max_length=64)
    probability = models.FloatField()  # that the model gives to that technique
    suggested = models.CharField(max_length=64)
    dismissed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    objects = SuspectQuerySet.as_manager()

    class Meta:
        indexes = (models.Index(fields=["probability", "id"], name="suspects_in_order"),)
        constraints = (
            models.UniqueConstraint(fields=["assignment", "start", "end", "technique"], name="one_suspect_per_label"),
        )


class Report(models.Model):
    """A page's figures, for a project that is too large to count while someone waits.

    Each person has their own, since what is counted depends on what they may see.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="reports")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64)  # a hash of the report's name and options
    figures = models.JSONField()
    counted_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["project", "user", "key"], name="one_report_per_key"),)
