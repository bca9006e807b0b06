"""The review page, and the one address that its rulings go to."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotator.models import Article, Role
from annotator.services import access
from annotator.services.labelling import editing
from annotator.services.labelling.changes import Change, Conflict, View
from annotator.services.team import comparison, queue, reviews
from annotator.services.team.comparison import Point
from annotator.services.team.review_state import Review
from annotator.views.team import comparing
from annotator.views.team.team_forms import SendBackForm, show_errors
from annotator.web.paging import number, pk_field
from annotator.web.request import Request, is_partial
from ml.codebooks.codebook import EXITS
from ml.errors import Refusal
from ml.measures.disputes import Kind

HEADINGS = {Kind.MISSED: "Missed span", Kind.EDGES: "Edges", Kind.TECHNIQUE: "Technique", Kind.AGREED: "Agreed"}
ACTIONS = ("rule", "agreed", "undo", "redo", "finish", "reopen", "go-on", "edit", "discard")
FURTHER_CHOICES = (
    (comparison.ALL, "+", "Keep every technique"),
    (comparison.WIDEST, ">", "All that anyone marked"),
    (comparison.NARROWEST, "<", "Only what all marked"),
    (comparison.LEAVE_OUT, EXITS["none"].key, "Leave it out"),
    ("unjudgeable", EXITS["unjudgeable"].key, EXITS["unjudgeable"].name),
)


class RulingForm(forms.Form):
    action = forms.ChoiceField(choices=[(action, action) for action in ACTIONS])
    request_id = forms.UUIDField()
    point = forms.CharField(required=False)
    choice = forms.CharField(required=False)
    step = forms.UUIDField(required=False)  # the request that an undo or a redo is about
    # What the page showed: which gold, at which revision. The tab is one opening of the page.
    gold, revision = pk_field(), pk_field()
    tab = forms.CharField(required=False, max_length=32)


def next_review(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    among = project.articles.filter(~Exists(access.still_to_label(request.user, project).filter(pk=OuterRef("pk"))))
    after = number(request.GET.get("after"))
    if article := reviews.next_to_review(project=project, user=request.user, among=among, after=after):
        return redirect("review", article.pk)
    messages.info(request, "No other article awaits a review.")
    return redirect("articles", project.pk)


@never_cache
def review(request: Request, pk: int) -> HttpResponse:
    article = access.get_article(request.user, pk, Role.REVIEWER)
    if not is_partial(request):
        queue.reclaim(article.project)
    if not access.may_review(request.user, article):
        return render(request, "team/not_yet.html", {"article": article, "project": article.project}, status=403)
    state = Review(article)
    if not state.versions and not state.awaited:
        return redirect("editor", article.pk)
    if request.GET.get("point") == "summary":
        return _page(request, state, None)
    return _page(request, state, comparing.asked_point(request, state.points) or _first_open(state))


@require_POST
def rule(request: Request, pk: int) -> HttpResponse:
    article = access.get_reviewed(request.user, pk)
    form = RulingForm(request.POST)
    if not form.is_valid():
        return HttpResponseBadRequest(form.errors.as_text(), content_type="text/plain")
    data, notice = form.cleaned_data, ""
    before = Review(article).rulings if data["action"] in ("undo", "redo") else None
    change = reviews.change_of_gold(article, request.user, data["request_id"], View(data["tab"], data["revision"] or 0))
    try:
        _apply(change, data)
    except Refusal as refusal:
        notice = str(refusal)
    if data["action"] == "finish" and not notice:
        messages.success(request, f"“{article.title}” has its final labels.")
        return HttpResponse(headers={"HX-Redirect": _onward(article)})
    if data["action"] == "edit" and not notice:
        return HttpResponse(headers={"HX-Redirect": f"{reverse('editor', args=[pk])}?work={change.assignment.pk}"})
    state = Review(article)
    if notice and data["action"] != "finish":  # it stays where it was, so that the reviewer sees what is there
        return _page(request, state, next((p for p in state.points if p.key == data["point"]), None), notice)
    changed = [p for p in state.points if before is not None and before.get(p.key) != state.rulings.get(p.key)]
    point = changed[0] if len(changed) == 1 else _first_open(state, after=data["point"])
    return _page(request, state, point, notice)


def _apply(change: Change, data: dict[str, Any]) -> None:
    if data["revision"] and data["gold"] != change.assignment.pk:
        raise Conflict("This review was discarded meanwhile, so nothing was done.")
    match data["action"]:
        case "rule":
            reviews.rule(change, key=data["point"], choice=data["choice"])
        case "agreed":
            reviews.take_agreed(change)
        case "undo":
            editing.undo(change, step=data["step"])
        case "redo":
            editing.redo(change, step=data["step"])
        case "finish":
            reviews.finish(change)
        case "reopen":
            editing.reopen(change)
        case "go-on":
            reviews.go_on(change)
        case "discard":
            reviews.discard(change)
        case "edit":
            reviews.begin_gold(change)


@require_POST
def send_back(request: Request, pk: int) -> HttpResponse:
    article = access.get_reviewed(request.user, pk)
    form = SendBackForm(article, request.POST)
    if not form.is_valid():
        show_errors(request, form)
        return redirect("review", article.pk)
    work = list(form.cleaned_data["work"])
    try:
        reviews.send_back(article=article, reviewer=request.user, work=work, comment=form.cleaned_data["comment"])
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("review", article.pk)
    messages.success(request, f"Sent “{article.title}” back to {' and '.join(str(one.user) for one in work)}.")
    return redirect(_onward(article))


def _onward(article: Article) -> str:
    return f"{reverse('next-review', args=[article.project_id])}?after={article.pk}"


def _in_order(state: Review) -> list[Point]:
    """The points sorted by kind of dispute, so that a reviewer makes one kind of decision at a time."""
    return sorted(state.points, key=lambda point: list(HEADINGS).index(point.kind))


def _first_open(state: Review, after: str = "") -> Point | None:
    """The next dispute without a ruling. None means the summary, where a review begins and ends."""
    points = _in_order(state)
    keys = [point.key for point in points]
    start = keys.index(after) if after in keys else 0
    waiting = [point for point in points[start:] + points[:start] if point.key not in state.rulings]
    disputes = [point for point in waiting if point.kind != Kind.AGREED]
    is_ready = not state.awaited and not (state.gold and state.gold.is_submitted)
    return disputes[0] if disputes and is_ready and (after or len(disputes) == len(waiting)) else None


def _marks(state: Review) -> list[dict[str, Any]]:
    gold = {row.label for row in state.gold.annotations.live().labels()} if state.gold else set()
    is_final = state.gold and state.gold.is_submitted
    marks = []
    for point in state.points:
        for label in dict.fromkeys(point.labels):
            who = "+".join(str(number) for number, said in enumerate(point.group, 1) if said == label)
            standing = "gold" if label in gold else "dropped" if is_final or point.key in state.rulings else ""
            marks.append(comparing.mark(state.codebook, label, who, point=point.key, state=standing))
    ruled = {one: p.key for p in state.points if (r := state.rulings.get(p.key)) for one in p.choices.get(r.choice, ())}
    own = gold.difference(*(point.labels for point in state.points))
    return marks + [
        comparing.mark(state.codebook, label, "Final", point=ruled.get(label, ""), state="gold")
        for label in sorted(own)
    ]


def _page(request: Request, state: Review, point: Point | None, notice: str = "") -> HttpResponse:
    article, points = state.article, _in_order(state)
    is_final, history = bool(state.gold and state.gold.is_submitted), state.history
    groups = [
        {
            "heading": heading,
            "points": [comparing.listed(p, article.text) | {"done": p.key in state.rulings} for p in of_kind],
            "open": sum(p.key not in state.rulings for p in of_kind),
        }
        for kind, heading in HEADINGS.items()
        if (of_kind := [p for p in points if p.kind == kind])
    ]
    context: dict[str, Any] = {
        "project": article.project,
        "article": article,
        "is_partial": is_partial(request),
        "review": state,
        **comparing.drawn(_marks(state), point),
        "groups": groups,
        "settled": len(points) - len(state.unsettled),
        "agreed": len(state.agreed),
        "first_dispute": next((p for p in points if p.key not in state.rulings and p.kind != Kind.AGREED), None),
        "is_final": is_final,
        "editable": not is_final and not state.awaited,
        "returnable": SendBackForm.returnable(article),
        "notice": notice,
        "to_undo": history.done and history.requests[history.done[-1]],
        "to_redo": history.undone and history.requests[history.undone[-1]],
        "others": state.others_at_work(request.user),
        "overruled": [
            comparing.listed(p, article.text) | {"by": state.maker(state.rulings[p.key])}
            for p in state.overruled(request.user)
        ],
        **comparing.neighbours(points, point),
    }
    if point:
        ruling = state.rulings.get(point.key)
        context |= comparing.detail(state, point, article.text) | {
            "heading": HEADINGS[point.kind],
            "ruling": ruling,
            "ruled_by": ruling and state.maker(ruling),
            "further": [choice for choice in FURTHER_CHOICES if choice[0] in point.choices],
            "techniques": state.codebook.techniques.values(),
        }
    return render(request, "team/review.html", context, status=409 if notice else 200)
