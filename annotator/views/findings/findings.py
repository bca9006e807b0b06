"""The findings page and its CSV: how often each technique is used, by outlet, date or another field."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from annotator.formats.writers.tables import csv_chunks
from annotator.models import Job, ModelVersion, Project, Role
from annotator.services import access
from annotator.services.findings import findings, project_reading, stored_reports
from annotator.services.findings.findings import DATE, MODEL, NOT_GIVEN, PEOPLE, PER_WORDS, SIDES, UNCLEAR_DATE
from annotator.services.jobs import project_passes
from annotator.services.learning import versions
from annotator.views.findings.reports import render_report
from annotator.web.charts import Point, date_ticks, line_chart, round_up
from annotator.web.languages import asked_language
from annotator.web.paging import query, require_among
from annotator.web.request import Request
from ml.proposals import USUAL_CONFIDENCE
from ml.text.languages import ENGLISH

GROUPS_ON_A_PAGE = 30


class FindingsForm(forms.Form):
    by = forms.CharField(required=False, strip=False)
    period = forms.ChoiceField(choices=[(period, period) for period in findings.PERIODS], required=False)
    technique = forms.CharField(required=False)


def _count(
    request: Request, project: Project
) -> tuple[dict[str, Any], ModelVersion | None, stored_reports.ReportFigures]:
    asked = query(FindingsForm(request.GET))
    require_among(asked["technique"], project.codebook.known)
    asked |= {"by": asked["by"] or findings.OUTLET, "period": asked["period"] or "month"}
    if (language := asked_language(request)) is not None:
        asked["language"] = language.key
    version = project_reading.scanning_version(project)
    counted = stored_reports.get(
        "findings", user=request.user, project=project, version=version and version.pk, **asked
    )
    return asked, version, counted


def findings_page(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    asked, version, counted = _count(request, project)
    active = versions.active_version(project)

    def shape(figures: dict[str, Any]) -> dict[str, Any]:
        page = Paginator(figures["groups"], GROUPS_ON_A_PAGE).get_page(request.GET.get("page"))
        rows = [*page, figures["total"]]
        names = {PEOPLE: "People", MODEL: f"Model ({version})"}
        sides = [side for side in SIDES if figures["total"][side]]
        rates = [row[side]["rate"] for row in rows for side in sides if row[side] and row[side]["rate"]]
        articles, readable = project.articles.current(), version.languages if version else [ENGLISH.code]
        return {
            "asked": asked,
            "language": asked_language(request),
            "fields": dict.fromkeys([findings.OUTLET, DATE, *figures["fields"], asked["by"]]),
            "periods": findings.PERIODS,
            "techniques": project.codebook.techniques.values(),
            "page": page,
            "rows": [(row["name"], [row[side] for side in sides]) for row in rows],
            "sides": [names[side] for side in sides],
            "top": round_up(max(((rate["interval"] or [rate["value"]])[-1] for rate in rates), default=0)),
            "timeline": _timeline(figures["groups"], names) if asked["by"] == DATE else None,
            "profiles": [(names[side], _profile(project, rows, side)) for side in sides],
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

    return render_report(request, project, "findings", counted, shape)


def _timeline(groups: list[dict[str, Any]], names: dict[str, str]) -> dict[str, Any] | None:
    dated = {findings.first_day(g["name"]): g for g in groups if g["name"] not in (NOT_GIVEN, UNCLEAR_DATE)}
    series = {}
    for side, name in names.items():
        rated = {day: group for day, group in dated.items() if group[side] and group[side]["rate"]}
        rates = [(day, group["name"], group[side]["rate"]["value"]) for day, group in rated.items()]
        series[name] = [Point(day.toordinal(), rate, f"{period}, {name}: {rate:.1f}") for day, period, rate in rates]
    return line_chart(series, date_ticks(dated, lambda day: dated[day]["name"])) if len(dated) > 1 else None


def _profile(project: Project, rows: list[dict[str, Any]], side: str) -> list[tuple[str, list[tuple[Any, float]]]]:
    """Each group's rate of each technique, with its share of the table's highest. One that is not counted has None."""

    def rate(read: dict[str, Any], id: str) -> float | None:
        return None if id in read["uncounted"] else float(PER_WORDS * read["techniques"].get(id, 0) / read["words"])

    rates = [(row["name"], [rate(row[side], id) for id in project.codebook.techniques]) for row in rows if row[side]]
    highest = max(one or 0 for _, cells in rates for one in cells) or 1
    return [(name, [(one, (one or 0) / highest) for one in cells]) for name, cells in rates]


def findings_csv(request: Request, pk: int) -> HttpResponseBase:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    asked, version, counted = _count(request, project)
    if counted.figures is None:
        messages.info(request, "The findings are being counted. Download them when they appear.")
        return redirect(reverse("findings", args=[pk], query=asked))
    rows = findings.table(project.codebook, counted.figures["groups"], asked["by"], str(version))
    headers = {"Content-Disposition": 'attachment; filename="findings.csv"'}
    return StreamingHttpResponse(csv_chunks(rows), content_type="text/csv; charset=utf-8", headers=headers)
