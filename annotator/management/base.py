"""What the commands share."""

import io
import sys
import time
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError

from annotator import worker
from annotator.backup import database, upgrading
from annotator.models import Job, Project, Worker
from annotator.services.codebooks import choosing
from annotator.services.jobs import jobs, sweeper, workers
from annotator.services.team import people
from ml.codebooks.codebook import Codebook
from ml.errors import Refusal
from ml.progress import Bars, Progress, silent
from propaganda_app.celery import BACKGROUND


def migrate(*, wait: bool = False) -> None:
    """Back up and migrate if need be. From then on, this process counts as a user of the data.

    With `wait`, a database server that is starting, or an older release that is stopping, gets a minute.
    """
    upgrading.bring_up_to_date(wait=wait)
    people.default_project()


def bars() -> AbstractContextManager[Progress]:
    """For a terminal only: a scheduled command should print what matters and no more."""
    return closing(Bars()) if sys.stderr.isatty() else nullcontext(silent)


class PlainCommand(BaseCommand):
    """Reports what the user can mend in one line."""

    def execute(self, *args: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not fit the terminal's encoding
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().execute(*args, **options)
        except (Refusal, OSError) as error:
            raise CommandError(error) from None
        except DatabaseError as error:
            raise CommandError(f"{database.title()} failed: {database.reason(error)}.") from error
        except KeyboardInterrupt:
            raise CommandError("Cancelled.") from None


class ProjectCommand(PlainCommand):
    requires_system_checks = ()  # they load every view and the whole API

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--project", metavar="NAME", help="default: the first project")

    def project(self, name: str | None) -> Project:
        migrate()
        if name is None:
            return people.default_project()
        if project := Project.objects.filter(name=name).first():
            return project
        names = ", ".join(f"“{project}”" for project in Project.objects.all())
        raise Refusal(f"There is no project “{name}”. There are: {names}.")

    def project_to_fill(self, name: str | None, codebook: Codebook | None = None) -> Project:
        """As `project`, but a missing one is made. It gets the `codebook`, unless it has labels under another."""
        migrate()
        project = people.default_project() if name is None else Project.objects.filter(name=name).first()
        if project is None:
            return people.create_project(name=name or "", codebook=codebook)
        if codebook:
            choosing.choose(project=project, user=None, codebook=codebook)
        return project

    def run_job(self, job: Job) -> Job:
        """Run it here, with or without a server. If a worker has taken it, or it must wait its turn, wait."""
        try:
            with closing(Bars()) as progress:
                while not job.is_finished:
                    worker.run_job(job.pk, progress)
                    job.refresh_from_db()
                    if not job.is_finished:
                        progress("Waiting for other work to end")
                        time.sleep(1)
                        sweeper.sweep()
                        self._help_earlier(job)
        except KeyboardInterrupt:
            jobs.cancel(job)
            jobs.release(workers.worker_name(), crashed=False)
            raise Refusal("Cancelled.") from None
        return job

    def _help_earlier(self, job: Job) -> None:
        """With no server running, jobs that an earlier one left queued would hold this one up for ever."""
        if not Worker.objects.alive(BACKGROUND).exists():
            for earlier in Job.objects.filter(state=Job.State.QUEUED, pk__lt=job.pk).order_by("pk"):
                worker.run_job(earlier.pk)
