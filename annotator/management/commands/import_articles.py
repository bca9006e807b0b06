"""The `import_articles` command: import files into a project, and print the report."""

from argparse import ArgumentTypeError, BooleanOptionalAction
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from annotator.formats.files import gather
from annotator.formats.readers.dates import ORDERS
from annotator.formats.readers.metadata import CHOOSABLE
from annotator.management.base import ProjectCommand
from annotator.models import Job
from annotator.services.corpus import imports, unknown_techniques
from annotator.services.team import people
from ml.codebooks.files import BUILT_IN, load_codebook


def _mapping(argument: str) -> tuple[str, str]:
    name, _, technique = argument.rpartition("=")
    if not (name and technique):
        raise ArgumentTypeError("expected NAME=TECHNIQUE")
    return name, technique


def _column(argument: str) -> tuple[str, str]:
    field, is_pair, name = argument.partition("=")
    if not is_pair or field not in CHOOSABLE:
        raise ArgumentTypeError(f"expected FIELD=NAME, where FIELD is one of {', '.join(CHOOSABLE)}")
    return field, name


class Command(ProjectCommand):
    help = "Import articles, with or without labels, from files, folders, zip or tgz. The format is recognised."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("paths", nargs="+", type=Path, metavar="PATH")
        add("--codebook", metavar="NAME|FILE", help=f"of a project without labels: {', '.join(BUILT_IN)}, or TOML")
        add("--reference", action="store_true", help="into a reference project that it learns from")
        add("--gold", action=BooleanOptionalAction, default=True, help="whether labels count as gold; default: they do")
        add("--text-column", default="", metavar="NAME", help="the column or JSON key with the text; default: found")
        add("--map", action="append", default=[], type=_mapping, metavar="NAME=TECHNIQUE", help="what a label means")
        add("--ignore", action="append", default=[], metavar="NAME", help="leave out the labels of this name")
        add(
            "--earlier-labels",
            choices=imports.EARLIER_LABELS,
            default=imports.Options.earlier_labels,
            help="where an earlier upload gave an article other labels; default: keep those, and leave these out",
        )
        add(
            "--earlier-metadata",
            choices=imports.EARLIER_METADATA,
            default="",
            help="where an article is there with another outlet: correct that, or count it for both",
        )
        add("--date-order", choices=ORDERS, default="", help="for dates such as 01/02/2024 that no other decides")
        add("--column", action="append", default=[], type=_column, metavar="FIELD=NAME", help=", ".join(CHOOSABLE))

    def handle(
        self, *, paths: list[Path], project: str | None, codebook: str | None, reference: bool, **given: Any
    ) -> None:
        upload = gather(paths)
        techniques = dict.fromkeys(given["ignore"], "") | dict(given["map"])
        plain = ("gold", "text_column", "earlier_labels", "earlier_metadata", "date_order")
        fields = {"": dict(given["column"])}
        options = imports.Options(**{name: given[name] for name in plain}, techniques=techniques, fields=fields)
        target = self.project_to_fill(project, None if codebook is None else load_codebook(codebook))
        if reference:
            target = people.reference_project(project=target, user=None)
        job = self.run_job(
            imports.start_import(project=target, user=None, upload=upload, received=False, options=options)
        )
        report = imports.Report(**job.report)
        for problem in report.problems:
            place = problem["name"] + (f", line {problem['line']}" if problem["line"] else "")
            self._say(f"{'Refused' if problem['refused'] else 'Skipped'} {place}: {problem['cause']}")
        for table in report.tables:
            if table["column"]:
                self._say(f"{table['name']}: the text is taken from “{table['column']}”.")
        self._say(
            f"“{target}”: {report.imported} articles and {report.labels} labels imported, "
            f"{report.known} articles there already, {report.skipped} skipped, {report.refused} refused."
        )
        for remark in report.remarks:
            self._say(remark)
        if report.unknown_techniques:
            names = ", ".join(f"“{name}”" for name in report.unknown_techniques)
            self._say(f"Unknown techniques: {names}. Run it again with --map NAME=TECHNIQUE or --ignore NAME.")
            if fitting := unknown_techniques.built_in_with(report.unknown_techniques):
                self._say(f"Or make a project whose codebook has them: --project NAME --codebook {fitting}")
        if report.open_tables:
            self._say("Name the column that holds the text with --text-column.")
        if report.unclear_dates:
            self._say("Run it again with --date-order day-first, or with --date-order month-first.")
        if report.reprinted:
            self._say("If the files correct the outlet, run it again with --earlier-metadata replace.")
        if report.differing:
            self._say(
                f"The labels of {report.differing} articles were left out, because they differ from an earlier "
                "upload’s. Run it again with --earlier-labels replace, or with --earlier-labels add."
            )
        if job.state != Job.State.DONE or report.refused or report.differing:
            raise CommandError(job.error or "Not everything was imported.")

    def _say(self, line: str) -> None:
        """Print a line without control characters: names and quotes from the files must not steer the terminal."""
        self.stdout.write("".join(character if character.isprintable() else " " for character in line))
