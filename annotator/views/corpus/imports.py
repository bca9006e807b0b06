"""The pages that add articles: pasting, uploading, an upload's report, running it again and taking it back."""

from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from annotator.db import outages
from annotator.formats.limits import MAX_BYTES, MAX_CHARACTERS
from annotator.formats.readers.dates import ORDERS
from annotator.formats.readers.metadata import CHOOSABLE
from annotator.models import Article, Job, Project, Role, Worker
from annotator.services import access
from annotator.services.corpus import imports, taking_back, unknown_techniques
from annotator.services.corpus.uploads import ClosedFile, require_room_for_upload
from annotator.services.jobs import jobs
from annotator.services.team import people
from annotator.web.request import Request, is_partial
from ml.codebooks.files import built_in
from ml.errors import Refusal
from propaganda_app.celery import BACKGROUND

UPLOADS_LISTED, ARTICLES_LISTED = 20, 10


class PasteForm(forms.Form):
    text = forms.CharField(strip=False)
    outlet = forms.CharField(required=False, max_length=200)
    date = forms.DateField(required=False)


def add(request: Request, pk: int) -> HttpResponse:
    return _add_page(request, access.get_project(request.user, pk), PasteForm())


def _add_page(request: Request, project: Project, form: PasteForm) -> HttpResponse:
    uploads = access.uploads_of(request.user, project)
    for reference in access.projects_of(request.user).filter(teaches=project):
        uploads |= access.uploads_of(request.user, reference)
    context = {
        "project": project,
        "form": form,
        "may_make_gold": imports.may_make_gold(request.user, project),
        "page": Paginator(uploads.defer("params"), UPLOADS_LISTED).get_page(request.GET.get("page")),
        "limits": {"bytes": MAX_BYTES, "files": settings.DATA_UPLOAD_MAX_NUMBER_FILES, "characters": MAX_CHARACTERS},
    }
    return render(request, "corpus/imports/add.html", context)


@require_POST
def paste(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk)
    form = PasteForm(request.POST)
    if form.is_valid():
        text = form.cleaned_data.pop("text")
        metadata = {name: str(value) for name, value in form.cleaned_data.items() if value}
        try:
            article, report = imports.add_pasted(project=project, user=request.user, text=text, metadata=metadata)
        except Refusal as refusal:
            form.add_error("text", f"The article was not added: {refusal}.")
        else:
            if not report.imported:
                messages.info(request, "This text was in the project already.")
            elif report.remarks:
                messages.info(request, " ".join(report.remarks))
            return redirect("editor", article.pk)
    return _add_page(request, project, form)


@require_safe
@never_cache
def room(request: Request) -> HttpResponse:
    """Whether an upload of `?bytes=` fits. Pages ask first: the web server hangs up on one that fills the disk."""
    try:
        require_room_for_upload(forms.IntegerField(min_value=0).clean(request.GET.get("bytes")))
    except forms.ValidationError:
        return HttpResponse("Give the upload’s size as bytes.", status=400)
    except OSError as error:
        if not outages.is_disk_full(error):
            raise
        return HttpResponse(outages.DISK_FULL, status=507)
    return HttpResponse(status=204)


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
    received = [(name, file.path) for name, file in zip(names, files, strict=True)]
    options = imports.Options(gold=_gold(request), preview="preview" in request.POST)
    try:
        if "into" in request.POST:  # the card for PTC
            access.require(request.user, project, Role.REVIEWER)  # a reference is learned from through its gold
            imports.require_corpus(received)
        if request.POST.get("into") == "reference":
            project = people.reference_project(project=project, user=request.user)
        job = imports.start_import(project=project, user=request.user, upload=received, received=True, options=options)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("add", pk)
    return redirect("report", project.pk, job.pk)


def _gold(request: Request) -> bool | None:
    return {"yes": True, "no": False}.get(request.POST.get("gold", ""))


@require_POST
def samples(request: Request, pk: int) -> HttpResponse:
    return redirect("editor", imports.add_samples(project=access.get_project(request.user, pk), user=request.user).pk)


def _get_upload(request: Request, pk: int, job: int) -> Job:
    uploads = access.uploads_of(request.user, access.get_project(request.user, pk))
    return get_object_or_404(uploads.defer("params"), pk=job)


def report(request: Request, pk: int, job: int) -> HttpResponse:
    found = _get_upload(request, pk, job)
    if is_partial(request) and found.is_finished:
        return HttpResponse(headers={"HX-Refresh": "true"})
    learner = access.projects_of(request.user).filter(learns_from=pk).first()
    context: dict[str, object] = {
        "project": learner or found.project,  # stay in the project that the upload was made from
        "learner": learner,
        "may_retrain": learner and access.has_role(request.user, learner, Role.ADMIN),
        "job": found,
        "has_worker": Worker.objects.alive(BACKGROUND).exists(),
    }
    if found.is_finished:
        context |= _outcome(request, found)
    return render(request, "jobs/progress.html" if is_partial(request) else "corpus/imports/report.html", context)


