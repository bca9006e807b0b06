from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotator.management.base import ProjectCommand
from ml.codebooks.files import to_toml
from ml.store.folders import new_file


class Command(ProjectCommand):
    help = "Write a project's codebook as the TOML file that --codebook reads."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--out", required=True, type=Path, metavar="FILE")

    def handle(self, *, out: Path, project: str | None, **options: Any) -> None:
        source = self.project(project)
        with new_file(out) as file:
            file.write(to_toml(source.codebook).encode())
        self.stderr.write(f"Wrote the codebook of “{source}” to {out}.", style_func=str)
