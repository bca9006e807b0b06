"""Editing the codebook: the tree with its forms, and the page that says what a change will do before it is made."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotator.models import CodebookChange, Project, Role
from annotator.services import access
from annotator.services.codebooks import changing
from annotator.services.labelling.changes import Conflict
from annotator.services.learning import versions
from annotator.templatetags.editing import outline
from annotator.views.codebooks.edit_forms import EditForm, forms_for
from annotator.views.labelling.page_codebook import seen_by_page
from annotator.web.paging import number
from annotator.web.request import Request
from ml.codebooks.codebook import Codebook
from ml.codebooks.differences import differences
from ml.codebooks.mapping import mapping
from ml.errors import Refusal

OF_CONFIRMATION = ("csrfmiddlewaretoken", "seen", "step")  # the other fields are passed on as they came


@never_cache
def page(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.ADMIN)
    return _tree_page(request, project, request.GET.get("node", ""))


def _tree_page(request: Request, project: Project, node: str, filled: EditForm | None = None) -> HttpResponse:
    """The tree, and the forms for one node. One that was `filled` in comes back with what was typed."""
    codebook = project.codebook
    kinds = forms_for(filled.base if filled else codebook, node)
    forms = [filled] if filled and kinds != forms_for(codebook, node) else []  # its node has left the tree meanwhile
    context = {
        "project": project,
        "codebook": codebook,
        "outline": outline(codebook),
        "node": node,
        "heading": _name_of(filled.base if filled else codebook, node),
        "forms": forms or [filled if isinstance(filled, kind) else kind(codebook, node) for kind in kinds],
        "may_replace": not changing.has_labels(project),
    }
    return render(request, "codebooks/edit.html", context)


def _name_of(codebook: Codebook, node: str) -> str:
    if node in codebook.techniques:
        return codebook.techniques[node].name
    return codebook.questions[node].text if node in codebook.questions else codebook.name


@require_POST
def change(request: Request, pk: int) -> HttpResponse:
    """Say what a form's change would do, or an undoing's. Make it once that has been confirmed."""
    project, sent = access.get_project(request.user, pk, Role.ADMIN), request.POST
    if "undo" in sent:
        made = get_object_or_404(project.codebook_changes, number=number(sent["undo"]))
        try:
            return _confirm(request, project, lambda now: changing.without(made, now), undoes=made)
        except Refusal as refusal:
            messages.error(request, str(refusal))
            return redirect("codebook-history", pk)
    base, node = seen_by_page(project, sent.get("base", "")), sent.get("node", "")
    if not (kind := next((kind for kind in forms_for(base, node) if kind.action == sent.get("action")), None)):
        raise BadRequest
    form = kind(base, node, sent)
    if form.is_valid() and sent.get("step") != "back":
        try:
            return _confirm(request, project, form.apply)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return _tree_page(request, project, node, form)


def _confirm(
    request: Request, project: Project, apply: Callable[[Codebook], Codebook], undoes: CodebookChange | None = None
) -> HttpResponse:
    """A confirmation holds only for the codebook that was `seen` with it. After any other change it is asked again."""
    sent, is_stale = request.POST, False
    if sent.get("step") == "apply":
        seen = seen_by_page(project, sent.get("seen", ""))
        try:
            return _made(request, project, _change_once(request, project, seen, apply, undoes))
        except Conflict:
            is_stale = True
    now = project.codebook
    changing.require_possible(project, new := apply(now))
    passed_on = [(name, value) for name in sent if name not in OF_CONFIRMATION for value in sent.getlist(name)]
    context = {
        "project": project,
        "undoes": undoes,
        "is_stale": is_stale,
        "passed_on": [field for field in passed_on if field[0] != "reason"],
        "reason": sent.get("reason", ""),
        "longest_reason": changing.LONGEST_REASON,
        "differences": differences(now, new),
        **_consequences(project, new),
    }
    return render(request, "codebooks/confirm.html", context)


def _change_once(
    request: Request,
    project: Project,
    seen: Codebook,
    apply: Callable[[Codebook], Codebook],
    undoes: CodebookChange | None,
) -> CodebookChange:
    """Make the change, unless this is the second click on its button."""
    last = project.codebook_changes.first()
    is_own = last is not None and (last.user, last.before) == (request.user, seen)
    if last and is_own and (last.undoes == undoes if undoes else last.codebook == apply(seen)):
        return last
    reason = request.POST.get("reason", "")
    return changing.change(project=project, user=request.user, to=apply(seen), seen=seen, reason=reason, undoes=undoes)


def _consequences(project: Project, new: Codebook) -> dict[str, Any]:
    old, effect, version = project.codebook, changing.effect(project, new), versions.active_version(project)
    return {
        "touched": sum(counts.total() for counts in effect),
        "relabelled": [(n, old.technique(a).name, new.technique(b).name) for (a, b), n in effect.relabelled.items()],
        **{
            name: [(count, old.technique(id).name) for id, count in getattr(effect, name).items()]
            for name in ("to_decide", "settled", "moved")
        },
        "needs_model": version is None or not mapping(version.codebook, new).is_complete,
    }


def _made(request: Request, project: Project, made: CodebookChange) -> HttpResponse:
    found = differences(made.before, made.codebook)
    messages.success(request, " ".join(one.sentence for one in found[:3]) or "The codebook is changed.")
    if made.undoes:
        return redirect("codebook-history", project.pk)
    added = [id for id in made.codebook.techniques if id not in made.before.techniques]
    node = added[0] if added else made.codebook.merged(request.POST.get("node", ""))
    return redirect(reverse("codebook", args=[project.pk], query={"node": node}))


@require_POST
def make_example(request: Request, pk: int) -> HttpResponse:
    work = access.get_assignment(request.user, pk)
    access.require(request.user, work.article.project, Role.REVIEWER)
    try:
        if not (label := work.annotations.live().labels().filter(pk=number(request.POST.get("label"))).first()):
            raise Refusal("This label has been changed meanwhile.")
        is_new = changing.add_example(label=label, user=request.user)
    except Refusal as refusal:
        return JsonResponse({"notice": str(refusal)}, status=422)
    return JsonResponse({"notice": "It is in the guideline now." if is_new else "It is in the guideline already."})
