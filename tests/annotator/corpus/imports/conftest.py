import io
import json
import zipfile
from pathlib import Path

import pytest

from annotator import worker
from annotator.formats.files import gather
from annotator.models import Assignment
from annotator.services.corpus import imports

INPUTS = Path(__file__).parents[3] / "inputs"
PLAN = "A vile plan by fools."


@pytest.fixture
def upload(project, tmp_path_factory):
    """Imports files, given by name and content."""

    def run(files, *, user=None, into=project, **options):
        folder = loose(tmp_path_factory.mktemp("upload"), **files)
        paths = [folder / top for top in dict.fromkeys(name.split("/")[0] for name in files)]
        options = imports.Options(**options)
        return ran(imports.start_import(project=into, user=user, upload=gather(paths), received=False, options=options))

    return run


def ran(job):
    worker.run_job(job.pk)
    job.refresh_from_db()
    return job


def loose(folder, **files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def span(quote, technique="Doubt", text=PLAN, **more):
    return {"start": text.index(quote), "end": text.index(quote) + len(quote), "technique": technique, **more}


def labelled(*spans, text=PLAN):
    return jsonl({"text": text, "spans": spans})


def causes(job):
    places = ((p["name"] + (f", line {p['line']}" if p["line"] else ""), p["cause"]) for p in job.report["problems"])
    return " | ".join(f"{place}: {cause}" for place, cause in places)


def texts(project):
    return list(project.articles.order_by("pk").values_list("text", flat=True))


def quotes(assignment):
    text = assignment.article.text
    return sorted((text[row.start : row.end], row.technique) for row in assignment.annotations.live())


def work_in(project):
    """The quotes of each author, and of the gold, in a project of one labelled article."""
    found = Assignment.objects.filter(article__project=project, revision__gt=0)
    return {str(one.user or "gold"): [quote for quote, _ in quotes(one)] for one in found}


def origins(project):
    """Each article's title, and the outlet and date of its first source."""
    about = ((one.title, one.sources.first().metadata) for one in project.articles.order_by("pk"))
    return [(title, told.get("outlet"), told.get("date")) for title, told in about]
