import tempfile

from django.conf import settings
from django.http import FileResponse, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from annotator import access
from annotator.formats import jsonl
from annotator.models import Annotation, Project, Role
from annotator.services import exports
from annotator.views.request import Request


def export_page(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    settled = project.articles.settled()
    context = {
        "project": project,
        "settled": settled.count(),
        "unsettled": project.articles.current().filter(settled=None).count(),
        "labels": Annotation.objects.live().labels().filter(assignment__in=settled.values("settled")).count(),
    }
    return render(request, "export.html", context)


def _file_name(project: Project, ending: str) -> str:
    return (slugify(project.name) or "articles") + ending


def download_jsonl(request: Request, pk: int) -> StreamingHttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    return StreamingHttpResponse(
        jsonl.write(exports.outgoing(project)),
        content_type="application/jsonl; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, _file_name(project, ".jsonl")) or ""},
    )


def download_ptc(request: Request, pk: int) -> FileResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    file = tempfile.TemporaryFile(dir=settings.DATA_DIR)  # noqa: SIM115 - the response closes it
    exports.write_ptc_zip(exports.outgoing(project), file)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=_file_name(project, "-ptc.zip"))
