from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotator.management.base import ProjectCommand
from annotator.services import versions


class Command(ProjectCommand):
    help = "Add a model that `python -m ml train` made to a project's versions."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("folder", type=Path, metavar="MODEL")
        parser.add_argument("--activate", action="store_true")

    def handle(self, *, folder: Path, activate: bool, project: str | None, **options: Any) -> None:
        target = self.project(project)
        version = versions.install(project=target, folder=folder)
        if activate:
            versions.activate(project=target, version=version, user=None)
        self.stdout.write(f"Installed as {version}. " + ("It is active." if activate else "Activate it under Models."))
