"""Files as responses, for the pages and the API alike."""

from collections.abc import Iterable

from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from annotator.formats import model_zip
from annotator.formats.writers import FORMATS, html
from annotator.formats.writers.tables import csv_chunks
from annotator.formats.writers.zips import zipped
from annotator.models import Assignment, ModelVersion, Project
from annotator.services.corpus import export_records, exports
from annotator.services.findings.datasets import Dataset
from ml.codebooks.files import to_toml


def _headers(name: str, content_type: str) -> dict[str, str]:
    return {
        "Content-Type": content_type + ("; charset=utf-8" if content_type.startswith("text/") else ""),
        "Content-Disposition": content_disposition_header(True, name) or "",
        "Cache-Control": "no-store",
    }


def of_export(export: exports.Export, format: str) -> StreamingHttpResponse:
    writer = FORMATS[format]
    headers = _headers(export.file_name(writer.ending), writer.content_type)
    return StreamingHttpResponse(writer.write(export), headers=headers)


def of_assignment(assignment: Assignment) -> HttpResponse:
    if assignment.is_practice:
        raise Http404("Practice is not exported.")
    article = export_records.one_article(assignment)
    page = html.write(article, assignment.article.project.codebook, is_submitted=assignment.is_submitted)
    return of_page(page, article.title, article.id)


def of_page(page: str, title: str, untitled: str = "page") -> HttpResponse:
    name = slugify(title, allow_unicode=True)[:60].strip("-") or untitled
    return HttpResponse(page, headers=_headers(f"{name}.html", "text/html"))


def of_table(rows: Iterable[Iterable[object]], name: str) -> StreamingHttpResponse:
    return StreamingHttpResponse(csv_chunks(rows), headers=_headers(name, "text/csv"))


def of_dataset(dataset: Dataset) -> StreamingHttpResponse:
    headers = _headers(dataset.export.file_name("-dataset.zip"), "application/zip")
    return StreamingHttpResponse(zipped(dataset.files()), headers=headers)


def of_version(project: Project, version: ModelVersion) -> StreamingHttpResponse:
    version.require_files()
    name = slugify(f"{project} {version}", allow_unicode=True)
    chunks = model_zip.write(version.folder, version.scores)
    return StreamingHttpResponse(chunks, headers=_headers(f"{name}.zip", "application/zip"))


def of_codebook(project: Project) -> HttpResponse:
    name = slugify(f"{project} codebook", allow_unicode=True)
    return HttpResponse(to_toml(project.codebook), headers=_headers(f"{name}.toml", "application/toml"))
