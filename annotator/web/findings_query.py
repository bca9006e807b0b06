"""What the findings' pages are asked for."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django import forms

from annotator.models import Project, Role
from annotator.services import access
from annotator.services.findings.grouping import DATE, OUTLET, PERIODS, Grouping
from annotator.web.languages import LanguageFilter, asked_language
from annotator.web.paging import query, require_among
from annotator.web.request import Request


class FindingsForm(LanguageFilter):
    by = forms.CharField(required=False, strip=False)
    then = forms.CharField(required=False, strip=False)
    period = forms.ChoiceField(choices=[(period, period) for period in PERIODS], required=False)
    since = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
    until = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
    technique = forms.CharField(required=False)


class Asked(NamedTuple):
    project: Project
    grouping: Grouping
    technique: str  # empty for all


def asked_findings(request: Request, pk: int) -> Asked:
    project, given = access.get_project(request.user, pk, Role.REVIEWER), query(FindingsForm(request.GET))
    require_among(given["technique"], project.codebook.known)
    return Asked(project, Grouping.of(given), given["technique"])


def filters(request: Request, grouping: Grouping, fields: Iterable[str]) -> dict[str, Any]:
    """The context of `findings/rates/filters.html`. `fields` are those of the articles' metadata."""
    offered = dict.fromkeys(filter(None, [OUTLET, DATE, *fields, grouping.by, grouping.then]))
    return {"grouping": grouping, "language": asked_language(request), "fields": offered, "periods": PERIODS}
