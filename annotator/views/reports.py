"""What the dashboard's pages share."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from annotator.models import Project
from annotator.reports import spans
from annotator.reports.listing import Listing
from annotator.services.reports import Counted
from annotator.views.request import Request

PAGE_SIZE = 40
MOST_LISTED = 1_000  # counting further would take longer than finding them
LARGEST_PK = 2**63 - 1


def pk_field() -> forms.IntegerField:
    return forms.IntegerField(min_value=0, max_value=LARGEST_PK, required=False)


def query(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        raise BadRequest
    return form.cleaned_data


def render_report(
    request: Request, project: Project, name: str, counted: Counted, shape: Callable[[dict[str, Any]], dict[str, Any]]
) -> HttpResponse:
    """`shape` makes the template's context of the figures, once there are any."""
    context = {"project": project, "counted": counted}
    figures = counted.figures | shape(counted.figures) if counted.figures else {}
    return render(request, f"dashboard/{name}.html", context | figures)


def first_ids(listing: Listing) -> list[int]:
    """One more than are listed, where there are more."""
    return listing.first(MOST_LISTED + 1)


def page_of(request: Request, model: Any, pks: list[int]) -> dict[str, Any]:
    """One page of these spans in their context."""
    page = Paginator(pks[:MOST_LISTED], PAGE_SIZE).get_page(request.GET.get("page"))
    listed = spans.in_context(model.objects.all(), page)
    return {"page": page, "has_more": len(pks) > MOST_LISTED, "rows": listed}
