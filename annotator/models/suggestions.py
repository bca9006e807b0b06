"""What models produce, kept apart from people's labels: predictions, suggestions, proposals and embeddings."""

from django.db import models

from annotator.models.articles import Article
from annotator.models.assignments import Assignment
from annotator.models.codebooks import UnderCodebook
from annotator.models.versions import ModelVersion
from annotator.models.work import Annotation
from ml.codebooks.codebook import Codebook, ranked
from ml.codebooks.mapping import mapping
from ml.text.documents import Span


class Prediction(models.Model):
    """A model's output for a whole set of spans: its answer for one depends on the others."""

    assignment = models.ForeignKey(Assignment, models.PROTECT, related_name="predictions")
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="predictions")
    spans_hash = models.CharField(max_length=64)
    spans = models.JSONField()
    # For each span, in the order of the version's techniques. Dropped once superseded: Suggestion has what was shown.
    probabilities = models.JSONField(null=True)
    innocent = models.JSONField(default=list)  # those of its spans for which it suggests “No technique here”
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["assignment", "version", "spans_hash"], name="one_prediction_per_set"),
        )


class Suggestion(UnderCodebook):
    """What the model said of one span, stored when it was first shown. Never a person's label."""

    prediction = models.ForeignKey(Prediction, models.PROTECT, related_name="suggestions")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    techniques = models.JSONField()  # probability by technique
    answers = models.JSONField()  # probability by answer, given its question
    is_innocent = models.BooleanField(default=False)  # “No technique here” was suggested before the techniques
    shown_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["prediction", "start", "end", "stored_codebook"], name="one_suggestion_per_span"
            ),
        )

    @property
    def technique(self) -> str:
        return ranked(self.techniques)[0]

    def outcome(self, annotation: Annotation) -> str:
        """Whether an annotation that was made with this suggestion on screen accepted, corrected or rejected it."""
        if self.is_innocent and annotation.kind == Annotation.Kind.NONE:
            return "accepted"
        suggested = self.technique
        return outcome_of(suggested, suggested if suggested in annotation.chosen else annotation.technique)

    def under(self, codebook: Codebook) -> dict[str, float]:
        """Its probabilities for a codebook's techniques, which may have changed since it was shown."""
        return mapping(self.codebook, codebook).probabilities(self.techniques)


def outcome_of(suggested: str, chosen: str) -> str:
    """Whether a suggested technique was accepted, corrected or rejected. `chosen` is empty for an exit."""
    if not chosen:
        return "rejected"
    return "accepted" if chosen == suggested else "corrected"


class BlindingTrial(models.Model):
    """A first decision on a person's own span whose suggestion was ready, and was shown or withheld by lot."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="trials")
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="trials")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    withheld = models.BooleanField()
    suggested = models.CharField(max_length=64)  # a technique
    decision = models.CharField(max_length=64)  # a technique or an exit
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        db_table = "annotator_trial"
        constraints = (models.UniqueConstraint(fields=["assignment", "start", "end"], name="one_trial_per_span"),)


class ProposalScan(models.Model):
    """A model's search of one article for spans. It can be made again, so it goes with its article."""

    article = models.ForeignKey(Article, models.CASCADE, related_name="scans")
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="scans")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        db_table = "annotator_scan"
        constraints = (models.UniqueConstraint(fields=["article", "version"], name="one_scan_per_version"),)


class Proposal(models.Model):
    """A span that a model found, with the techniques of the model's own codebook. Never a person's label."""

    scan = models.ForeignKey(ProposalScan, models.CASCADE, related_name="proposals")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    confidence = models.FloatField()  # that it is propaganda at all
    technique = models.CharField(max_length=64)  # the likeliest
    techniques = models.JSONField()  # probability by technique

    class Meta:
        ordering = ("start",)

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


class Embedding(models.Model):
    """What an encoder makes of a settled label's span, for finding precedents. It can be made again."""

    annotation = models.OneToOneField(Annotation, models.CASCADE, primary_key=True, related_name="embedding")
    encoder = models.CharField(max_length=16)  # its fingerprint
    vector = models.BinaryField()  # 16-bit floats
