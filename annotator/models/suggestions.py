from django.db import models

from annotator.models.versions import ModelVersion
from annotator.models.work import Annotation, Assignment
from ml.measures import ranked


class Prediction(models.Model):
    """A model's output for a whole set of spans: its answer for one depends on the others."""

    assignment = models.ForeignKey(Assignment, models.PROTECT, related_name="predictions")
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="predictions")
    spans_hash = models.CharField(max_length=64)
    spans = models.JSONField()
    # By technique, for each span. Dropped once superseded: what was shown lives on in Suggestion.
    probabilities = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["assignment", "version", "spans_hash"], name="one_prediction_per_set"),
        )


class Suggestion(models.Model):
    """What the model said of one span, stored when it was first shown. Never a person's label."""

    prediction = models.ForeignKey(Prediction, models.PROTECT, related_name="suggestions")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    techniques = models.JSONField()  # probability by technique
    answers = models.JSONField()  # probability by answer, given its question
    shown_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["prediction", "start", "end"], name="one_suggestion_per_span"),)

    @property
    def technique(self) -> str:
        return ranked(self.techniques)[0]

    def outcome(self, annotation: Annotation) -> str:
        """What a decision that was made with this on screen did with it."""
        if annotation.kind != Annotation.Kind.LABEL:
            return "rejected"
        return "accepted" if annotation.technique == self.technique else "corrected"
