"""The first articles of an upload's tables and JSON as they would come in, before anything is stored."""

import itertools
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from annotator.formats.files import Upload
from annotator.formats.readers.dates import Dates
from annotator.formats.reading import read_upload
from annotator.formats.records import Incoming, Problem, Table
from annotator.models import Project
from annotator.services.corpus.article_languages import ArrivingLanguages
from annotator.services.corpus.import_checks import Checks
from annotator.services.corpus.import_report import Options, Report, all_storable
from annotator.services.corpus.imported_articles import title_of
from ml.errors import Refusal
from ml.progress import Progress

SHOWN = 3  # articles of each layout
SHOWN_CHARACTERS = 400
MOST_LAYOUTS, MOST_READ = 10, 2_000


def of(project: Project, upload: Upload, options: Options, scratch: Path, progress: Progress) -> list[dict[str, Any]]:
    """One for each set of columns, however many files have it. Empty if the upload has no table and no JSON."""
    tables: dict[str, tuple[Table, list[Incoming | Problem]]] = {}
    dates, table = Dates(options.date_order), None
    items = read_upload(upload, replace(options.choices, is_preview=True), scratch, progress)
    for item in itertools.islice(items, MOST_READ):
        if isinstance(item, Table):
            if item.layout not in tables and len(tables) == MOST_LAYOUTS:
                break
            table = item
            tables.setdefault(item.layout, (item, []))
        elif table and isinstance(item, Incoming | Problem) and item.name == table.name:
            if isinstance(item, Incoming):
                dates.see(item)
            if len(first := tables[table.layout][1]) < SHOWN and (isinstance(item, Incoming) or item.refused):
                first.append(item)
    checks, languages = Checks(project, options, Report()), ArrivingLanguages(project)

    def shown(item: Incoming | Problem) -> dict[str, Any]:
        if isinstance(item, Problem):
            return {"cause": item.cause}
        try:
            checks.check(item)
        except Refusal as refusal:
            return {"cause": str(refusal)}
        languages.settle([[item]])
        text = item.mended if item.mended and not item.versions else item.text
        return {
            "title": title_of(item.title) or title_of(text),
            "text": text[:SHOWN_CHARACTERS] + "…" * (len(text) > SHOWN_CHARACTERS),
            "outlet": project.with_merged_outlet(item.metadata).get("outlet", "")[:200],
            "is_date_unclear": not dates.settle(item),
            "date": item.metadata.get("date", "")[:80],
            "language": item.language.code if item.language else "",
            "language_name": str(item.language),
            "words": item.words,
            "labels": len(list(item.marks)),
        }

    def with_articles(table: Table, first: list[Incoming | Problem]) -> dict[str, Any]:
        """PostgreSQL reorders an object's keys, so the fields are given as a list too."""
        return asdict(table) | {"articles": list(map(shown, first)), "chosen": list(map(list, table.fields.items()))}

    return [all_storable(with_articles(*one)) for one in tables.values()]
