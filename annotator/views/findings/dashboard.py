"""The dashboard's first page: progress, techniques, time per span, and how the model's versions have done."""

from datetime import date
from itertools import pairwise
from typing import Any

from django.http import HttpResponse
from django.utils.dateformat import format as format_date

from annotator.models import Article, Project, Role
from annotator.models.articles import SETTLED
from annotator.services import access
from annotator.services.findings import stored_reports
from annotator.services.findings.overview import BREAK, SECONDS_BOUNDS
from annotator.services.learning import versions
from annotator.views.findings.reports import render_report
from annotator.web.charts import Point, confusion_matrix, date_ticks, line_chart
from annotator.web.request import Request

VERSIONS_SHOWN = 12


def overview(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)

    def shape(figures: dict[str, Any]) -> dict[str, Any]:
        counts = project.articles.by_status()
        techniques = [(technique, figures["techniques"].get(technique, 0)) for technique in project.codebook.techniques]
        acceptance = [_acceptance(project, row) for row in figures["acceptance"]]
        decided = sum(row["decided"] for row in acceptance)
        return {
            "articles": sum(counts.values()),
            "settled": sum(counts.get(status, 0) for status in SETTLED),
            "statuses": [(value, name, counts.get(value, 0)) for value, name in Article.Status.choices],
            "progress": _progress(figures["settled_by_day"]),
            "labels": sum(figures["techniques"].values()),
            "techniques": sorted(techniques, key=lambda row: -row[1]),
            "histogram": list(zip(_durations(), figures["seconds_histogram"], strict=True)),
            "tallest": max(figures["seconds_histogram"]),
            "break_minutes": BREAK.seconds // 60,
            "acceptance": acceptance[-VERSIONS_SHOWN:],
            "accepted": decided and sum(row["outcomes"][0] for row in figures["acceptance"]) / decided,
            "questions": project.codebook.questions.values(),
            "matrix": confusion_matrix(project.codebook, figures["confusion"]),
            **_accuracy(project),
        }

    counted = stored_reports.get("overview", user=request.user, project=project)
    return render_report(request, project, "overview", counted, shape)


def _progress(settled_by_day: list[tuple[str, int]]) -> dict[str, Any] | None:
    if len(settled_by_day) < 2:
        return None
    days = {date.fromisoformat(day): count for day, count in settled_by_day}
    points = [
        Point(day.toordinal(), days[day], f"{format_date(day, 'j M Y')}: {days[day]:,}", _skips_a_month(before, day))
        for before, day in pairwise([min(days), *days])
    ]
    return line_chart({"Finished": points}, date_ticks(days, lambda day: format_date(day, "j M y")), least_top=4)


def _skips_a_month(before: date, day: date) -> bool:
    return 12 * (day.year - before.year) + day.month - before.month > 1


def _durations() -> list[str]:
    between = [f"{low} to {high} s" for low, high in pairwise(SECONDS_BOUNDS)]
    return [f"Under {SECONDS_BOUNDS[0]} s", *between, f"Over {SECONDS_BOUNDS[-1]} s"]


def _acceptance(project: Project, row: dict[str, Any]) -> dict[str, Any]:
    decided = sum(row["outcomes"])
    questions = (row["questions"][question] for question in project.codebook.questions)
    return {
        "version": row["version"],
        "decided": decided,
        "outcomes": [count / decided for count in row["outcomes"]],
        "questions": [(asked and accepted / asked, asked) for accepted, asked in questions],
    }


def _accuracy(project: Project) -> dict[str, Any]:
    """The chart of versions' scores. The test articles change, so no line joins one version to the next."""
    scored = [(v, v.scores) for v in versions.versions_of(project) if v.scores and v.scores["articles"]]
    scored = scored[:VERSIONS_SHOWN][::-1]
    series = {
        name: [
            Point(n, 100 * s[side]["f1"], f"{v}, {name.lower()}: {100 * s[side]['f1']:.1f}", is_after_gap=True)
            for n, (v, s) in enumerate(scored)
        ]
        for side, name in [("new", "New version"), ("active", "The one active before")]
    }
    ticks = [(-0.5, ""), *((n, f"v{version.number}") for n, (version, _) in enumerate(scored)), (len(scored) - 0.5, "")]
    return {"scored": [version for version, _ in scored], "accuracy": line_chart(series, ticks, least_top=100)}
