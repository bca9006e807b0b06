"""The findings page: how often each technique is used, by outlet, date or another field, and the spans behind that."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotator.models import Job, ModelVersion, Project, Role
from annotator.services import access
from annotator.services.findings import check_samples, evidence, project_reading, stored_reports
from annotator.services.findings.corrected_rates import ALL
from annotator.services.findings.findings import PEOPLE
from annotator.services.findings.grouping import name_of
from annotator.services.jobs import project_passes
from annotator.services.learning import versions
from annotator.views.findings.reports import render_report
from annotator.web.findings_query import asked_findings, filters
from annotator.web.findings_tables import FindingsTables
from annotator.web.paging import MOST_LISTED, PAGE_SIZE
from annotator.web.request import Request
from ml.measures.estimates import LEAST_PASSAGES
from ml.proposals import USUAL_CONFIDENCE
from ml.text.languages import ENGLISH

GROUPS_ON_A_PAGE = 30


def findings_page(request: Request, pk: int) -> HttpResponse:
    project, grouping, technique = asked_findings(request, pk)
    counted, version = stored_reports.of_findings(request.user, project, grouping)

    def shape(figures: dict[str, Any]) -> dict[str, Any]:
        page = Paginator(figures["groups"], GROUPS_ON_A_PAGE).get_page(request.GET.get("page"))
        tables = FindingsTables(figures, list(page), grouping, technique or ALL, project.codebook, version)
        return {
            **filters(request, grouping, figures["fields"]),
            **_reading(project, version),
            "technique": technique,
            "page": page,
            "tables": tables,
            "comparison": tables.comparison(request.GET.get("first", ""), request.GET.get("second", "")),
            "sample": check_samples.with_progress(project).filter(pk=figures["sample"] or 0).first(),
            "least_passages": LEAST_PASSAGES,
            "has_links": True,
        }

    return render_report(request, project, "findings", counted, shape)


def _reading(project: Project, version: ModelVersion | None) -> dict[str, Any]:
    """How far the model has read the project."""
    active, articles = versions.active_version(project), project.articles.current()
    readable = version.languages if version else [ENGLISH.code]
    return {
        "version": version,
        "active": active,
        "no_scan": project_reading.why_no_scan(active),
        "articles": articles.count(),
        "scanned": articles.filter(scans__version=version, language__in=readable).count(),
        "unread": {one: count for one, count in articles.by_language().items() if one.code not in readable},
        "can_read_more": active
        and articles.filter(language__in=active.languages).exclude(scans__version=active).exists(),
        "project_pass": project_passes.latest(project, Job.Kind.SCAN),
        "confidence": version.usual_confidence if version else USUAL_CONFIDENCE,
    }


@require_POST
def read_new(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    project_reading.set_reads_new(project=project, reads_new="on" in request.POST)
    return redirect("findings", pk)


def spans(request: Request, pk: int) -> HttpResponse:
    """Those behind one cell: the model's, the surest first, or people's."""
    project, grouping, technique = asked_findings(request, pk)
    group, version = tuple(request.GET.getlist("value")), project_reading.scanning_version(project)
    articles = {pk for pk, groups in grouping.members(project).groups.items() if not group or group in groups}
    found = []
    if request.GET.get("side") != PEOPLE and version:
        found = evidence.by_model(request.user, project, version, articles, technique, MOST_LISTED + 1)
    if is_peoples := not found and request.GET.get("side") in (None, PEOPLE):
        found = evidence.by_people(request.user, project, articles, technique, MOST_LISTED + 1)
    page = Paginator(found[:MOST_LISTED], PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"project": project, "grouping": grouping, "technique": technique, "name": name_of(group), "page": page}
    context |= {"is_peoples": is_peoples, "has_more": len(found) > MOST_LISTED, "rows": evidence.quoted(list(page))}
    return render(request, "findings/rates/spans.html", context)
