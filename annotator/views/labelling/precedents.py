"""The precedents that the editor shows under a question's answers."""

from typing import Any

from django.http import HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views.decorators.cache import never_cache

from annotator.models import Annotation, Article
from annotator.services import access
from annotator.services.labelling import precedents, suggestions
from annotator.views.labelling.editor_forms import read_state, span_in
from annotator.web import holding
from annotator.web.request import Request
from ml.text.passages import Excerpt
from propaganda_app.celery import SUGGEST


@never_cache
def precedents_for(request: Request, pk: int) -> HttpResponse:
    """The precedents of a span, under each answer of the question that the request names in `held`."""
    work, state = access.get_assignment(request.user, pk), read_state(request.GET)
    article, span = work.article, span_in(state)
    question = article.project.codebook.questions.get(state.get("held", ""))
    is_asked = span.start < span.end <= article.length
    if not (question and is_asked and precedents.are_possible(work) and suggestions.has_worker(SUGGEST)):
        return JsonResponse({"html": "", "isComing": False})
    search = precedents.search(article, span)
    if "poll" in request.GET and not search.job.is_finished:
        holding.until_ended(search.job.pk)
        search.job.refresh_from_db()
    if not (nearest := search.nearest()):
        return JsonResponse({"html": "", "isComing": search.is_coming})
    hidden = access.still_to_label(request.user, article.project)
    sides = precedents.by_answer(article.project, nearest, question, hidden)
    found = [(answer, [_shown(row) for row in rows]) for answer, rows in sides]
    context: dict[str, Any] = {"sides": found if any(rows for _, rows in found) else []}
    context["is_partial"] = search.is_coming
    context["codebook"] = article.project.codebook
    html = render_to_string("labelling/editor/precedents.html", context).strip()
    return JsonResponse({"html": html, "isComing": search.is_coming})


def _shown(precedent: Annotation) -> tuple[str, Excerpt, Article]:
    article = precedent.assignment.article
    return precedent.technique, Excerpt.in_sentence(article.text, precedent.span, article.written_in, reach=90), article
