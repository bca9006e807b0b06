"""The content of an assignment: its annotations, and the edits that added and removed them."""

import uuid
from typing import Self

from django.db import models
from django.db.models import F, Q

from annotator.models.assignments import Assignment
from annotator.models.codebooks import UnderCodebook
from annotator.models.people import User
from ml.codebooks.mapping import OR
from ml.text.documents import Label, Span


class Edit(models.Model):
    """One change to an assignment, which gives it its next revision. Insert only: undoing is another edit."""

    class Kind(models.TextChoices):
        MARK = "mark"
        LABEL = "label"
        DELETE = "delete"
        UNDO = "undo"
        REDO = "redo"
        SUBMIT = "submit"
        REOPEN = "reopen"
        IMPORT = "import"
        TAKE_BACK = "take-back"
        MOVE = "move"
        NOTE = "note"
        SETTLE = "settle"  # a reviewer's ruling on a dispute
        SEND_BACK = "send-back"
        MERGE = "merge"  # the codebook has merged techniques, or has undone that
        DECIDE = "decide"  # on a label whose technique was split or retired
        UNDECIDE = "undecide"

    assignment = models.ForeignKey(Assignment, models.PROTECT, related_name="edits")
    revision = models.PositiveIntegerField()
    kind = models.CharField(max_length=16, choices=Kind)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="edits")  # null from the command line
    request_id = models.UUIDField(default=uuid.uuid4)
    request_hash = models.CharField(max_length=64, blank=True)  # of an API request, to tell a repeat from a reused id
    tab = models.CharField(max_length=32, blank=True)  # the opening of the editor that it came from
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["assignment", "revision"], name="one_edit_per_revision"),
            models.UniqueConstraint(fields=["assignment", "request_id"], name="one_edit_per_request"),
        )


class Origin(models.TextChoices):
    """Where the answer to a question came from."""

    PERSON = "person"
    MODEL = "model"  # accepted from the suggestion
    IMPLIED = "implied"  # by a direct key or an import


class AnnotationQuerySet(models.QuerySet["Annotation"]):
    def live(self) -> Self:
        return self.filter(removed_in=None)

    def labels(self) -> Self:
        return self.exclude(technique="")  # unlike the kind, it is in the index of live rows

    def marked(self) -> Self:
        """Without rejected proposals, which nobody marked."""
        return self.exclude(proposed=True, kind=Annotation.Kind.NONE)

    def on(self, span: Span) -> Self:
        return self.filter(start=span.start, end=span.end)


class Annotation(UnderCodebook):
    """A span with one decision about it. Only `removed_in` is ever updated."""

    class Kind(models.TextChoices):
        OPEN = "open"  # marked, not decided yet
        LABEL = "label"
        NONE = "none"  # the tree's two exits
        UNJUDGEABLE = "unjudgeable"

    assignment = models.ForeignKey(Assignment, models.PROTECT, related_name="annotations")
    uid = models.UUIDField(default=uuid.uuid4)  # shared with the copies that undo and redo make
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    kind = models.CharField(max_length=16, choices=Kind)
    technique = models.CharField(max_length=64, blank=True)
    merged_from = models.TextField(blank=True)  # see `chosen`
    answers = models.JSONField(default=list)  # {question, answer, origin}, from the root down
    suggestion = models.ForeignKey("Suggestion", models.PROTECT, null=True, related_name="annotations")  # on screen
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="annotations")  # null where imported
    # These three are alike on all rows of a span.
    comment = models.TextField(blank=True)
    unsure = models.BooleanField(default=False)
    proposed = models.BooleanField(default=False)  # the model found the span
    added_in = models.PositiveIntegerField()
    removed_in = models.PositiveIntegerField(null=True)

    objects = AnnotationQuerySet.as_manager()

    class Meta:
        ordering = ("start", "-end", "technique")
        constraints = (
            models.CheckConstraint(condition=Q(start__lt=F("end")), name="span_is_not_empty"),
            models.CheckConstraint(
                condition=Q(kind="label") & ~Q(technique="") | ~Q(kind="label") & Q(technique=""),
                name="only_labels_have_a_technique",
            ),
            models.UniqueConstraint(
                fields=["assignment", "start", "end", "technique"],
                condition=Q(removed_in=None),
                name="one_live_row_per_technique",
            ),
        )

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def label(self) -> Label:
        return Label(self.start, self.end, self.technique)

    @property
    def chosen(self) -> list[str]:
        """The techniques that its author chose: its own, or those that a merge has made into its own."""
        return self.merged_from.split(OR) if self.merged_from else [self.technique] if self.technique else []

    @property
    def is_rejection(self) -> bool:
        return self.proposed and self.kind == self.Kind.NONE

    def existed_at(self, revision: int) -> bool:
        return self.added_in <= revision and (self.removed_in is None or revision < self.removed_in)
