from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotator.formats import corpus, jsonl
from annotator.management.base import ProjectCommand
from annotator.services import exports
from ml.folders import new_file, new_folder


class Command(ProjectCommand):
    help = "Export each article's settled spans: its gold, else its only submission."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--format", required=True, choices=exports.FORMATS)
        parser.add_argument("--out", required=True, type=Path, metavar="PATH", help="for ptc, a new folder or a .zip")

    def handle(self, *, format: str, out: Path, project: str | None, **options: Any) -> None:
        source = self.project(project)
        articles = exports.outgoing(source)
        if format == "jsonl":
            with new_file(out) as file:
                file.writelines(line.encode() for line in jsonl.write(articles))
        elif out.suffix.lower() == ".zip":
            with new_file(out) as file:
                exports.write_ptc_zip(articles, file)
        else:
            with new_folder(out) as draft:
                for name, content in corpus.write(articles):
                    (draft / name).parent.mkdir(exist_ok=True)
                    (draft / name).write_bytes(content.encode())
        total, settled = source.articles.current().count(), source.articles.settled().count()
        self.stdout.write(
            f"Wrote {total} articles to {out}: {settled} settled, {total - settled} without spans as yet."
        )
