"""Ask the worker for predictions, and keep what was shown."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from annotator.models import (
    Annotation,
    Article,
    Assignment,
    Job,
    ModelVersion,
    Prediction,
    Proposal,
    Suggestion,
    Worker,
)
from annotator.models.prepared import first, prepared
from annotator.services import jobs, locks
from annotator.services.withholding import Rules
from ml.documents import Span
from ml.measures import ranked
from ml.taxonomy import TAXONOMY
from propaganda_app.celery import BACKGROUND, SUGGEST

RETRY_AFTER = HELD_UP_AFTER = timedelta(seconds=15)
PREDICTIONS_KEPT = 3  # whole, for each assignment, so that undo finds its suggestions ready
READING = "The model is reading…"
NO_WORKER = "No worker is running, so there are no suggestions."


@dataclass(frozen=True)
class Waiting:
    """Why there is no suggestion."""

    message: str
    is_trouble: bool = False
    is_final: bool = False  # asking again will not change it
    job: int | None = field(default=None, repr=False)  # that it waits for; no part of what is shown


@prepared
def _marked(assignment: int) -> QuerySet[Annotation, tuple[int, int]]:
    return Annotation.objects.filter(assignment=assignment).live().marked().values_list("start", "end")


@prepared
def _decisions(assignment: int, start: int, end: int) -> QuerySet[Annotation, int]:
    rows = Annotation.objects.filter(assignment=assignment).live().on(Span(start, end))
    return rows.exclude(kind=Annotation.Kind.OPEN).values_list("pk", flat=True)


@prepared
def _ever_decided(assignment: int, start: int, end: int) -> QuerySet[Annotation, int]:
    rows = Annotation.objects.filter(assignment=assignment).on(Span(start, end))
    return rows.exclude(kind=Annotation.Kind.OPEN).values_list("pk", flat=True)[:1]


@prepared
def _predictions(assignment: int, version: int, spans_hash: str) -> QuerySet[Prediction]:
    return Prediction.objects.filter(assignment=assignment, version=version, spans_hash=spans_hash)


@prepared
def _whole_predictions(assignment: int) -> QuerySet[Prediction, int]:
    whole = Prediction.objects.filter(assignment=assignment, probabilities__isnull=False)
    return whole.order_by("-created_at").values_list("pk", flat=True)


@prepared
def _suggestions(prediction: int, start: int, end: int) -> QuerySet[Suggestion]:
    return Suggestion.objects.filter(prediction=prediction, start=start, end=end)


@prepared
def _suggestion(pk: int, assignment: int, start: int, end: int) -> QuerySet[Suggestion]:
    return Suggestion.objects.filter(pk=pk, prediction__assignment=assignment, start=start, end=end)


@prepared
def _workers(queue: str) -> QuerySet[Worker, int]:
    return Worker.objects.alive(queue).values_list("pk", flat=True)[:1]


@prepared
def _latest_job(kind: str, subject: int, title: str) -> QuerySet[Job]:
    return Job.objects.filter(kind=kind, subject=subject, title=title)[:1]


def latest_job(kind: Job.Kind, subject: int, title: str = "") -> Job | None:
    return first(_latest_job(kind, subject, title))


@prepared
def _unfinished(job: int) -> QuerySet[Job, int]:
    return Job.objects.filter(pk=job).unfinished().values_list("pk", flat=True)


def has_ended(job: int) -> bool:
    return not _unfinished(job)


def has_worker(queue: str) -> bool:
    return bool(_workers(queue))


def spans_of(assignment: Assignment) -> list[Span]:
    return sorted({Span(*pair) for pair in _marked(assignment.pk)})


def find_shown(assignment: Assignment, span: Span, pk: int) -> Suggestion | None:
    """Only one that was made for this span of this work."""
    return first(_suggestion(pk, assignment.pk, *span))


def _hash(spans: Sequence[Span]) -> str:
    return hashlib.sha256(json.dumps(spans).encode()).hexdigest()


def find_prediction(assignment: Assignment, version: ModelVersion, spans: Sequence[Span]) -> Prediction | None:
    prediction = first(_predictions(assignment.pk, version.pk, _hash(spans)))
    return prediction if prediction and prediction.probabilities is not None else None


def store_prediction(
    assignment: Assignment, version: ModelVersion, spans: Sequence[Span], probabilities: Sequence[Mapping[str, float]]
) -> None:
    rows = [[float(f"{row[technique]:.4g}") for technique in TAXONOMY.techniques] for row in probabilities]
    prediction = Prediction(
        assignment=assignment, version=version, spans_hash=_hash(spans), spans=spans, probabilities=rows
    )
    with suppress(locks.Gone), locks.work(assignment):
        Prediction.objects.bulk_create(
            [prediction],
            update_conflicts=True,
            unique_fields=["assignment", "version", "spans_hash"],
            update_fields=["probabilities", "created_at"],
        )
        if pks := _whole_predictions(assignment.pk)[PREDICTIONS_KEPT:]:
            superseded = Prediction.objects.filter(pk__in=pks)
            superseded.filter(suggestions=None).delete()
            superseded.update(probabilities=None)


def _predicted(prediction: Prediction | None, span: Span) -> dict[str, float] | None:
    if prediction is None or not prediction.probabilities or list(span) not in prediction.spans:
        return None
    return dict(zip(TAXONOMY.techniques, prediction.probabilities[prediction.spans.index(list(span))], strict=True))


def _shown(
    assignment: Assignment, prediction: Prediction, span: Span, techniques: Mapping[str, float]
) -> Suggestion | Waiting:
    if shown := first(_suggestions(prediction.pk, *span)):
        return shown
    shown = Suggestion(prediction=prediction, **span._asdict(), techniques=techniques)
    shown.answers = TAXONOMY.answer_probabilities(techniques)
    with locks.work(assignment):
        if prediction not in _predictions(assignment.pk, prediction.version_id, prediction.spans_hash):  # superseded
            return Waiting(READING)
        if meanwhile := first(_suggestions(prediction.pk, *span)):
            return meanwhile
        shown.save()
    return shown


def suggest(rules: Rules, span: Span, spans: Sequence[Span], *, ask: bool = True) -> Suggestion | Waiting:
    """The suggestion for one of the assignment's spans, recorded as shown. If there is none yet, `ask` for it."""
    assignment, version = rules.assignment, rules.version
    if rules.silence:
        return Waiting(rules.silence, is_final=True)
    held = rules.until_decided(span)
    if held and _decisions(assignment.pk, *span):
        held = ""
    prediction = find_prediction(assignment, version, spans) if version else None
    if prediction is None or not (techniques := _predicted(prediction, span)):
        waiting = obstacle(version) or (_waiting_for(_request(assignment)) if ask else Waiting(READING))
        return Waiting(held, job=waiting.job) if held else waiting
    return Waiting(held, is_final=True) if held else _shown(assignment, prediction, span, techniques)


