from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.vary import vary_on_headers

from annotator import access
from annotator.models import Annotation
from annotator.reports import spans
from annotator.reports.scope import counted_work, people_in
from annotator.views.reports import first_ids, page_of, query
from annotator.views.request import Request, is_partial
from ml.taxonomy import TAXONOMY
from ml.text import storable

LONGEST_QUERY = 200


class SearchForm(forms.Form):
    decision = forms.ChoiceField(choices=[(id, id) for id in (*TAXONOMY.techniques, *TAXONOMY.exits)], required=False)
    whose = forms.RegexField(rf"^({spans.SETTLED}|{spans.GOLD}|[0-9]{{1,18}})\Z", required=False)
    unsure = forms.BooleanField(required=False)
    commented = forms.BooleanField(required=False)


@vary_on_headers("HX-Request")
def search(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk)
    asked = query(SearchForm(request.GET))
    asked["words"] = storable(request.GET.get("q", "")).strip()[:LONGEST_QUERY]
    worked = counted_work(request.user, project).filter(revision__gt=0)
    context = {
        "project": project,
        "asked": asked,
        "is_filtered": any(asked.values()),
        "techniques": sorted(TAXONOMY.techniques.values(), key=lambda technique: technique.name),
        "exits": TAXONOMY.exits.values(),
        "sees_all": access.sees_all_labels(request.user, project),
        "people": people_in(project, worked).order_by("imported_as", "username"),
        **page_of(request, Annotation, first_ids(spans.search(request.user, project, **asked))),
    }
    return render(request, "dashboard/results.html" if is_partial(request) else "dashboard/search.html", context)
