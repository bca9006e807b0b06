"""Agreement before and after a change of the codebook."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from annotator.models import CodebookChange, Project, Role
from annotator.services import access
from annotator.services.findings import stored_reports
from annotator.views.findings.reports import render_report
from annotator.web import paging
from annotator.web.request import Request
from ml.codebooks.differences import differences
from ml.measures.intervals import ENOUGH_ARTICLES, ENOUGH_SPANS

CHANGES_OFFERED = 50  # the codebook's history links to all
VERDICTS = {
    "higher": "Higher, by more than chance",
    "lower": "Lower, by more than chance",
    "chance": "Could be chance",
    "few": "Too few to say",
    "uniform": "No alpha where only one answer was given",
    "uneven": "Not like for like",
    "gone": "Only before",
    "new": "Only after",
}


def recent_changes(project: Project) -> list[tuple[CodebookChange, str]]:
    """The latest changes, each with its reason or else the first thing that it did."""
    return [
        (change, change.reason or next((one.sentence for one in differences(change.before, change.codebook)), ""))
        for change in project.codebook_changes.all()[:CHANGES_OFFERED]
    ]


def choose(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    number = paging.number(request.GET.get("number"))
    return redirect("agreement-change", project.pk, number) if number else redirect("agreement", project.pk)


def change_page(request: Request, pk: int, number: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    change = get_object_or_404(project.codebook_changes, number=number)

    def shape(figures: dict[str, Any]) -> dict[str, Any]:
        headings = {
            "overall": "Overall",
            "changed_questions": "Questions that changed",
            "changed_techniques": "Techniques that changed, each against all others",
            "other_questions": "Other questions",
        }
        return {
            "change": change,
            "changes": recent_changes(project),
            "differences": differences(change.before, change.codebook),
            "headline": figures["overall"][-1],
            "sections": [
                (heading, [row | {"words": VERDICTS[row["verdict"]]} for row in figures[key]])
                for key, heading in headings.items()
                if figures[key]
            ],
            "enough_spans": ENOUGH_SPANS,
            "enough_articles": ENOUGH_ARTICLES,
        }

    counted = stored_reports.get("agreement_change", user=request.user, project=project, number=number)
    return render_report(request, project, "agreement_change", counted, shape)