def suggest_proposed(rules: Rules, proposal: Proposal) -> Suggestion | Waiting:
    """The path that came with a proposal, recorded as shown. The `rules` are for the version that proposed it."""
    if held := rules.silence or rules.until_decided(proposal.span):
        return Waiting(held, is_final=True)
    assignment, version, spans_hash = rules.assignment, proposal.scan.version_id, f"scan {proposal.scan_id}"
    prediction = first(_predictions(assignment.pk, version, spans_hash))
    if prediction is None:
        found = {"version_id": version, "spans_hash": spans_hash}
        spans = list(proposal.scan.proposals.values_list("start", "end"))
        with locks.work(assignment):
            prediction = assignment.predictions.get_or_create(**found, defaults={"spans": spans})[0]
    return _shown(assignment, prediction, proposal.span, proposal.techniques)


def record_trial(rules: Rules, span: Span, decision: str) -> None:
    """Call it before a decision is stored. Shown or withheld, a span's first counts if the model's was ready."""
    if rules.version is None or not rules.share or _ever_decided(rules.assignment.pk, *span):
        return
    if techniques := _predicted(find_prediction(rules.assignment, rules.version, spans_of(rules.assignment)), span):
        rules.record(span, suggested=ranked(techniques)[0], decision=decision)


def obstacle(version: ModelVersion | None) -> Waiting | None:
    """What keeps any suggestion from being made."""
    if not has_worker(SUGGEST if version else BACKGROUND):
        return Waiting(NO_WORKER, is_trouble=True)
    if version:
        return None
    job = Job.objects.filter(kind=Job.Kind.STARTER).first()
    if job and job.state == Job.State.FAILED:
        return Waiting(f"The first model could not be made, and will be tried again. {job.error}", is_trouble=True)
    return Waiting(f"Making the first model. {job.stage if job and job.stage else 'Starting'}…")


def _request(assignment: Assignment) -> Job:
    """One job at a time for each assignment. It reads the spans when it starts."""
    job = latest_job(Job.Kind.SUGGEST, assignment.pk)
    has_rested = job and job.finished_at and job.finished_at < timezone.now() - RETRY_AFTER
    if job is None or job.state == Job.State.DONE or has_rested:
        return jobs.enqueue(Job.Kind.SUGGEST, project=assignment.article.project, subject=assignment.pk)
    return job


def _waiting_for(job: Job) -> Waiting:
    if job.state == Job.State.FAILED:
        return Waiting(f"The model failed. {job.error}", is_trouble=True)
    if job.state == Job.State.QUEUED and job.created_at < timezone.now() - HELD_UP_AFTER:
        return Waiting("Suggestions are held up.", is_trouble=True)
    return Waiting(f"{job.stage}…" if job.stage else READING, job=job.pk)


def look_ahead(rules: Rules, following: Article | None) -> None:
    """An article has been opened: load the model, and read the article and the next before they are marked."""
    assignment, version = rules.assignment, rules.version
    if version is None or obstacle(version):
        return
    _request(assignment)
    for article in filter(None, [assignment.article, following]):
        prepare(article, version)


def prepare(article: Article, version: ModelVersion) -> Job:
    """The job that encodes an article and scans it for spans. It is made once for as long as jobs are kept."""
    return latest_job(Job.Kind.PREPARE, article.pk, version.folder_name) or jobs.enqueue(
        Job.Kind.PREPARE, project_id=article.project_id, subject=article.pk, title=version.folder_name
    )
