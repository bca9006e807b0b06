"""The list of labels that a split or a retirement has left to people, and deciding one."""

from itertools import groupby
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotator.models import Annotation
from annotator.services import access
from annotator.services.codebooks import undecided
from annotator.services.corpus.span_search import in_context
from annotator.services.labelling.changes import Change, Conflict
from annotator.web.paging import PAGE_SIZE, query
from annotator.web.request import Request
from ml.errors import Refusal


class DecisionForm(forms.Form):
    """A decision on the label `uid`, or else the taking back of the `earlier` request's."""

    request_id = forms.UUIDField()
    earlier = forms.UUIDField(required=False)
    uid = forms.UUIDField(required=False)
    saw = forms.CharField(required=False, max_length=64)
    decision = forms.CharField(required=False, max_length=64)


@never_cache
def page(request: Request, pk: int) -> HttpResponse:
    """Several people's labels of one span make one entry, and are decided together."""
    project = access.get_project(request.user, pk)
    codebook = project.codebook
    waiting = undecided.waiting(request.user, project).order_by(
        "technique", "assignment__article", "start", "end", "pk"
    )
    listed = Paginator(waiting.values_list("pk", flat=True), PAGE_SIZE).get_page(request.GET.get("page"))

    def place(found: tuple[Annotation, Any]) -> tuple[object, ...]:
        return found[0].technique, found[0].assignment.article_id, found[0].span

    entries = []
    for _, group in groupby(in_context(Annotation.objects.all(), listed), key=place):
        rows, excerpts = zip(*group, strict=True)
        parts = [codebook.techniques[id] for id in codebook.heirs(rows[0].technique)]
        entries.append({"rows": rows, "excerpt": excerpts[0], "parts": parts})
    context = {"project": project, "codebook": codebook, "page": listed, "entries": entries}
    return render(request, "codebooks/undecided.html", context)


@require_POST
def decide(request: Request, pk: int) -> HttpResponse:
    work = access.get_assignment(request.user, pk)
    if not access.visible_work(request.user, work.article.project).filter(pk=pk).exists():
        raise PermissionDenied
    sent = query(DecisionForm(request.POST))
    change = Change(work, request.user, sent["request_id"])
    try:
        if sent["earlier"]:
            undecided.take_back(change, request=sent["earlier"])
        else:
            undecided.decide(change, uid=sent["uid"], saw=sent["saw"], decision=sent["decision"])
    except Refusal as refusal:
        return JsonResponse({"notice": str(refusal)}, status=409 if isinstance(refusal, Conflict) else 422)
    return JsonResponse({"notice": ""})
