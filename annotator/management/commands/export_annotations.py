from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotator.formats.writers import FORMATS, dataset, html, ptc
from annotator.formats.writers.zips import File, zipped
from annotator.management.base import ProjectCommand
from annotator.models import Assignment
from annotator.services.corpus import exports
from annotator.services.findings.datasets import Dataset
from ml.errors import Refusal
from ml.store.folders import new_file, new_folder
from ml.text.languages import required

HTML = "html"


def _write_files(files: Iterable[File], out: Path) -> None:
    """As a zip or as a new folder, by its name."""
    if out.suffix.lower() == ".zip":
        with new_file(out) as file:
            file.writelines(zipped(files))
        return
    with new_folder(out) as draft:
        for name, chunks in files:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            with (draft / name).open("wb") as file:
                file.writelines(chunks)


class Command(ProjectCommand):
    help = "Export a project. By default with each article's settled spans: its gold, else its only submission."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--format", required=True, choices=[*FORMATS, dataset.NAME, HTML])
        parser.add_argument(
            "--out", required=True, type=Path, metavar="PATH", help="for ptc or dataset, a new folder or a .zip"
        )
        parser.add_argument("--article", metavar="ID", help="for html, which holds one article")
        parser.add_argument("--language", metavar="CODE", help="only articles in this language, such as pl, or unknown")
        whose = parser.add_mutually_exclusive_group()
        whose.add_argument("--person", metavar="NAME", help="only what this person has submitted")
        whose.add_argument("--everyone", action="store_true", help="the gold and each person's submitted labels")
        shared = parser.add_argument_group("for dataset")
        shared.add_argument("--no-text", action="store_true", help="addresses, hashes and offsets in place of texts")
        shared.add_argument("--names", action="store_true", help="annotators' names in place of numbers")
        shared.add_argument("--comments", action="store_true", help="with the comments on spans")

    def handle(self, *, format: str, out: Path, article: str | None, person: str | None, **options: Any) -> None:
        if (format == HTML) != (article is not None) or (format == HTML and options["everyone"]):
            raise Refusal("--format html and --article go together, and show the settled labels or one person's.")
        disclosure = dataset.Disclosure(not options["no_text"], options["names"], options["comments"])
        dataset.require_fitting(format, disclosure, is_settled=person is None and not options["everyone"])
        project = self.project(options["project"])
        whose: exports.Whose = exports.EVERYONE if options["everyone"] else exports.SETTLED
        if person is not None:
            whose = exports.find_whose(Assignment.objects.filter(article__project=project), person)
        language = None if options["language"] is None else required(options["language"])
        if format == dataset.NAME:
            corpus = Dataset(None, project, disclosure, language)
            _write_files(corpus.files(), out)
            tally = corpus.export.tally
            self._report(out, f"Wrote {out}: {tally.labelled:,} settled articles with {tally.labels:,} labels.")
            return
        export = exports.Export(project, whose, language=language)
        if article is not None:
            with new_file(out) as file:
                file.write(
                    html.write(export.labelled_article(article), export.project.codebook, is_submitted=True).encode()
                )
            self._report(out, f"Wrote article {article} to {out}.")
            return

        if format == "ptc":
            _write_files(ptc.files(export), out)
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
