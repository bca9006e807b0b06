"""Storing and finding predictions: a model's probabilities for all the marked spans of an assignment at once."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

from annotator.db import locks
from annotator.models import Annotation, Assignment, ModelVersion, Prediction
from ml.text.documents import Span

KEPT = 3  # with their probabilities, for each assignment, so that undo finds its suggestions ready


def spans_of(assignment: Assignment) -> list[Span]:
    """The spans that are marked in an assignment at present."""
    marked = Annotation.objects.filter(assignment=assignment.pk).live().marked().order_by()
    return sorted({Span(*pair) for pair in marked.values_list("start", "end")})


def spans_hash(spans: Sequence[Span]) -> str:
    return hashlib.sha256(json.dumps(spans).encode()).hexdigest()


def find(assignment: Assignment, version: ModelVersion, spans: Sequence[Span]) -> Prediction | None:
    found = version.predictions.filter(assignment=assignment.pk, spans_hash=spans_hash(spans))
    return next((prediction for prediction in found if prediction.probabilities is not None), None)


def store(
    assignment: Assignment,
    version: ModelVersion,
    spans: Sequence[Span],
    probabilities: Sequence[Mapping[str, float]],
    innocent: Sequence[Span] = (),
) -> None:
    """Store a prediction. All but the newest few lose their probabilities, or are deleted if they were never shown."""
    rows = [[float(f"{row[technique]:.4g}") for technique in version.codebook.techniques] for row in probabilities]
    prediction = Prediction(
        assignment=assignment,
        version=version,
        spans_hash=spans_hash(spans),
        spans=spans,
        probabilities=rows,
        innocent=innocent,
    )
    with suppress(locks.Gone), locks.work(assignment):
        Prediction.objects.bulk_create(
            [prediction],
            update_conflicts=True,
            unique_fields=["assignment", "version", "spans_hash"],
            update_fields=["probabilities", "created_at"],
        )
        whole = Prediction.objects.filter(assignment=assignment.pk, probabilities__isnull=False).order_by("-created_at")
        shown = dict(whole.values_list("pk", "suggestions"))
        superseded = list(shown)[KEPT:]
        if unseen := [pk for pk in superseded if shown[pk] is None]:
            Prediction.objects.filter(pk__in=unseen).delete()
        if seen := [pk for pk in superseded if shown[pk] is not None]:
            Prediction.objects.filter(pk__in=seen).update(probabilities=None)


def techniques_at(prediction: Prediction | None, span: Span) -> dict[str, float] | None:
    """The probability of each of its version's own techniques, if the prediction has the span."""
    if prediction is None or not prediction.probabilities or list(span) not in prediction.spans:
        return None
    row = prediction.probabilities[prediction.spans.index(list(span))]
    return dict(zip(prediction.version.codebook.techniques, row, strict=True))