def _outcome(request: Request, job: Job) -> dict[str, object]:
    """The report, and the questions that running the import again can answer."""
    report, options = imports.Report(**job.report), imports.options_of(job)
    tables = report.tables if report.taken_back else report.open_tables
    techniques = [(name, count, None) for name, count in report.unknown_techniques.items()]
    earlier = [(name, 0, meant) for name, meant in options.techniques.items()] if report.taken_back else []
    asks = tables or techniques or report.differing or report.reprinted or report.unclear_dates
    is_open = (asks or report.taken_back or job.state != Job.State.DONE) and not report.is_discarded
    first = list(taking_back.articles_in(job)[: ARTICLES_LISTED + 1])
    project, fitting = cast(Project, job.project), unknown_techniques.built_in_with(report.unknown_techniques)
    return {
        "report": report,
        "may_add_names": techniques and access.has_role(request.user, project, Role.ADMIN),
        "fitting_name": fitting,
        "fitting": fitting and built_in(fitting),
        "may_switch": fitting and taking_back.brought_all_labels(job),
        "has_articles": report.taking_back_by or first,
        "first_articles": Article.objects.filter(pk__in=first[:ARTICLES_LISTED])
        .only("title", "language")
        .order_by("pk"),
        "has_more_articles": len(first) > ARTICLES_LISTED,
        "options": options,
        "may_go_again": bool(job.params) and is_open and not report.taking_back_by,
        "tables": tables,
        "unknown": [*techniques, *earlier],
        "techniques": sorted(project.codebook.techniques.values(), key=lambda technique: technique.name),
        "asks_gold": report.taken_back and report.labels and imports.may_make_gold(job.user, project),
        "is_gold": options.gold,
        "asks_earlier_labels": report.differing and not report.taken_back,
    }


def _fields(request: Request, job: Job) -> dict[str, dict[str, str]]:
    """The columns that the person has changed in the preview. The others go on being found for each row."""
    fields, earlier = {}, imports.options_of(job).fields
    for shown in imports.Report(**job.report).previews:
        layout, used = shown["layout"], {"text": shown["column"], **shown["fields"]}
        given = {name: request.POST.get(f"{layout}-{name}", used[name]) for name in ("text", *CHOOSABLE)}
        fields[layout] = earlier.get(layout, {}) | {name: given[name] for name in given if given[name] != used[name]}
    return {layout: chosen for layout, chosen in fields.items() if chosen}


@require_POST
def discard(request: Request, pk: int, job: int) -> HttpResponse:
    try:
        imports.discard(_get_upload(request, pk, job))
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("report", pk, job)
    messages.info(request, "The upload is discarded. Nothing of it was stored.")
    return redirect("add", pk)


@require_POST
def again(request: Request, pk: int, job: int) -> HttpResponse:
    def answers(subject: str) -> dict[str, str]:
        """Each question is a numbered field with the name, and one with the answer, which starts with "=" if any."""
        pairs = ((name, request.POST.get(f"{subject}-{n}", "")) for n, name in enumerate(request.POST.getlist(subject)))
        return {name: answer[1:] for name, answer in pairs if answer.startswith("=")}

    found, step = _get_upload(request, pk, job), request.POST.get("step")
    choices = {
        "earlier_labels": imports.EARLIER_LABELS,
        "earlier_metadata": imports.EARLIER_METADATA,
        "date_order": ORDERS,
    }
    chosen: dict[str, Any] = {name: request.POST[name] for name in choices if request.POST.get(name) in choices[name]}
    chosen |= {"techniques": answers("technique"), "columns": answers("table"), "fields": _fields(request, found)}
    options = imports.Options(gold=_gold(request), preview=step == "preview", **chosen)
    # A name that has no other answer is added by “add”. Its own answer may ask for that too.
    given = {name: request.POST.get(f"technique-{n}", "") for n, name in enumerate(request.POST.getlist("technique"))}
    added = [name for name, answer in given.items() if answer == "+" or (step == "add" and not answer)]
    if added or step == "switch":
        access.get_project(request.user, pk, Role.ADMIN)
    try:
        if step == "switch":
            unknown_techniques.switch(job=found, user=request.user)
        else:
            unknown_techniques.add(job=found, user=request.user, names=added)
            imports.import_again(job=found, user=request.user, options=options)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("report", pk, job)


@require_POST
def cancel(request: Request, pk: int, job: int) -> HttpResponse:
    jobs.cancel(_get_upload(request, pk, job))
    return redirect("report", pk, job)


@require_POST
def take_back(request: Request, pk: int, job: int) -> HttpResponse:
    try:
        imports.take_back(job=_get_upload(request, pk, job), user=request.user)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("report", pk, job)
