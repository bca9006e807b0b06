"""Starting, following and cancelling the jobs that read a whole project."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotator.models import Job, Role, Worker
from annotator.services import access
from annotator.services.findings import project_reading
from annotator.services.jobs import jobs
from annotator.services.learning import likely_mistakes
from annotator.web.request import Request, is_partial
from ml.errors import Refusal
from propaganda_app.celery import BACKGROUND

PAGES: dict[str, str] = {Job.Kind.SCAN: "findings", Job.Kind.AUDIT: "mistakes", Job.Kind.DRAW: "check-samples"}


def _start(request: Request, pk: int, kind: Job.Kind, start: Callable[..., Job]) -> HttpResponse:
    try:
        start(project=access.get_project(request.user, pk, Role.REVIEWER), user=request.user)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect(PAGES[kind], pk)


@require_POST
def scan(request: Request, pk: int) -> HttpResponse:
    return _start(request, pk, Job.Kind.SCAN, project_reading.start_scan)


@require_POST
def audit(request: Request, pk: int) -> HttpResponse:
    return _start(request, pk, Job.Kind.AUDIT, likely_mistakes.start_audit)


def _get_project_pass(request: Request, pk: int, job: int) -> Job:
    return get_object_or_404(access.get_project(request.user, pk, Role.REVIEWER).jobs, kind__in=PAGES, pk=job)


def progress(request: Request, pk: int, job: int) -> HttpResponse:
    project_pass = _get_project_pass(request, pk, job)
    if not is_partial(request):
        return redirect(PAGES[project_pass.kind], pk)
    if project_pass.is_finished:
        return HttpResponse(headers={"HX-Refresh": "true"})
    context = {"job": project_pass, "has_worker": Worker.objects.alive(BACKGROUND).exists()}
    return render(request, "jobs/progress.html", context)


@require_POST
def cancel(request: Request, pk: int, job: int) -> HttpResponse:
    jobs.cancel(project_pass := _get_project_pass(request, pk, job))
    return redirect(PAGES[project_pass.kind], pk)
