"""The history of a project's codebook, and how far each person has read it."""

from django.db import models

from annotator.models.codebooks import StoredCodebook, UnderCodebook, codebook_of
from annotator.models.people import Project, User
from ml.codebooks.codebook import Codebook


class CodebookChange(UnderCodebook):
    """One change of a project's codebook, which led to its `codebook`. Insert only: undoing is another change."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="codebook_changes")
    number = models.PositiveIntegerField()  # from 1 in each project
    stored_before = models.ForeignKey(StoredCodebook, models.PROTECT, related_name="+", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")  # null from the command line
    reason = models.TextField(blank=True)
    undoes = models.OneToOneField("self", models.PROTECT, null=True, related_name="undone_by")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("-number",)
        constraints = (models.UniqueConstraint(fields=["project", "number"], name="one_codebook_change_per_number"),)

    @property
    def before(self) -> Codebook:
        return codebook_of(self.stored_before_id)


class GuidelineReading(UnderCodebook):
    """The codebook that a person saw when they last read the guideline."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="guideline_readings")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["project", "user"], name="one_reading_per_person"),)
