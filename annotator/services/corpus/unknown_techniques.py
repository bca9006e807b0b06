"""Two answers to an upload's unknown technique names: the built-in codebook that has them, or adding them."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import cast

from annotator.db import locks
from annotator.models import Job, Project, User
from annotator.services.codebooks import changing, choosing
from annotator.services.corpus import taking_back
from annotator.services.corpus.import_report import Report
from annotator.services.jobs import jobs
from ml.codebooks import edits
from ml.codebooks.files import BUILT_IN, built_in
from ml.codebooks.name_lists import distinct
from ml.errors import Refusal


def built_in_with(names: Collection[str]) -> str:
    """The smallest built-in codebook that knows all of these names. Empty if none does."""
    fitting = (one for one in BUILT_IN if names and all(map(built_in(one).find, names)))
    return min(fitting, key=lambda one: len(built_in(one).techniques), default="")


def add(*, job: Job, user: User, names: Sequence[str]) -> None:
    """Add techniques of these names to the project's codebook. Where it can, a name becomes the id as it stands."""
    project = cast(Project, job.project)
    with locks.project(project.pk):
        project.refresh_from_db(fields=["stored_codebook"])
        seen = project.codebook
        if new := [name.replace("_", " ") for name in distinct(names) if not seen.find(name)]:
            changing.change(project=project, user=user, to=edits.add_names(seen, new), seen=seen, reason=_why(job))


def switch(*, job: Job, user: User) -> None:
    """Have the upload's job take it back, give the project that built-in codebook, and import it all anew.

    The labels that are in were read by the old codebook, where several of the files' techniques may be one.
    """
    with locks.uploads(cast(Project, job.project).pk):
        job = Job.objects.select_for_update().get(pk=job.pk)
        report = Report(**job.report)
        if not job.is_finished:
            return  # a second click
        if not (job.params and (name := built_in_with(report.unknown_techniques))):
            raise Refusal("This upload has no names left that a built-in codebook would know.")
        if not taking_back.brought_all_labels(job):
            raise Refusal("The project has other labels, so its codebook can be edited, but not replaced.")
        report.taking_back_by, report.taken_back = user.pk, False
        jobs.restart(job, params=job.params | {"switch": [name, user.pk]}, report=asdict(report))


def finish_switching(job: Job) -> bool:
    """Call it once an upload is taken back. Returns whether `switch` was the cause, so that it is to be imported."""
    if "switch" not in job.params:
        return False
    name, user = job.params.pop("switch")
    job.params["options"]["techniques"] = {}
    jobs.record(job, params=job.params)
    project = cast(Project, job.project)
    choosing.choose(project=project, user=User.objects.get(pk=user), codebook=built_in(name), reason=_why(job))
    return True


def _why(job: Job) -> str:
    return f"For the upload “{job.title}”."
