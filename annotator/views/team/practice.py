"""Practice: its articles, everybody's scores, and one attempt against the gold."""

from collections import defaultdict
from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotator.models import Assignment, Role
from annotator.services import access
from annotator.services.team import practice
from annotator.services.team.comparison import Point
from annotator.views.team import comparing
from annotator.web.request import Request, is_partial
from ml.errors import Refusal
from ml.measures.disputes import Kind

CHOSEN_AT_ONCE = 3
TECHNIQUE, MISSED, EXTRA, EDGES, RIGHT = "Another technique", "Missed", "Extra spans", "Other edges", "Right"


def overview(request: Request, pk: int) -> HttpResponse:
    user, project = request.user, access.get_project(request.user, pk)
    is_reviewer = access.sees_all_labels(user, project)
    exercises = project.articles.exercises().defer("text").order_by("pk")
    by_user = defaultdict(list)
    for attempt in practice.attempts(access.visible_practice(user, project).filter(article__in=exercises)):
        by_user[attempt.versions[0].user].append(attempt)
    own = {attempt.versions[0].article_id: attempt for attempt in by_user.get(user, ())}
    open_ids = set(practice.open_to(project, user).values_list("pk", flat=True))
    context = {
        "project": project,
        "is_reviewer": is_reviewer,
        "exercises": [
            (one, one.pk in open_ids, own.get(one.pk), one.pk in own and practice.Score([own[one.pk]]))
            for one in exercises
        ],
        "score": practice.Score(list(own.values())) if own else None,
        "people": [
            (person, practice.Score(done), [(one.versions[0], practice.Score([one])) for one in done])
            for person, done in sorted(by_user.items(), key=lambda item: str(item[0]))
        ],
    }
    return render(request, "team/practice.html", context)


@require_POST
def choose(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    among = project.articles.filter(Exists(access.visible_work(request.user, project).filter(pk=OuterRef("settled"))))
    try:
        count = len(practice.choose(project=project, among=among, count=CHOSEN_AT_ONCE))
        messages.success(request, f"Added {count} practice article{pluralize(count)}.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("practice", project.pk)


@require_POST
def set_exercise(request: Request, pk: int) -> HttpResponse:
    article = access.get_article(request.user, pk, Role.REVIEWER)
    try:
        practice.set_exercise(article=article, chosen="remove" not in request.POST)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("practice", article.project_id)


@require_POST
def start(request: Request, pk: int) -> HttpResponse:
    article = access.get_article(request.user, pk)
    try:
        practice.start(article=article, user=request.user)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("practice", article.project_id)
    return redirect("editor", article.pk)


def _verdict(point: Point) -> str:
    if point.kind == Kind.MISSED:
        return EXTRA if point.rows[0] else MISSED
    return {Kind.TECHNIQUE: TECHNIQUE, Kind.EDGES: EDGES, Kind.AGREED: RIGHT}[point.kind]


def _marks(point: Point, name: str) -> list[dict[str, Any]]:
    own, gold = point.group
    if own and own == gold:
        return [comparing.mark(point.codebook, own, "Both", point=point.key, state="gold")]
    sides = (own, name, ""), (gold, "Final", "gold")
    return [
        comparing.mark(point.codebook, label, who, point=point.key, state=state) for label, who, state in sides if label
    ]


@never_cache
def result(request: Request, pk: int) -> HttpResponse:
    work = access.get_assignment(request.user, pk)
    article = work.article
    found = practice.attempts(Assignment.objects.filter(pk=work.pk))
    if not found:
        messages.info(
            request,
            "There is no result yet: the practice is not submitted, or its article is in review again.",
        )
        return redirect("practice", article.project_id)
    attempt, is_own = found[0], work.user_id == request.user.pk
    groups = {
        verdict: [point for point in attempt.points if _verdict(point) == verdict]
        for verdict in (TECHNIQUE, MISSED, EXTRA, EDGES, RIGHT)
    }
    points = [point for group in groups.values() for point in group]
    point = comparing.asked_point(request, points)
    name = "You" if is_own else str(work.user)
    context = {
        "project": article.project,
        "article": article,
        "is_partial": is_partial(request),
        "is_own": is_own,
        "name": name,
        "score": practice.Score([attempt]),
        "more": practice.open_to(article.project, request.user).first() if is_own else None,
        **comparing.drawn([mark for one in attempt.points for mark in _marks(one, name[:12])], point),
        "groups": [
            {"heading": verdict, "points": [comparing.listed(one, article.text) for one in group]}
            for verdict, group in groups.items()
            if group
        ],
        **comparing.neighbours(points, point),
    }
    if point:
        context |= comparing.detail(attempt, point, article.text) | {"heading": _verdict(point)}
    return render(request, "team/result.html", context)
