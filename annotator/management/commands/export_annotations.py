from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotator.formats.writers import FORMATS, html, ptc
from annotator.management.base import ProjectCommand
from annotator.models import Assignment
from annotator.services.corpus import exports
from ml.errors import Refusal
from ml.store.folders import new_file, new_folder
from ml.text.languages import required

HTML = "html"


class Command(ProjectCommand):
    help = "Export a project. By default with each article's settled spans: its gold, else its only submission."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--format", required=True, choices=[*FORMATS, HTML])
        parser.add_argument("--out", required=True, type=Path, metavar="PATH", help="for ptc, a new folder or a .zip")
        parser.add_argument("--article", metavar="ID", help="for html, which holds one article")
        parser.add_argument("--language", metavar="CODE", help="only articles in this language, such as pl, or unknown")
        whose = parser.add_mutually_exclusive_group()
        whose.add_argument("--person", metavar="NAME", help="only what this person has submitted")
        whose.add_argument("--everyone", action="store_true", help="the gold and each person's submitted labels")

    def handle(self, *, format: str, out: Path, article: str | None, person: str | None, **options: Any) -> None:
        if (format == HTML) != (article is not None) or (format == HTML and options["everyone"]):
            raise Refusal("--format html and --article go together, and show the settled labels or one person's.")
        project = self.project(options["project"])
        whose: exports.Whose = exports.EVERYONE if options["everyone"] else exports.SETTLED
        if person is not None:
            whose = exports.find_whose(Assignment.objects.filter(article__project=project), person)
        language = None if options["language"] is None else required(options["language"])
        export = exports.Export(project, whose, language=language)
        if article is not None:
            with new_file(out) as file:
                file.write(
                    html.write(export.labelled_article(article), export.project.codebook, is_submitted=True).encode()
                )
            self._report(out, f"Wrote article {article} to {out}.")
            return

        if format == "ptc" and out.suffix.lower() != ".zip":
            with new_folder(out) as draft:
                for name, chunks in ptc.files(export):
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    with (draft / name).open("wb") as file:
                        file.writelines(chunks)
        else:
            with new_file(out) as file:
                file.writelines(FORMATS[format].write(export))
        tally = export.tally
        counts = f"{tally.labelled:,} labelled articles with {tally.labels:,} labels, {tally.unlabelled:,} unlabelled"
        self._report(out, f"Wrote {out}: {counts}.", *export.about(), FORMATS[format].leaves_out)

    def _report(self, out: Path, *lines: str) -> None:
        """Where the export goes down a pipe, the report must not end up in it."""
        stream = self.stderr if out.as_posix().startswith(("/dev/", "/proc/")) else self.stdout
        stream.write("\n".join(filter(None, lines)), style_func=str)
