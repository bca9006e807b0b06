"""The findings as files: the CSV, the model's spans, and a report to share."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from annotator.models import ModelVersion
from annotator.services.findings import check_samples, evidence, project_reading, stored_reports, tables
from annotator.services.findings.corrected_rates import ALL
from annotator.web import downloads
from annotator.web.findings_query import Asked, asked_findings
from annotator.web.findings_tables import FindingsTables
from annotator.web.request import Request
from ml.measures.estimates import LEAST_PASSAGES

MOST_GROUPS, EXAMPLES = 200, 8  # in a report


def _once_counted(
    request: Request, asked: Asked, download: Callable[[dict[str, Any], ModelVersion | None], HttpResponseBase]
) -> HttpResponseBase:
    counted, version = stored_reports.of_findings(request.user, asked.project, asked.grouping)
    if counted.figures is None:
        messages.info(request, "The findings are being counted. Download them when they appear.")
        return redirect(reverse("findings", args=[asked.project.pk], query=request.GET))
    return download(counted.figures | {"counted_at": counted.at or timezone.now()}, version)


def findings_csv(request: Request, pk: int) -> HttpResponseBase:
    asked = asked_findings(request, pk)

    def download(figures: dict[str, Any], version: ModelVersion | None) -> HttpResponseBase:
        rows = tables.rows(figures, asked.grouping, version, asked.technique)
        return downloads.of_table(tables.as_table(rows), "findings.csv")

    return _once_counted(request, asked, download)


def model_spans(request: Request, pk: int) -> HttpResponseBase:
    project, grouping, technique = asked_findings(request, pk)
    rows = tables.model_spans(request.user, project, grouping, project_reading.scanning_version(project), technique)
    return downloads.of_table(rows, "model-spans.csv")


def report(request: Request, pk: int) -> HttpResponseBase:
    project, grouping, technique = asked = asked_findings(request, pk)

    def download(figures: dict[str, Any], version: ModelVersion | None) -> HttpResponseBase:
        listed, articles = figures["groups"][:MOST_GROUPS], grouping.members(project).groups
        shown = FindingsTables(figures, listed, grouping, technique or ALL, project.codebook, version)
        found = evidence.by_model(request.user, project, version, articles, technique, EXAMPLES) if version else []
        context = figures | {
            "project": project,
            "grouping": grouping,
            "technique": technique,
            "version": version,
            "tables": shown,
            "unlisted": len(figures["groups"]) - len(listed),
            "comparison": shown.comparison(request.GET.get("first", ""), request.GET.get("second", "")),
            "sample": check_samples.with_progress(project).filter(pk=figures["sample"] or 0).first(),
            "least_passages": LEAST_PASSAGES,
            "examples": {
                "labelled by people": evidence.quoted(
                    evidence.by_people(request.user, project, articles, technique, EXAMPLES)
                ),
                "found by the model, unchecked": evidence.quoted(found),
            },
        }
        return downloads.of_page(render_to_string("findings/rates/report.html", context), f"{project} findings")

    return _once_counted(request, asked, download)
