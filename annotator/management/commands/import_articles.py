from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from annotator.formats.files import gather
from annotator.management.base import ProjectCommand
from annotator.models import Job
from annotator.services import imports, people


class Command(ProjectCommand):
    help = "Import .txt files and the PTC corpus, from files, folders, zip or tgz. Labels count as gold."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
        parser.add_argument("--reference", action="store_true", help="into a reference project that it learns from")

    def handle(self, *, paths: list[Path], project: str | None, reference: bool, **options: Any) -> None:
        upload = gather(paths)
        target = self.project(project, create=True)
        if reference:
            target = people.reference_project(project=target, user=None)
        job = self.run_job(imports.start_import(project=target, user=None, upload=upload, received=False))
        report = imports.Report(**job.report)
        for problem in report.problems:
            self.stdout.write(f"{'Refused' if problem['refused'] else 'Skipped'} {problem['name']}: {problem['cause']}")
        self.stdout.write(
            f"“{target}”: {report.imported} articles and {report.labels} labels imported, "
            f"{report.known} articles there already, {report.skipped} files skipped, {report.refused} refused."
        )
        if report.clean:
            self.stdout.write(
                f"The labels files list nothing for {report.clean}, which count as holding no propaganda."
            )
        if job.state != Job.State.DONE or report.refused:
            raise CommandError(job.error or "Not everything was imported.")
