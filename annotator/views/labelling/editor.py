"""The editor's page, its panel, and the one address that all its changes go to."""

from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotator.models import Assignment, Role
from annotator.services import access
from annotator.services.labelling import editing, precedents, proposals, suggestions
from annotator.services.labelling.changes import Change, Conflict
from annotator.services.team import practice, reviews, work_order
from annotator.templatetags.editing import outbox_of
from annotator.views.labelling.choosing_work import choose_work
from annotator.views.labelling.editor_forms import EditForm, read_state
from annotator.views.labelling.page_codebook import looks, seen_by_page
from annotator.views.labelling.screen import EditorScreen
from annotator.web import holding, turns
from annotator.web.request import Request
from annotator.web.turns import UNCHANGED
from ml.errors import Refusal
from ml.proposals import LEAST_CONFIDENCE, USUAL_CONFIDENCE
from ml.text.documents import Span


@never_cache
def editor(request: Request, pk: int) -> HttpResponse:
    article = access.get_article(request.user, pk)
    if exercise := practice.comes_before(article, request.user):
        messages.info(request, "Practice comes first. After it, you can open any article.")
        return redirect("editor", exercise.pk)
    visible = list(access.assignments_on(request.user, article).filter(revision__gt=0).select_related("user"))
    assignment = choose_work(request, article, visible)
    assignment.article = article
    screen = EditorScreen(request, assignment, read_state(request.GET) | {"offer": ""})
    if screen.editable:
        suggestions.look_ahead(screen.rules, work_order.upcoming(project=article.project, user=request.user, after=pk))
    usual = screen.version.usual_confidence if screen.version else USUAL_CONFIDENCE
    context = screen.context() | {
        "project": article.project,
        "state": screen.state(),
        "looks": looks(screen.codebook, {row.technique for row in screen.log.rows}),
        "confidence": {"least": round(100 * LEAST_CONFIDENCE), "usual": round(100 * usual)},
        "longest_comment": editing.LONGEST_COMMENT,
        "whose": "mine" if assignment.user_id == request.user.pk else assignment.pk,
        "source": article.sources.first(),
        "others": [work for work in visible if work.user_id != request.user.pk and not work.is_set_aside],
        "is_reviewer": access.has_role(request.user, article.project, Role.REVIEWER),
        "is_admin": access.has_role(request.user, article.project, Role.ADMIN),
    }
    if screen.may_edit and precedents.are_possible(assignment):
        precedents.keep_indexed(article.project)
        context["has_precedents"] = True
    return render(request, "labelling/editor/page.html", context)


@never_cache
def panel(request: Request, pk: int) -> HttpResponse:
    """Answer with the panel for a span, and with all spans too if the page's `revision` is out of date.

    A request that names a `job` is held until that job ends. `poll` is the stamp of the panel that the page has, which
    is not sent again.
    """
    assignment, asked = access.get_assignment(request.user, pk), read_state(request.GET)
    if asked.get("job"):
        holding.until_ended(asked["job"])
        # The person has gone on meanwhile, so no suggestion may be recorded as shown.
        if not Assignment.objects.filter(pk=pk, revision=assignment.revision).exists():
            return JsonResponse(UNCHANGED)
    is_current = request.GET.get("revision") == str(assignment.revision)
    screen = EditorScreen(request, assignment, asked)
    if request.GET.get("poll") == screen.stamp and is_current and not screen.new_offer:
        return JsonResponse(UNCHANGED)
    return JsonResponse(screen.update(whole=not is_current))


@require_POST
def edit(request: Request, pk: int) -> HttpResponse:
    """Apply one change, and answer with the new state. 409 is a conflict for the user to resolve, and 422 a refusal."""
    if request.POST.get("outbox", "") not in ("", outbox_of(request.user)):  # somebody else has signed in since
        return HttpResponse(status=401)
    assignment = access.get_assignment(request.user, pk)
    if not access.may_save(request.user, assignment):
        raise PermissionDenied
    form = EditForm(request.POST)
    if not form.is_valid():
        return JsonResponse({"notice": form.errors.as_text()}, status=400)
    data, notice, status = form.cleaned_data, "", 200
    span = Span(data["start"], data["end"])
    change = Change(
        assignment,
        request.user,
        data["request_id"],
        form.view(seen_by_page(assignment.article.project, data["codebook"])),
    )
    change.adviser.is_put_off = turns.is_backed_up()
    try:
        changed = _apply(change, data, span)
        span = data["then"] or changed or span
    except Refusal as refusal:
        notice, status = str(refusal), 409 if isinstance(refusal, Conflict) else 422
        span = refusal.span if isinstance(refusal, editing.Undecided) else span
        change = Change(access.get_assignment(request.user, pk), request.user)  # what it began has been rolled back
    asked = span._asdict() | {name: data[name] for name in ("offer", "codebook")}
    update = EditorScreen(request, change.assignment, asked, change.adviser).update(whole=True) | {"notice": notice}
    if data["action"] == "submit" and not notice:
        update["redirect"] = reverse("submitted", args=[assignment.pk])
    return JsonResponse(update, status=status)


def _apply(change: Change, data: Mapping[str, Any], span: Span) -> Span | None:
    """Call the service for the request's action. Returns the span to show next, if that is not the request's own."""

    def fields(*names: str) -> dict[str, Any]:
        return {"span": span} | {name: data[name] for name in ("quote", *names)}

    match data["action"]:
        case "mark":
            editing.mark_span(change, **fields("proposed"), comment=data["comment"] or "")
        case "label":
            shown = change.adviser.find_shown(span, data["suggestion"]) if data["suggestion"] else None
            decision = fields("decision", "given", "direct", "replaces", "proposed", "early")
            editing.label_span(change, **decision, suggestion=shown)
        case "delete":
            editing.delete_span(change, **fields(), technique=data["replaces"])
        case "move":
            editing.move_span(change, **fields("to", "to_quote", "proposed"))
            return Span(*data["to"])
        case "comment":
            editing.note_span(change, **fields("comment"))
        case "flag":
            editing.note_span(change, **fields("unsure"))
        case "repeat":
            editing.label_repeats(change, **fields("places"))
        case "accept":
            proposals.accept(change, ids=data["proposals"])
        case "undo":
            return editing.undo(change, step=data["step"])
        case "redo":
            return editing.redo(change, step=data["step"])
        case "submit":
            reviews.submit(change)
        case "reopen":
            editing.reopen(change)
    return None
