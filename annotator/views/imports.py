from typing import cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from annotator import access
from annotator.formats.files import MAX_BYTES
from annotator.formats.reading import MAX_CHARACTERS
from annotator.models import Job, Project, Role, Worker
from annotator.services import imports, jobs, people
from annotator.uploads import ClosedFile
from annotator.views.request import Request, is_partial
from ml.errors import Refusal
from propaganda_app.celery import BACKGROUND


class PasteForm(forms.Form):
    text = forms.CharField(strip=False)
    outlet = forms.CharField(required=False, max_length=200)
    date = forms.DateField(required=False)


def add(request: Request, pk: int) -> HttpResponse:
    return _add_page(request, access.get_project(request.user, pk), PasteForm())


def _add_page(request: Request, project: Project, form: PasteForm) -> HttpResponse:
    references = access.projects_of(request.user).filter(teaches=project)
    uploads = [job for p in (project, *references) for job in access.uploads_of(request.user, p).defer("params")[:20]]
    context = {
        "project": project,
        "form": form,
        "uploads": sorted(uploads, key=lambda job: -job.pk),
        "limits": {"bytes": MAX_BYTES, "files": settings.DATA_UPLOAD_MAX_NUMBER_FILES, "characters": MAX_CHARACTERS},
    }
    return render(request, "imports/add.html", context)


@require_POST
def paste(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk)
    form = PasteForm(request.POST)
    if form.is_valid():
        text = form.cleaned_data.pop("text")
        metadata = {name: str(value) for name, value in form.cleaned_data.items() if value}
        try:
            article, is_new = imports.add_pasted(project=project, user=request.user, text=text, metadata=metadata)
        except Refusal as refusal:
            form.add_error("text", f"The article was not added: {refusal}.")
        else:
            if not is_new:
                messages.info(request, "This text was in the project already.")
            return redirect("editor", article.pk)
    return _add_page(request, project, form)


@require_POST
def upload(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk)
    files = cast(list[ClosedFile], request.FILES.getlist("files"))
    if not files:
        messages.error(request, "Choose at least one file.")
        return redirect("add", pk)
    # Django keeps only a file's own name, and PTC's split is in its folder's. So the page sends the paths too.
    paths = request.POST.get("paths", "").splitlines()
    names = paths if len(paths) == len(files) else [file.name or "" for file in files]
    if request.POST.get("into") == "reference":
        project = people.reference_project(project=project, user=request.user)
    received = [(name, file.path) for name, file in zip(names, files, strict=True)]
    job = imports.start_import(project=project, user=request.user, upload=received, received=True)
    return redirect("report", project.pk, job.pk)


@require_POST
def samples(request: Request, pk: int) -> HttpResponse:
    return redirect("editor", imports.add_samples(project=access.get_project(request.user, pk), user=request.user).pk)


def _get_upload(request: Request, pk: int, job: int) -> Job:
    return get_object_or_404(access.uploads_of(request.user, access.get_project(request.user, pk)), pk=job)


def report(request: Request, pk: int, job: int) -> HttpResponse:
    found = _get_upload(request, pk, job)
    if is_partial(request) and found.is_finished:
        return HttpResponse(headers={"HX-Refresh": "true"})
    learner = access.projects_of(request.user).filter(learns_from=pk).first()
    context = {
        "project": learner or found.project,  # stay in the project that the upload was made from
        "learner": learner,
        "may_retrain": learner and access.has_role(request.user, learner, Role.ADMIN),
        "job": found,
        "has_worker": Worker.objects.alive(BACKGROUND).exists(),
    }
    return render(request, "jobs/progress.html" if is_partial(request) else "imports/report.html", context)


@require_POST
def cancel(request: Request, pk: int, job: int) -> HttpResponse:
    jobs.cancel(_get_upload(request, pk, job))
    return redirect("report", pk, job)


@require_POST
def take_back(request: Request, pk: int, job: int) -> HttpResponse:
    try:
        removed, archived = imports.take_back(job=_get_upload(request, pk, job), user=request.user)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    else:
        kept = f" {archived} had been worked on, and went to the archive instead." if archived else ""
        messages.success(request, f"Taken back: {removed} article{pluralize(removed)} removed.{kept}")
    return redirect("report", pk, job)
