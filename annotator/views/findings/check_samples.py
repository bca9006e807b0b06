"""The page of check samples: drawing one, following it, stopping it."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotator.models import Job, Role
from annotator.services import access
from annotator.services.findings import check_samples, stored_reports
from annotator.services.findings.corrected_rates import ALL
from annotator.services.findings.findings import MODEL, SIDES
from annotator.services.findings.grouping import Grouping
from annotator.services.jobs import project_passes
from annotator.views.findings.reports import render_report
from annotator.web.findings_query import asked_findings, filters
from annotator.web.request import Request
from ml.errors import Refusal
from ml.measures import estimates

SIZES = (25, 50, 100, 200, 400, 800)
USUAL_RATE = 17  # PTC's, for a project that has none of its own yet
RARER = (1, 3, 20)  # all techniques, a common one and a rare one
CHOSEN_AT_FIRST = 4


class DrawForm(forms.Form):
    passages = forms.IntegerField(min_value=estimates.LEAST_PASSAGES, max_value=check_samples.MOST_PASSAGES)
    people = forms.IntegerField(min_value=1, max_value=2)


def samples_page(request: Request, pk: int) -> HttpResponse:
    project, grouping, _ = asked_findings(request, pk)
    counted, version = stored_reports.of_findings(request.user, project, grouping)

    def shape(figures: dict[str, Any]) -> dict[str, Any]:
        total, groups = figures["total"], figures["groups"][: check_samples.MOST_GROUPS]
        known = (total[side]["rates"][ALL]["value"] for side in SIDES if total[side] and total[side]["rates"])
        rate, read = next(filter(None, known), USUAL_RATE), total[MODEL]["articles"] if total[MODEL] else 0
        is_read = 2 * read > total["articles"]
        return filters(request, grouping, figures["fields"]) | {
            "choices": [(json.dumps(one["values"]), one, n < CHOSEN_AT_FIRST) for n, one in enumerate(groups)],
            "unlisted": len(figures["groups"]) - len(groups),
            "rates": [rate / times for times in RARER],
            "precision": {n: [estimates.margin(n, rate / times, with_model=is_read) for times in RARER] for n in SIZES},
            "version": version,
            "read": read,
            "form": DrawForm(),
            "samples": [(one, Grouping(**one.grouping)) for one in check_samples.with_progress(project)],
            "project_pass": project_passes.latest(project, Job.Kind.DRAW),
        }

    return render_report(request, project, "check_samples", counted, shape)


@require_POST
def draw(request: Request, pk: int) -> HttpResponse:
    project, grouping, _ = asked_findings(request, pk)
    figures = stored_reports.of_findings(request.user, project, grouping)[0].figures or {"groups": []}
    chosen, form = set(request.POST.getlist("group")), DrawForm(request.POST)
    groups = [one["values"] for one in figures["groups"] if json.dumps(one["values"]) in chosen]
    try:
        if not form.is_valid():
            limits = f"{estimates.LEAST_PASSAGES} to {check_samples.MOST_PASSAGES:,}"
            raise Refusal(f"Ask for {limits} passages of each group, for one person or two.")
        check_samples.start(project=project, user=request.user, grouping=grouping, groups=groups, **form.cleaned_data)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect(f"{reverse('check-samples', args=[pk])}?{grouping.query}")


@require_POST
def change(request: Request, pk: int, number: int) -> HttpResponse:
    sample = get_object_or_404(access.get_project(request.user, pk, Role.REVIEWER).check_samples, pk=number)
    if "delete" in request.POST:
        check_samples.delete(sample=sample)
    else:
        check_samples.set_open(sample=sample, is_open="open" in request.POST)
    return redirect("check-samples", pk)
