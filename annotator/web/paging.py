"""Reading a list page's query, and showing one page of a long list of spans."""

from collections.abc import Container
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator

from annotator.services.corpus import span_search
from annotator.services.corpus.listing import Listing
from annotator.web.request import Request

PAGE_SIZE = 40
MOST_LISTED = 1_000  # counting further would take longer than finding them
LARGEST_PK = 2**63 - 1


def pk_field() -> forms.IntegerField:
    return forms.IntegerField(min_value=0, max_value=LARGEST_PK, required=False)


def number(given: str | None) -> int:
    """The id in a query or a button's value. If it is no id, 0, which no row has."""
    return int(given) if given and given.isdecimal() and len(given) < 18 else 0


def query(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        raise BadRequest
    return form.cleaned_data


def require_among(value: str, *groups: Container[str]) -> None:
    """For an optional parameter whose choices depend on the project."""
    if value and not any(value in group for group in groups):
        raise BadRequest


def first_ids(listing: Listing) -> list[int]:
    """The ids to list, and one more if the list goes on."""
    return listing.first(MOST_LISTED + 1)


def page_of(request: Request, model: Any, pks: list[int]) -> dict[str, Any]:
    """One page of these spans in their context."""
    page = Paginator(pks[:MOST_LISTED], PAGE_SIZE).get_page(request.GET.get("page"))
    listed = span_search.in_context(model.objects.all(), page)
    return {"page": page, "has_more": len(pks) > MOST_LISTED, "rows": listed}
