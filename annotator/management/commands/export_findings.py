from datetime import date
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotator.formats.writers.tables import csv_chunks
from annotator.management.base import ProjectCommand
from annotator.services.findings import findings, project_reading, tables
from annotator.services.findings.grouping import DATE, OUTLET, PERIODS, Grouping
from ml.errors import Refusal
from ml.store.folders import new_file
from ml.text.languages import required


class Command(ProjectCommand):
    help = "Write the findings as CSV: each technique per 1,000 words, by one or two fields of the articles."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        about = f"{OUTLET} (the default), another field of the metadata, or the date's {', '.join(PERIODS)}"
        parser.add_argument("--by", action="append", metavar="FIELD", help=f"{about}; give it twice to cross two")
        parser.add_argument("--out", required=True, type=Path, metavar="FILE")
        parser.add_argument("--technique", metavar="NAME", help="only this one")
        parser.add_argument("--language", metavar="CODE", help="only articles in this language")
        for end in ("since", "until"):
            parser.add_argument(f"--{end}", type=date.fromisoformat, metavar="YYYY-MM-DD", help="that day included")
        parser.add_argument("--model-spans", action="store_true", help="the model's unchecked spans, and no rates")

    def handle(self, *, by: list[str] | None, out: Path, technique: str | None, **options: Any) -> None:
        project, by = self.project(options["project"]), by or []
        if len(by) > 2:
            raise Refusal("Give --by once or twice.")
        fields = dict(zip(("by", "then"), by, strict=False))
        grouping = Grouping.of(options | fields | {"language": options["language"] and required(options["language"])})
        version, id = (
            project_reading.scanning_version(project),
            project.codebook.identify(technique) if technique else "",
        )
        if options["model_spans"]:
            rows = tables.model_spans(None, project, grouping, version, id)
        else:
            figures = findings.report(None, project, version=version.pk if version else None, **grouping._asdict())
            known = dict.fromkeys([OUTLET, DATE, *PERIODS, *figures["fields"]])
            if unknown := [field for field in by if field not in known]:
                raise Refusal(f"No article has the field “{unknown[0]}”. There are: {', '.join(known)}.")
            rows = tables.as_table(tables.rows(figures, grouping, version, id))
        with new_file(out) as file:
            file.writelines(csv_chunks(rows))
        self.stderr.write(f"Wrote {out}.", style_func=str)
