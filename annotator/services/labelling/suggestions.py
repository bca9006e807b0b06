"""The model's suggestion for a span: asking the worker for it, and recording that it was shown."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone
from django.utils.text import capfirst

from annotator.db import locks
from annotator.models import (
    Annotation,
    Article,
    Assignment,
    Job,
    ModelVersion,
    Prediction,
    Project,
    Proposal,
    Suggestion,
    Worker,
)
from annotator.services.jobs import jobs
from annotator.services.labelling import predictions
from annotator.services.labelling.withholding import Withholding
from annotator.services.labelling.work_log import WorkLog
from annotator.services.learning import fitting
from ml.codebooks.codebook import ranked
from ml.text.documents import Span
from propaganda_app.celery import BACKGROUND, SUGGEST

RETRY_AFTER = HELD_UP_AFTER = timedelta(seconds=15)
READING = "The model is reading…"
NO_WORKER = "No worker is running, so there are no suggestions."


@dataclass(frozen=True)
class Waiting:
    """Stands in for a suggestion that is not there, and says why."""

    message: str
    is_trouble: bool = False
    is_final: bool = False  # asking again will not change it
    job: int | None = None  # the id of the job that will bring the suggestion


class Adviser:
    """Finds and asks for suggestions on one assignment. Make one for each request: it caches what it looks up."""

    def __init__(self, rules: Withholding, log: WorkLog | None = None) -> None:
        self.rules, self.assignment, self.version = rules, rules.assignment, rules.version
        self.log = log or WorkLog(rules.assignment)
        self._found: dict[tuple[Span, str], tuple[Suggestion | None, Prediction | None]] = {}
        self.is_put_off = False  # the server is crowded, so `ask` leaves the asking to a later request
        self._is_wanted = False
        self._asked: int | None = None  # the job

    def _stored(self, span: Span) -> tuple[Suggestion | None, Prediction | None]:
        """The suggestion already shown for a span, or else the prediction, for the spans that are marked now."""
        spans = self.log.marked
        key = span, predictions.spans_hash(spans)
        if self.version and key not in self._found:
            of_set = {"prediction__version": self.version.pk, "prediction__spans_hash": key[1]}
            of_set["stored_codebook"] = self.rules.project.stored_codebook_id
            shown = _shown_on(self.assignment, span, **of_set)
            self._found[key] = shown, None if shown else predictions.find(self.assignment, self.version, spans)
        return self._found.get(key, (None, None))

    def ask(self) -> None:
        """Queue a prediction in the transaction that changes the spans, unless a job for them is queued already."""
        self._is_wanted = self.version is not None
        if self.version and not (self.rules.silence or self.is_put_off):
            waiting = Job.objects.filter(kind=Job.Kind.SUGGEST, subject=self.assignment.pk, state=Job.State.QUEUED)
            self._asked = next(iter(waiting.values_list("pk", flat=True)), None) or _enqueue(self.assignment).pk

    def suggest(self, span: Span, *, ask: bool = True) -> Suggestion | Waiting:
        """The suggestion for a marked span, recorded as shown. If there is none yet, `ask` the worker for it."""
        if self.rules.silence:
            return Waiting(self.rules.silence, is_final=True)
        is_decided = any(row.kind != Annotation.Kind.OPEN for row in self.log.on(span))
        held = "" if is_decided else self.rules.until_decided(span)
        if self._is_wanted:  # the spans have only just changed
            return Waiting(held or READING, job=self._asked)
        shown, prediction = self._stored(span)
        techniques = predictions.techniques_at(prediction, span)
        if held and (shown or techniques):
            return Waiting(held, is_final=True)
        if shown:
            return shown
        if prediction and techniques:
            return _record_shown(self.rules, prediction, span, techniques)
        waiting = obstacle(self.rules.project, self.version)
        waiting = waiting or (_waiting_for(_request(self.assignment)) if ask else Waiting(READING))
        return Waiting(held, job=waiting.job) if held else waiting

    def find_shown(self, span: Span, pk: int) -> Suggestion | None:
        """The suggestion that a request says was on screen, if it was made for this span of this work."""
        latest = self._stored(span)[0]
        return latest if latest and latest.pk == pk else _shown_on(self.assignment, span, pk=pk)

    def record_trial(self, span: Span, decision: str) -> None:
        """Record a span's first decision as a blinding trial, if the prediction was ready. Call it before storing."""
        if not self.rules.share or any(row.span == span and row.kind != Annotation.Kind.OPEN for row in self.log.rows):
            return
        shown, prediction = self._stored(span)
        own = predictions.techniques_at(prediction, span)
        if techniques := shown.techniques if shown else own and self.rules.mapping.probabilities(own):
            self.rules.record(span, suggested=ranked(techniques)[0], decision=decision)


def _shown_on(assignment: Assignment, span: Span, **lookups: object) -> Suggestion | None:
    found = Suggestion.objects.filter(prediction__assignment=assignment.pk, **span._asdict(), **lookups)
    return next(iter(found), None)


