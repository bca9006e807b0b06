"""Accounts, and who is in a project."""

from typing import Any, ClassVar

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import BaseUserCreationForm, UsernameField
from django.contrib.auth.views import INTERNAL_RESET_SESSION_TOKEN, PasswordChangeView, PasswordResetConfirmView
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.decorators import method_decorator
from django.utils.http import urlsafe_base64_encode
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotator.formats.writers.records import IMPORTED
from annotator.models import Project, Role, User
from annotator.services import access
from annotator.services.team import credentials, people
from annotator.views.team.team_forms import show_errors
from annotator.web import addresses
from annotator.web.paging import number
from annotator.web.request import Request
from ml.errors import Refusal

BACKEND = "django.contrib.auth.backends.ModelBackend"


class AccountForm(BaseUserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ("username",)
        field_classes: ClassVar = {"username": UsernameField}

    def clean_username(self) -> str:
        username: str = self.cleaned_data["username"]
        if people.is_taken(username):
            raise forms.ValidationError("That name is taken already. Choose another.")
        if people.caseless(username) == IMPORTED:
            raise forms.ValidationError("Exports use that name for imported labels. Choose another.")
        return username


class MemberForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)
    labels = forms.BooleanField(required=False)


class InvitationForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)
    note = forms.CharField(max_length=100, required=False)


@login_not_required
def join(request: HttpRequest, token: str) -> HttpResponse:
    """Accept an invitation, with a new account or the one that is signed in."""
    invitation = people.find_invitation(token)
    if invitation is None:
        return render(request, "team/people/link_used.html", status=404)
    known = request.user if isinstance(request.user, User) else None
    is_member = bool(known and invitation.project and invitation.project.memberships.active().filter(user=known))
    form = AccountForm(request.POST if "username" in request.POST else None)
    joins = known if "as_me" in request.POST and not is_member else None
    if user := form.save(commit=False) if form.is_valid() else joins:
        try:
            project = people.accept_invitation(invitation=invitation, user=user)
        except people.NameTaken as refusal:
            form.add_error("username", str(refusal))
        except Refusal:
            return render(request, "team/people/link_used.html", status=404)
        else:
            auth.login(request, user, backend=BACKEND)
            return redirect("articles", project.pk)
    context = {"form": form, "invitation": invitation, "known": known, "is_member": is_member}
    return render(request, "team/people/join.html", context)


class _StoredLinks:
    """Stands in for Django's token generator, whose tokens anyone can compute who has the key and the database."""

    def check_token(self, user: User, token: str | None) -> bool:
        return credentials.password_link_works(user, token or "")


@method_decorator(login_not_required, name="dispatch")
class SetPassword(PasswordResetConfirmView):
    template_name = "team/people/set_password.html"
    token_generator: Any = _StoredLinks()

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        """Django moves the link's token into the session, which then needs a key that nobody else can know."""
        response = super().dispatch(request, *args, **kwargs)
        if request.session.get(INTERNAL_RESET_SESSION_TOKEN) == kwargs["token"]:
            request.session.cycle_key()
        return response

    def form_valid(self, form: Any) -> HttpResponse:
        token = self.request.session.pop(INTERNAL_RESET_SESSION_TOKEN)
        try:
            credentials.reset_password(user=form.user, token=token, password=form.cleaned_data["new_password1"])
        except Refusal:
            return render(self.request, self.template_name)
        auth.login(self.request, form.user, backend=BACKEND)
        return redirect("home")


class ChangePassword(PasswordChangeView):
    template_name = "team/people/change_password.html"

    def form_valid(self, form: Any) -> HttpResponse:
        credentials.change_password(user=form.user, password=form.cleaned_data["new_password1"])
        auth.update_session_auth_hash(self.request, form.user)
        messages.success(self.request, "Your password is changed.")
        return redirect("home")


def _people_page(request: Request, project: Project, **shown: object) -> HttpResponse:
    members = project.memberships.select_related("user").order_by("-is_active", "user__username")
    invitations = project.invitations.filter(expires_at__gt=timezone.now()).order_by("pk")
    context = {"project": project, "roles": Role.choices, "members": members, "invitations": invitations}
    return render(request, "team/people/members.html", context | shown)


def _link_page(request: Request, project: Project, path: str, about: str) -> HttpResponse:
    link = addresses.absolute(request, path)
    return _people_page(request, project, link=link, about=about, is_local=addresses.is_local(link))


@never_cache
def members(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.ADMIN)
    if "revoke" in request.POST:
        people.revoke_invitation(project=project, pk=number(request.POST["revoke"]))
        return redirect("people", project.pk)
    form = InvitationForm(request.POST or None)
    if not form.is_valid():
        show_errors(request, form)
        return _people_page(request, project)
    with credentials.still_signed_in(request.user):
        token = people.invite(project=project, made_by=request.user, **form.cleaned_data)
    about = f"This link lets one {form.cleaned_data['role']} in, within {people.INVITATION_DAYS} days."
    return _link_page(request, project, reverse("join", args=[token]), about)


@require_POST
@never_cache
def member(request: Request, pk: int, user: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.ADMIN)
    member = get_object_or_404(project.memberships.select_related("user"), user=user)
    form, action = MemberForm(request.POST), request.POST.get("action")
    try:
        if action == "reset":
            return _password_link_page(request, project, member.user)
        if action in ("deactivate", "reactivate"):
            if member.user == request.user:
                raise Refusal("Another admin has to deactivate you.")
            people.set_active(member=member, active=action == "reactivate")
            messages.success(request, f"{member.user} is {action}d.")
        elif form.is_valid():
            seen = people.change_member(member=member, **form.cleaned_data)
            note = f" They could see others’ labels on {seen:,} of the unfinished articles, and will not get those."
            messages.success(request, f"Saved {member.user} as {member.role}.{note if seen else ''}")
        else:
            show_errors(request, form)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("people" if access.has_role(request.user, project, Role.ADMIN) else "articles", project.pk)


def _password_link_page(request: Request, project: Project, user: User) -> HttpResponse:
    with credentials.still_signed_in(request.user):
        token = credentials.make_password_link(user=user, made_by=request.user)
    path = reverse("set-password", args=[urlsafe_base64_encode(b"%d" % user.pk), token])
    about = f"With this link {user} can choose a new password, once, within {credentials.PASSWORD_LINK_DAYS} days."
    return _link_page(request, project, path, about)
