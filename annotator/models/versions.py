"""Trained models: the snapshots that they learn from, their versions, and which one is active."""

from pathlib import Path

from django.conf import settings
from django.db import models
from django.db.models import Q

from annotator.models.codebooks import UnderCodebook
from annotator.models.people import Project, User
from ml.errors import Refusal
from ml.recipes import STARTER
from ml.text.languages import Language


class Snapshot(models.Model):
    """The revisions that a training run reads, frozen as one JSONL file named by its hash."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="snapshots")
    hash = models.CharField(max_length=64)
    articles = models.PositiveIntegerField()  # these three count the training part
    labels = models.PositiveIntegerField()
    characters = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def path(self) -> Path:
        return Path(settings.DATA_DIR, "snapshots", f"{self.hash}.jsonl")


class ModelVersion(UnderCodebook):
    """A trained model. The row stays for ever, also when its files are removed for space.

    The shared starter belongs to no project: it serves each until that activates another, such as a starter of its own.
    """

    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="versions")
    number = models.PositiveIntegerField()
    recipe = models.CharField(max_length=64)
    folder_name = models.CharField(max_length=64, unique=True)
    labels = models.PositiveIntegerField()  # trained on
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="versions")
    job = models.OneToOneField("Job", models.PROTECT, null=True, related_name="version")
    compared_with = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    scores = models.JSONField(null=True)  # from ml.measures.comparison.compare
    languages = models.JSONField(default=list)  # the codes of those in which its output is shown
    verdict = models.TextField(blank=True)
    usual_confidence = models.FloatField(default=0.5)  # from which its proposals count
    took_over = models.BooleanField(default=False)  # by itself, when it was made
    created_at = models.DateTimeField(auto_now_add=True)
    removed_at = models.DateTimeField(null=True)
    restored_at = models.DateTimeField(null=True)  # by installing its zip again

    class Meta:
        ordering = ("-number",)
        constraints = (
            models.UniqueConstraint(fields=["project", "number"], name="one_version_per_number"),
            models.UniqueConstraint(fields=["number"], condition=Q(project=None), name="one_starter"),
        )

    def __str__(self) -> str:
        return f"v{self.number} {self.recipe}" if self.project_id else self.recipe

    @property
    def is_starter(self) -> bool:
        return self.recipe == STARTER

    def serves(self, language: Language) -> bool:
        return language.code in self.languages

    @property
    def folder(self) -> Path:
        return Path(settings.DATA_DIR, "models", self.folder_name)

    def require_files(self) -> None:
        if self.removed_at:
            raise Refusal(f"The files of {self} were removed to save space.")


class Activation(models.Model):
    """The choice of a project's active version. Insert only: the latest counts, so a rollback is another one."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="activations")
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="activations")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")  # null where nobody clicked
    created_at = models.DateTimeField(auto_now_add=True)
