"""Making a project, choosing its codebook, its settings, and archiving and deleting it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from annotator.models import Article, Project, Role, User
from annotator.models.people import WITHHELD_IN_TEAMS
from annotator.services import access
from annotator.services.codebooks import changing, choosing
from annotator.services.team import closing, people
from annotator.views.team.codebook_choice import CodebookChoice
from annotator.views.team.team_forms import SeveralField
from annotator.web.request import Request
from ml.errors import Refusal
from ml.text.languages import all_languages

MAX_PEOPLE = 9  # the review page has a number key for each


class PercentField(forms.FloatField):
    """A share, typed as a percentage."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(min_value=0, max_value=100, **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return f"{100 * value:g}" if isinstance(value, int | float) else value

    def clean(self, value: Any) -> float | None:
        percent = super().clean(value)
        return None if percent is None else float(percent) / 100


class NameForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Project
        fields: tuple[str, ...] = ("name",)


def _language_choices() -> list[tuple[str, str]]:
    return [("", "The commonest among its articles"), *((one.code, one.name) for one in all_languages())]


class SettingsForm(NameForm):
    language = forms.ChoiceField(choices=_language_choices, required=False)
    people_per_article = forms.IntegerField(min_value=1, max_value=MAX_PEOPLE)
    doubled = PercentField()
    abandoned_after = forms.IntegerField(min_value=1, max_value=24 * 365)
    withheld = PercentField(required=False, widget=forms.NumberInput({"placeholder": f"{100 * WITHHELD_IN_TEAMS:g}"}))
    ask_again = forms.BooleanField(required=False)

    class Meta(NameForm.Meta):
        fields = people.SETTINGS

    def __init__(self, user: User, project: Project, data: QueryDict | None) -> None:
        super().__init__(data, instance=Project.objects.get(pk=project.pk))  # a copy: validation writes to it
        # A model passes on what it learned, so only projects that this person leads are on offer.
        offered = Q(pk__in=access.projects_led_by(user), archived=False) | Q(pk__in=project.learns_from.all())
        self.fields["learns_from"] = SeveralField(
            Project.objects.filter(offered).exclude(pk=project.pk),
            required=False,
            initial=project.learns_from.all(),
            widget=forms.CheckboxSelectMultiple,
        )
        for name in ("order", "suggestions"):
            self.fields[name].widget = forms.RadioSelect(choices=self.fields[name].widget.choices)


def create(request: Request) -> HttpResponse:
    if not access.may_create_projects(request.user):
        raise PermissionDenied
    form, choice = NameForm(request.POST or None), CodebookChoice(request)
    if choice.is_valid() and form.is_valid():
        try:
            project = people.create_project(name=form.cleaned_data["name"], admin=request.user, codebook=choice.chosen)
        except Refusal as refusal:
            form.add_error("name", str(refusal))
        else:
            return redirect("articles", project.pk)
    return render(request, "team/people/new_project.html", {"form": form, "choice": choice})


def choose_codebook(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.ADMIN)
    choice = CodebookChoice(request, project)
    if choice.is_valid():
        try:
            choosing.choose(project=project, user=request.user, codebook=choice.chosen)
        except Refusal as refusal:
            choice.add_error("codebook", str(refusal))
        else:
            messages.success(request, f"The project’s codebook is “{project.codebook.name}”.")
            return redirect("articles", project.pk)
    context = {"project": project, "choice": choice, "has_labels": changing.has_labels(project)}
    return render(request, "team/people/choose_codebook.html", context)


def configure(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.ADMIN)
    form = SettingsForm(request.user, project, request.POST or None)
    if form.is_valid():
        data = form.cleaned_data
        try:
            people.configure(project=form.instance, learns_from=data["learns_from"], ask_again=data["ask_again"])
        except Refusal as refusal:
            form.add_error("name", str(refusal))
        else:
            messages.success(request, "The settings are saved.")
            return redirect("settings", project.pk)
    context = {
        "project": project,
        "form": form,
        "labelling": project.labeller_count,
        "settled_by_one": project.articles.current().filter(status=Article.Status.SUBMITTED).count(),
    }
    return render(request, "team/people/settings.html", context)


def archive(request: Request, pk: int) -> HttpResponse:
    project, step = access.get_project(request.user, pk, Role.ADMIN, even_archived=True), request.POST.get("step")
    if step in ("archive", "restore"):
        closing.set_archived(project=project, archived=step == "archive")
        messages.success(request, f"“{project}” is {step}d.")
        return redirect("archive-project" if project.archived else "articles", pk)
    if step == "delete":
        try:
            closing.delete(project=project, typed=request.POST.get("name", ""), user=request.user)
        except Refusal as refusal:
            messages.error(request, str(refusal))
        else:
            messages.success(request, f"“{project}” is deleted.")
            return redirect("home")
    context = {
        "project": project,
        "articles": project.articles.filter(is_passage=False).count(),
        "own": closing.with_its_own(project).exclude(pk=pk),
        "learners": project.teaches.count(),
    }
    return render(request, "team/people/archive.html", context)
