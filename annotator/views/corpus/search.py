"""The page that searches a project's spans by words, technique and author."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.vary import vary_on_headers

from annotator.models import Annotation
from annotator.services import access
from annotator.services.corpus import span_search
from annotator.services.corpus.scope import counted_work, people_in
from annotator.web.paging import first_ids, page_of, query, require_among
from annotator.web.request import Request, is_partial
from ml.codebooks.codebook import EXITS
from ml.errors import Refusal
from ml.text.stored_text import storable

LONGEST_QUERY = 200


class SearchForm(forms.Form):
    decision = forms.CharField(required=False, max_length=64)
    whose = forms.RegexField(rf"^({span_search.SETTLED}|{span_search.GOLD}|[0-9]{{1,18}})\Z", required=False)
    unsure = forms.BooleanField(required=False)
    commented = forms.BooleanField(required=False)


@vary_on_headers("HX-Request")
def search(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk)
    asked = query(SearchForm(request.GET))
    asked["words"] = storable(request.GET.get("q", "")).strip()[:LONGEST_QUERY]
    require_among(asked["decision"], project.codebook.known, EXITS)
    worked = counted_work(request.user, project).filter(revision__gt=0)
    try:
        found, refusal = first_ids(span_search.search(request.user, project, **asked)), ""
    except Refusal as error:
        found, refusal = [], str(error)
    context = {
        "refusal": refusal,
        "project": project,
        "asked": asked,
        "is_filtered": any(asked.values()),
        "techniques": sorted(project.codebook.techniques.values(), key=lambda technique: technique.name),
        "exits": EXITS.values(),
        "sees_all": access.sees_all_labels(request.user, project),
        "people": people_in(project, worked).order_by("imported_as", "username"),
        **page_of(request, Annotation, found),
    }
    return render(request, "corpus/search/results.html" if is_partial(request) else "corpus/search/page.html", context)
