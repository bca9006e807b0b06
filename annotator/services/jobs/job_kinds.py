"""The one table of job kinds: what each is called, where it runs, and what an admin can do about it.

`annotator.worker` has the work that each kind does.
"""

from dataclasses import dataclass

from annotator.models import Job
from propaganda_app.celery import BACKGROUND, SUGGEST


@dataclass(frozen=True)
class JobKind:
    title: str
    queue: str = BACKGROUND  # SUGGEST is for jobs whose answer a person is waiting for
    retry: str = "when_needed"  # its entry in `retrying.RETRIES`
    is_routine: bool = False  # small and frequent: pages only count these, and their rows are soon deleted
    may_cancel: bool = False
    page: str = ""  # the URL name of the page that shows one such job, under the job's own title
    trains: bool = False  # a worker runs one of these at a time
    holds_up_training: bool = False  # a later retraining waits for it
    reads_project: bool = False  # a project pass: it pauses for other work, and resumes afterwards
    in_one_go: bool = False  # a worker claims all that wait at once, and runs them in this table's order


KINDS: dict[str, JobKind] = {
    Job.Kind.IMPORT: JobKind("Import", retry="import", may_cancel=True, page="report", holds_up_training=True),
    Job.Kind.TRAIN: JobKind("Retraining", retry="training", may_cancel=True, page="training", trains=True),
    Job.Kind.STARTER: JobKind("Making the first model", retry="starter", trains=True, holds_up_training=True),
    Job.Kind.FIT: JobKind("Fitting a model to the codebook", retry="fitting"),  # in seconds, so beside any training
    Job.Kind.RELABEL: JobKind("Relabelling after a merge", retry="relabelling", holds_up_training=True),
    Job.Kind.SCAN: JobKind("Reading all articles", retry="reading", may_cancel=True, reads_project=True),
    Job.Kind.HELP_SCAN: JobKind("Helping to read all articles", is_routine=True, reads_project=True),
    Job.Kind.DRAW: JobKind("Drawing a check sample", retry="drawing", may_cancel=True),
    Job.Kind.RANK: JobKind("Ranking the queue", retry="ranking", may_cancel=True, reads_project=True),
    Job.Kind.AUDIT: JobKind("Checking the labels", retry="checking", may_cancel=True, reads_project=True),
    Job.Kind.SUGGEST: JobKind("Suggesting", SUGGEST, is_routine=True, in_one_go=True),
    Job.Kind.PRECEDENTS: JobKind("Finding precedents", SUGGEST, is_routine=True, in_one_go=True),
    Job.Kind.ANALYSE: JobKind("Analysing for the API", SUGGEST, retry="never", is_routine=True),
    Job.Kind.PREPARE: JobKind("Reading ahead", is_routine=True),
    Job.Kind.INDEX: JobKind("Encoding precedents", is_routine=True),
    Job.Kind.COUNT: JobKind("Counting for the dashboard", is_routine=True),
}

ROUTINE = [kind for kind, row in KINDS.items() if row.is_routine]
TRAINING = [kind for kind, row in KINDS.items() if row.trains]
BEFORE_TRAINING = [kind for kind, row in KINDS.items() if row.holds_up_training]
READING_PROJECT = [kind for kind, row in KINDS.items() if row.reads_project]
IN_ONE_GO = [kind for kind, row in KINDS.items() if row.in_one_go]


def in_queue(queue: str) -> list[str]:
    return [kind for kind, row in KINDS.items() if row.queue == queue]
