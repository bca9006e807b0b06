from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotator.formats import model_zip
from annotator.management.base import ProjectCommand
from annotator.services.learning import versions
from ml.errors import Refusal
from ml.store.folders import new_file


class Command(ProjectCommand):
    help = "Write one of a project's models as a zip that `install_model` takes."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--out", required=True, type=Path, metavar="PATH")
        parser.add_argument("--number", type=int, metavar="N", help="of the version; default: the active one")

    def handle(self, *, out: Path, number: int | None, project: str | None, **options: Any) -> None:
        source = self.project(project)
        version = versions.active_version(source) if number is None else source.versions.filter(number=number).first()
        if version is None:
            names = ", ".join(map(str, versions.versions_of(source))) or "none yet"
            raise Refusal(f"There is no such model. “{source}” has {names}.")
        version.require_files()
        with new_file(out) as file:
            file.writelines(model_zip.write(version.folder, version.scores))
        self.stderr.write(f"Wrote {version} to {out}.", style_func=str)
