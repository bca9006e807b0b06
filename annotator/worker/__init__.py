"""What each kind of job does. Only this package imports ml.neural, and late: it takes seconds and loads torch."""

from annotator.models import Job
from annotator.services.codebooks import relabelling
from annotator.services.corpus import imports
from annotator.services.jobs import runner
from annotator.worker import analysing, finding_precedents, passing_over_projects, suggesting, training
from ml.progress import Progress, silent

WORK: dict[str, runner.Work] = {
    Job.Kind.IMPORT: imports.run_import,
    Job.Kind.RELABEL: relabelling.run,
    **suggesting.WORK,
    **finding_precedents.WORK,
    **training.WORK,
    **analysing.WORK,
    **passing_over_projects.WORK,
}


def run_job(pk: int, echo: Progress = silent) -> None:
    runner.run(pk, lambda job, progress: WORK[job.kind](job, progress), echo)


def device() -> str:
    from ml.neural.device import best_device

    return best_device().type


def why_no_gpu() -> str:
    from ml.neural.device import why_no_gpu

    return why_no_gpu()


def gflops() -> float:
    from ml.neural.device import best_device, measure_gflops

    return measure_gflops(best_device())
