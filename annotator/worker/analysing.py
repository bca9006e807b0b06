"""The job that runs a model on a text sent to the API, which is not kept."""

from annotator.models import Job, ModelVersion, Project
from annotator.services.jobs import jobs
from annotator.services.jobs.runner import Work
from annotator.services.labelling import analyses
from annotator.worker.loaded_models import load
from ml.codebooks.codebook import ranked
from ml.errors import Refusal
from ml.progress import Progress
from ml.text.documents import Span
from ml.text.languages import Language


def _analyse(job: Job, progress: Progress) -> None:
    """The text's file is deleted as soon as it is read, so a crash leaves no text behind and allows no retry."""
    try:
        text = analyses.text_file(job).read_bytes().decode()
        analyses.text_file(job).unlink()
    except FileNotFoundError:
        raise Refusal("The analysis was interrupted, and its text was not kept. Send it again.") from None

    from ml.neural.cache import no_caching

    model = load(ModelVersion.objects.get(pk=job.params["version"]), progress).serving(
        Project.objects.get(jobs=job).codebook
    )
    language = Language(job.params["language"])
    found: list[tuple[Span, float | None, dict[str, float]]]
    with no_caching():
        if job.params["spans"] is None:
            found = [*model.propose(text, language)]
        else:
            spans = sorted({Span(*span) for span in job.params["spans"]})
            found = [(span, None, row) for span, row in zip(spans, model.predict(text, spans, language), strict=True)]
        innocent = model.innocent(text, [span for span, *_ in found], language)
    rows = [
        {**span._asdict(), "confidence": confidence, "technique": ranked(techniques)[0], "techniques": techniques}
        | {"is_innocent": is_innocent}
        for (span, confidence, techniques), is_innocent in zip(found, innocent, strict=True)
    ]
    jobs.finish(job, Job.State.DONE, report={"spans": rows})


WORK: dict[str, Work] = {Job.Kind.ANALYSE: _analyse}