def _record_shown(
    rules: Withholding, prediction: Prediction, span: Span, own: dict[str, float]
) -> Suggestion | Waiting:
    """`own` is by the version's own techniques. What is shown is by the project's."""
    assignment, codebook, techniques = rules.assignment, rules.project.codebook, rules.mapping.probabilities(own)
    shown = Suggestion(prediction=prediction, **span._asdict(), techniques=techniques, stored_codebook_id=codebook.hash)
    shown.is_innocent = list(span) in prediction.innocent
    shown.answers = codebook.answer_probabilities(techniques)
    with locks.articles(assignment.article.project_id, [assignment.article_id]):
        if not Prediction.objects.filter(pk=prediction.pk).exists():  # it has been superseded since it was read
            return Waiting(READING)
        # Another request may have shown it meanwhile. The update changes nothing, and gives that row's id.
        same = {"unique_fields": ["prediction", "start", "end", "stored_codebook"], "update_fields": ["end"]}
        Suggestion.objects.bulk_create([shown], update_conflicts=True, **same)  # type: ignore[arg-type]
    return shown


def suggest_proposed(rules: Withholding, proposal: Proposal) -> Suggestion | Waiting:
    """The suggestion that came with a proposal, recorded as shown. `rules` are for the version that proposed it."""
    if held := rules.silence or rules.until_decided(proposal.span):
        return Waiting(held, is_final=True)
    assignment, of_scan = rules.assignment, f"scan {proposal.scan_id}"
    same = {"prediction__spans_hash": of_scan, "stored_codebook": rules.project.stored_codebook_id}
    if shown := _shown_on(assignment, proposal.span, **same):
        return shown
    found = {"version_id": proposal.scan.version_id, "spans_hash": of_scan}
    if (prediction := assignment.predictions.filter(**found).first()) is None:
        spans = list(proposal.scan.proposals.values_list("start", "end"))
        with locks.work(assignment):
            prediction = assignment.predictions.get_or_create(**found, defaults={"spans": spans})[0]
    return _record_shown(rules, prediction, proposal.span, proposal.techniques)


def has_worker(queue: str) -> bool:
    return Worker.objects.alive(queue).exists()


def obstacle(project: Project, version: ModelVersion | None) -> Waiting | None:
    """Why no suggestion can be made at all: there is no worker, or no model yet. None if one can."""
    if not has_worker(SUGGEST if version else BACKGROUND):
        return Waiting(NO_WORKER, is_trouble=True)
    if version:
        return None
    if project.starter_due_at:
        return being_made("a model for this codebook", fitting.last_fitting(project))
    return being_made("the first model", Job.objects.filter(kind=Job.Kind.STARTER).first())


def being_made(model: str, job: Job | None) -> Waiting:
    """How far the job that makes a starter has got."""
    if job and job.state == Job.State.FAILED:
        return Waiting(f"{capfirst(model)} could not be made, and will be tried again. {job.error}", is_trouble=True)
    return Waiting(f"Making {model}. {job.stage if job and job.stage and not job.is_finished else 'Starting'}…")


def _enqueue(assignment: Assignment) -> Job:
    """Queue a prediction. The job reads the assignment's spans when it starts, so it also covers later changes."""
    return jobs.enqueue(Job.Kind.SUGGEST, project_id=assignment.article.project_id, subject=assignment.pk)


def _request(assignment: Assignment) -> Job:
    """The assignment's unfinished prediction job, or a new one. One that failed is repeated only after RETRY_AFTER."""
    job = jobs.latest(Job.Kind.SUGGEST, assignment.pk)
    has_rested = job and job.finished_at and job.finished_at < timezone.now() - RETRY_AFTER
    return _enqueue(assignment) if job is None or job.state == Job.State.DONE or has_rested else job


def _waiting_for(job: Job) -> Waiting:
    if job.state == Job.State.FAILED:
        return Waiting(f"The model failed. {job.error}", is_trouble=True)
    if job.state == Job.State.QUEUED and job.created_at < timezone.now() - HELD_UP_AFTER:
        return Waiting("Suggestions are held up.", is_trouble=True)
    return Waiting(f"{job.stage}…" if job.stage else READING, job=job.pk)


def look_ahead(rules: Withholding, following: Article | None) -> None:
    """When an article is opened, have the workers load the model and encode this article and the `following` one."""
    assignment, version = rules.assignment, rules.version
    if version is None or assignment.article.is_passage or obstacle(rules.project, version):
        return
    if version.serves(assignment.article.written_in):
        _request(assignment)
    for article in filter(None, [assignment.article, following]):
        if version.serves(article.written_in):
            prepare(article, version)


def prepare(article: Article, version: ModelVersion) -> Job:
    """The job that encodes an article and scans it for proposals. It is queued only if there is none on record."""
    return jobs.latest(Job.Kind.PREPARE, article.pk, version.folder_name) or jobs.enqueue(
        Job.Kind.PREPARE, project_id=article.project_id, subject=article.pk, title=version.folder_name
    )
