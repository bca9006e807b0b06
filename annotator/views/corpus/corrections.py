"""An article's details and near-duplicates, correcting one or many, and merging the spellings of outlets."""

from collections.abc import Callable, Mapping
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotator.models import Article, Project, Role
from annotator.models.people import outlet_key
from annotator.services import access
from annotator.services.corpus import article_languages, corrections, outlets
from annotator.views.corpus.articles import listed_ids
from annotator.web.languages import LanguageField
from annotator.web.paging import number, query
from annotator.web.request import Request
from ml.errors import Refusal
from ml.text.stored_text import plain_line_ends

PRINTINGS_SHOWN, FIELDS_SHOWN, COPIES_SHOWN, OUTLETS_SHOWN = 8, 30, 50, 200


class LanguageForm(forms.Form):
    to = LanguageField()


def _for_selection(request: Request, pk: int, correct: Callable[[Project, list[int]], str]) -> HttpResponse:
    """Correct the ticked articles, or all that the list's query finds. `correct` returns what it has done."""
    project = access.get_project(request.user, pk, Role.REVIEWER)
    ticked = list(map(number, request.POST.getlist("article")))
    try:
        pks = list(listed_ids(request, project)) if "all" in request.POST else ticked
        if not pks:
            raise Refusal("Tick the articles that are to change.")
        messages.success(request, f"{correct(project, pks)} in {len(pks):,} article{pluralize(len(pks))}.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect(reverse("articles", args=[pk], query=request.GET))


@require_POST
def correct_languages(request: Request, pk: int) -> HttpResponse:
    def correct(project: Project, pks: list[int]) -> str:
        if not request.POST.get("to"):
            raise Refusal("Choose the language first.")
        language = query(LanguageForm(request.POST))["to"]
        article_languages.correct(project=project, articles=pks, language=language)
        return f"The language is set to {language}"

    return _for_selection(request, pk, correct)


@require_POST
def correct_details(request: Request, pk: int) -> HttpResponse:
    def correct(project: Project, pks: list[int]) -> str:
        field, value = request.POST.get("field", "").strip(), request.POST.get("value", "").strip()
        field = field.lower() if field.lower() in corrections.ORIGIN else field
        if field.lower() in ("title", "language"):
            raise Refusal("A title is corrected in its article’s details, and a language in the row below.")
        corrections.correct(project=project, articles=pks, fields={field: value})
        return f"“{field}” is set to “{value[:80]}”" if value else f"“{field}” is removed"

    return _for_selection(request, pk, correct)


@require_POST
def correct_language(request: Request, pk: int) -> HttpResponse:
    article = access.get_article(request.user, pk, Role.REVIEWER)
    language = query(LanguageForm(request.POST))["to"]
    article_languages.correct(project=article.project, articles=[article.pk], language=language)
    messages.success(request, f"The article’s language is set to {language}.")
    return redirect(reverse("editor", args=[pk], query=request.GET))


def details(request: Request, pk: int) -> HttpResponse:
    is_sent = request.method == "POST"
    article = access.get_article(request.user, pk, Role.REVIEWER if is_sent else Role.ANNOTATOR)
    if is_sent:
        try:
            _correct_one(request, article)
        except Refusal as refusal:
            messages.error(request, f"Nothing was changed. {refusal}")
        else:
            messages.success(request, "The details are saved.")
            return redirect("details", pk)
    printings, alike = corrections.printings(article.sources.all()), article.near_duplicates()
    context = {
        "project": article.project,
        "article": article,
        "title": request.POST.get("title", article.title),
        "printings": [_shown(printing, request.POST) for printing in printings[:PRINTINGS_SHOWN]],
        "more_printings": len(printings[PRINTINGS_SHOWN:]),
        "alike": alike.defer("text").prefetch_related("sources").order_by("pk")[:COPIES_SHOWN],
        "more_alike": alike[COPIES_SHOWN:].count(),
        "may_correct": access.has_role(request.user, article.project, Role.REVIEWER),
    }
    return render(request, "corpus/articles/details.html", context)


def _shown(printing: corrections.Printing, typed: Mapping[str, Any]) -> dict[str, Any]:
    """A printing's fields for the form, each with its name, the value that is stored, and the one to show."""
    pk, stored = printing[0].pk, dict.fromkeys(corrections.ORIGIN, "")
    for source in reversed(printing):
        stored |= {name: str(value) for name, value in source.metadata.items() if name != "title"}
    rows = [(name, value, typed.get(f"is-{pk}-{n}", value)) for n, (name, value) in enumerate(stored.items())]
    names = dict.fromkeys(source.file_name for source in printing)
    return {"pk": pk, "files": ", ".join(list(names)[:5]), "fields": rows[:FIELDS_SHOWN]}


def _correct_one(request: Request, article: Article) -> None:
    """Only what the person has changed is set, so that two people's corrections of different fields both stay."""
    given, fields = request.POST, dict[int, dict[str, str]]()
    for key in (key.removeprefix("name-") for key in given if key.startswith("name-")):
        name, was, value = (plain_line_ends(given.get(f"{part}-{key}", "")) for part in ("name", "was", "is"))
        if value != was.replace("\n", ""):  # a browser's text box drops line ends
            fields.setdefault(number(key.partition("-")[0]), {})[name] = value
    title = given.get("title") if given.get("title") != given.get("was-title") else None
    corrections.correct_one(article=article, title=title, fields=fields)


def outlet_list(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    if request.method == "POST":
        try:
            messages.success(request, _merge_or_separate(request, project))
        except Refusal as refusal:
            messages.error(request, str(refusal))
        return redirect(reverse("outlets", args=[pk], query=request.GET))
    words = request.GET.get("q", "")[:200]
    found = [
        one for one in outlets.listed(project) if outlet_key(words) in outlet_key(" ".join([one.name, *one.spellings]))
    ]
    context = {
        "project": project,
        "words": words,
        "page": Paginator(found, OUTLETS_SHOWN).get_page(request.GET.get("page")),
    }
    return render(request, "corpus/articles/outlets.html", context)


def _merge_or_separate(request: Request, project: Project) -> str:
    if name := request.POST.get("separate"):
        outlets.separate(project=project, name=name)
        return f"The spellings of “{name[:200]}” count apart again."
    ticked = request.POST.getlist("outlet")
    name = request.POST.get("name", "").strip() or "".join(ticked[:1])
    outlets.merge(project=project, outlets=ticked, name=name)
    return f"They now count as “{name}”, also in what you import later."
