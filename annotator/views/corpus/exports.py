"""The Export page and its downloads, and downloading or installing a model."""

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotator.formats.writers import FORMATS, dataset, label_studio
from annotator.models import Role
from annotator.services import access
from annotator.services.corpus import exports
from annotator.services.corpus.uploads import ClosedFile
from annotator.services.findings import stored_reports
from annotator.services.findings.datasets import Dataset
from annotator.services.learning import versions
from annotator.web import downloads
from annotator.web.languages import asked_language
from annotator.web.paging import number
from annotator.web.request import Request
from ml.errors import Refusal


def _export(request: Request, pk: int) -> exports.Export:
    project = access.get_project(request.user, pk, Role.REVIEWER, even_archived=True)
    visible, whose = access.visible_work(request.user, project), request.GET.get("whose", "")
    language = asked_language(request)
    if whose in ("", exports.SETTLED, exports.EVERYONE):
        chosen: exports.Whose = exports.EVERYONE if whose == exports.EVERYONE else exports.SETTLED
        return exports.Export(project, chosen, visible, language)
    people = exports.contributors(visible, project)
    person = get_object_or_404(people, pk=number(whose))
    return exports.Export(project, person, visible, language)


@never_cache
def export_page(request: Request, pk: int) -> HttpResponse:
    export = _export(request, pk)
    whose, visible = getattr(export.whose, "pk", export.whose), access.visible_work(request.user, export.project)
    asked = {"whose": whose, "language": "" if export.language is None else export.language.key}
    context = {
        "project": export.project,
        "counted": stored_reports.get("export", user=request.user, project=export.project, **asked),
        "export": export,
        "whose": whose,
        "people": sorted(exports.contributors(visible, export.project), key=str),
        "formats": FORMATS,
        "configuration": label_studio.configuration(export.project.codebook),
    }
    return render(request, "corpus/exports/page.html", context)


def download(request: Request, pk: int, format: str) -> StreamingHttpResponse:
    return downloads.of_export(_export(request, pk), format)


def download_dataset(request: Request, pk: int) -> HttpResponseBase:
    project, asked = access.get_project(request.user, pk, Role.REVIEWER, even_archived=True), request.GET
    disclosure = dataset.Disclosure(text="no-text" not in asked, names="names" in asked, comments="comments" in asked)
    try:
        return downloads.of_dataset(Dataset(request.user, project, disclosure, asked_language(request)))
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("export", pk)


def article_page(request: Request, pk: int) -> HttpResponse:
    return downloads.of_assignment(access.get_assignment(request.user, pk))


def download_model(request: Request, pk: int, version: int) -> HttpResponseBase:
    project = access.get_project(request.user, pk, Role.ADMIN)
    try:
        return downloads.of_version(project, versions.find_version(project, version))
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("models", pk)


@require_POST
def install_model(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.ADMIN)
    try:
        if not isinstance(file := request.FILES.get("file"), ClosedFile):
            raise Refusal("Choose a model’s zip.")
        version, is_new = versions.install_zip(project=project, path=file.path)
    except Refusal as refusal:
        messages.error(request, f"Nothing was installed. {refusal}")
        return redirect("models", pk)
    news = f"Installed as {version}. Activate it to use it." if is_new else f"It was installed before, as {version}."
    messages.success(request, news)
    return redirect("version", pk, version.pk)
