"""The Models page, one version's scores, and starting, following and cancelling a retraining."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotator.models import Job, ModelVersion, Project, Role, Worker
from annotator.services import access
from annotator.services.findings import stored_reports
from annotator.services.jobs import jobs
from annotator.services.labelling import suggestions
from annotator.services.learning import damaged_models, fitting, new_languages, training, versions
from annotator.web.charts import confusion_matrix, loss_curve
from annotator.web.model_standing import standing
from annotator.web.request import Request, is_partial
from ml.codebooks.mapping import mapping
from ml.errors import Refusal
from ml.text.languages import Language
from propaganda_app.celery import BACKGROUND

MOST_BETWEEN_RETRAININGS = 100_000
MOST_LANGUAGES_NAMED = 5


def version_list(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.ADMIN)
    active, made = versions.active_version(project), versions.versions_of(project)
    last_run = training.last_training(project)
    counted = stored_reports.get("material", user=request.user, project=project)
    context = {
        "project": project,
        "versions": [(v, versions.why_unfit(v.codebook, project)) for v in made],
        "standing": active and standing(active, made[0] if made else active),
        "active": active,
        "passed_over": damaged_models.passed_over(project),
        "obstacle": suggestions.obstacle(project, active),
        "fitting": project.starter_due_at
        and suggestions.being_made("a model for this codebook", fitting.last_fitting(project)),
        "gaps": active and mapping(active.codebook, project.codebook),
        "unread": [
            new_languages.why_unread(project, active, language)
            for language in list(project.articles.by_language())[:MOST_LANGUAGES_NAMED]
            if new_languages.is_unread(active, language)
        ],
        "counted": counted,
        "plan": counted.figures and training.plan(project, counted=counted.figures),
        "last_run": last_run,
        "awaits_retry": training.awaits_retry(project),
        "is_training": last_run and not last_run.is_finished,
        "may_retrain": not last_run or last_run.is_finished or training.gives_way(last_run),
        "references": project.learns_from.all(),
        "newly_settled": training.settled_since_training(project),
        "automatic_recipe": training.automatic_recipe(project),
    }
    return render(request, "learning/list.html", context)


def _get_version(project: Project, pk: int) -> ModelVersion:
    for version in versions.versions_of(project):
        if version.pk == pk:
            return version
    raise Http404


def version_detail(request: Request, pk: int, version: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.ADMIN)
    found = _get_version(project, version)
    scored = (found.scores or {}).get("techniques", {})
    context = {
        "project": project,
        "version": found,
        "by_technique": [(id, scored[id]) for id in found.codebook.techniques if id in scored],  # jsonb keeps no order
        "by_language": [
            (Language(code), row) for code, row in sorted((found.scores or {}).get("languages", {}).items())
        ],
        "served": list(map(Language, found.languages)),
        "active": versions.active_version(project),
        "unfit": versions.why_unfit(found.codebook, project),
        "gaps": mapping(found.codebook, project.codebook),
        "no_finder": versions.why_no_finder(found),
        "curve": loss_curve(found.job.losses) if found.job else None,
        "matrix": confusion_matrix(found.codebook, (found.scores or {}).get("confusion", ())),
    }
    return render(request, "learning/version.html", context)


@require_POST
def activate(request: Request, pk: int, version: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.ADMIN)
    found = _get_version(project, version)
    try:
        versions.activate(project=project, version=found, user=request.user)
        messages.success(request, f"Suggestions now come from {found}.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("models", pk)


@require_POST
def retrain(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.ADMIN)
    try:
        job = training.start_training(project=project, user=request.user, recipe=request.POST.get("recipe", ""))
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("models", pk)
    return redirect("training", pk, job.pk)


class ScheduleForm(forms.Form):
    every = forms.IntegerField(min_value=0, max_value=MOST_BETWEEN_RETRAININGS, required=False)


@require_POST
def schedule(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.ADMIN)
    if not (form := ScheduleForm(request.POST)).is_valid():
        messages.error(request, f"Give a whole number of articles up to {MOST_BETWEEN_RETRAININGS:,}, or none.")
        return redirect("models", pk)
    training.set_retrain_every(project=project, articles=form.cleaned_data["every"] or 0)
    messages.success(request, f"Automatic retraining is {'on' if project.retrain_every else 'off'}.")
    return redirect("models", pk)


def _get_run(request: Request, pk: int, job: int) -> Job:
    return get_object_or_404(access.get_project(request.user, pk, Role.ADMIN).jobs, kind=Job.Kind.TRAIN, pk=job)


def training_run(request: Request, pk: int, job: int) -> HttpResponse:
    run = _get_run(request, pk, job)
    if is_partial(request) and run.is_finished:
        return HttpResponse(headers={"HX-Refresh": "true"})
    if run.state == Job.State.DONE:
        return redirect("version", pk, run.version.pk)
    context = {
        "project": run.project,
        "job": run,
        "curve": loss_curve(run.losses),
        "has_worker": Worker.objects.alive(BACKGROUND).exists(),
    }
    return render(request, "jobs/progress.html" if is_partial(request) else "learning/training.html", context)


@require_POST
def cancel(request: Request, pk: int, job: int) -> HttpResponse:
    jobs.cancel(_get_run(request, pk, job))
    return redirect("training", pk, job)
