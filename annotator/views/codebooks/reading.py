"""The codebook as everybody reads it: the guideline, the history, and its file."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from annotator.models import Role
from annotator.services import access
from annotator.services.codebooks import readings
from annotator.templatetags.editing import outline
from annotator.web import downloads
from annotator.web.request import Request
from ml.codebooks.differences import differences

CHANGES_ON_A_PAGE = 20


@never_cache
def guideline(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk)
    codebook, known = project.codebook, readings.last_read(request.user, project)
    if known != codebook:
        readings.note_read(request.user, project)
    news = differences(known, codebook)
    context = {
        "project": project,
        "codebook": codebook,
        "outline": outline(codebook),
        "paths": [(technique, codebook.path(id)) for id, technique in codebook.techniques.items()],
        "news": news,
        "changed": {one.node for one in news},
    }
    return render(request, "codebooks/guideline.html", context)


def history(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk)
    changes = project.codebook_changes.select_related("user", "undoes", "undone_by")
    page = Paginator(changes, CHANGES_ON_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "project": project,
        "page": page,
        "changes": [(change, differences(change.before, change.codebook)) for change in page],
        "is_reviewer": access.has_role(request.user, project, Role.REVIEWER),
        "is_admin": access.has_role(request.user, project, Role.ADMIN),
    }
    return render(request, "codebooks/history.html", context)


def download(request: Request, pk: int) -> HttpResponse:
    return downloads.of_codebook(access.get_project(request.user, pk))
