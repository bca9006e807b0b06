"""The list of likely mistakes, and mending or dismissing one."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from annotator.models import Assignment, Job, Role
from annotator.models.likely_mistakes import LikelyMistake
from annotator.services import access
from annotator.services.corpus import span_search
from annotator.services.jobs import project_passes
from annotator.services.learning import likely_mistakes
from annotator.services.team import reviews
from annotator.web.paging import MOST_LISTED, first_ids, page_of
from annotator.web.request import Request, is_partial
from ml.errors import Refusal
from ml.measures.disputes import fork
from ml.measures.mistakes import UNLIKELY
from ml.text.documents import Label


def mistakes(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    shows_dismissed = "dismissed" in request.GET
    waiting, dismissed = (
        first_ids(span_search.doubted(request.user, project, dismissed=state)) for state in (False, True)
    )
    listed = page_of(request, LikelyMistake, dismissed if shows_dismissed else waiting)
    articles = [row.assignment.article for row, _ in listed["rows"]]
    settling = Assignment.objects.select_related("user").in_bulk({article.settled_id for article in articles} - {None})
    for (row, _), article in zip(listed["rows"], articles, strict=True):
        if work := settling.get(article.settled_id):  # a gold may have taken the label over since the check
            row.assignment, work.article = work, article
    context = listed | {
        "project": project,
        "rows": [
            (row, excerpt, fork(project.codebook, row.technique, row.suggested)) for row, excerpt in listed["rows"]
        ],
        "shows_dismissed": shows_dismissed,
        "waiting": len(waiting),
        "dismissed": len(dismissed),
        "most": MOST_LISTED,
        "is_partial": is_partial(request),
        "project_pass": project_passes.latest(project, Job.Kind.AUDIT),
        "complete": project_passes.last_complete(project, Job.Kind.AUDIT),
        "unlikely": UNLIKELY,
    }
    return render(request, "findings/mistakes.html", context)


@require_POST
def dismiss(request: Request, pk: int, suspect: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    found = span_search.suspects(request.user, project).filter(pk=suspect).first()
    if found is None:
        messages.info(request, "That label has been dealt with meanwhile.")
    elif "mend" in request.POST:
        _mend(request, found)
    else:
        likely_mistakes.set_dismissed(suspect=found, user=request.user, dismissed="restore" not in request.POST)
    return redirect(reverse("mistakes", args=[pk], query=request.GET))


def _mend(request: Request, doubted: LikelyMistake) -> None:
    article = access.get_reviewed(request.user, doubted.assignment.article_id)
    label = Label(doubted.start, doubted.end, doubted.technique)
    try:
        reviews.relabel(article=article, user=request.user, label=label, technique=doubted.suggested)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    else:
        name, quote = article.project.codebook.technique(doubted.suggested).name, article.text[label.start : label.end]
        messages.success(request, f"“{Truncator(quote[:200]).chars(60)}” is now {name}, in its article’s final labels.")
