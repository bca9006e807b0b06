"""Projects, and the one-time links that make accounts."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from annotator.models import Invitation, Membership, Project, Role, User
from ml.errors import Refusal

DEFAULT_PROJECT = "My project"
INVITATION_DAYS = 7


def default_project() -> Project:
    return Project.objects.filter(is_reference=False).first() or Project.objects.get_or_create(name=DEFAULT_PROJECT)[0]


def create_project(*, name: str) -> Project:
    if not 0 < len(name.strip()) <= 100:
        raise Refusal("A project's name takes 1 to 100 characters.")
    return Project.objects.create(name=name)


@transaction.atomic
def reference_project(*, project: Project, user: User | None) -> Project:
    """The project whose gold `project` learns from, made on first use. Its admins are `project`'s."""
    reference = project.learns_from.filter(is_reference=True).first()
    if reference is None:
        names = ("PTC reference" + (f" {n}" if n > 1 else "") for n in range(1, Project.objects.count() + 2))
        name = next(name for name in names if not Project.objects.filter(name=name).exists())
        reference = Project.objects.create(name=name, is_reference=True)
        project.learns_from.add(reference)
    for member in project.memberships.all():
        if member.role == Role.ADMIN or member.user == user:
            Membership.objects.get_or_create(project=reference, user=member.user, defaults={"role": member.role})
    return reference


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def invite(*, project: Project | None, role: str) -> str:
    token = secrets.token_urlsafe(24)
    expires_at = timezone.now() + timedelta(days=INVITATION_DAYS)
    Invitation.objects.create(token_hash=_hash(token), project=project, role=role, expires_at=expires_at)
    return token


@transaction.atomic
def invite_first_admin() -> str | None:
    """A new token for as long as there is no admin. Earlier ones stop working."""
    Invitation.objects.filter(project=None).delete()
    return None if User.objects.filter(is_superuser=True).exists() else invite(project=None, role=Role.ADMIN)


def find_invitation(token: str) -> Invitation | None:
    return Invitation.objects.filter(token_hash=_hash(token), expires_at__gt=timezone.now()).first()


@transaction.atomic
def accept_invitation(*, invitation: Invitation, user: User) -> Project:
    """Use the link up, and save the new user."""
    used, _ = Invitation.objects.filter(pk=invitation.pk).delete()
    if not used:
        raise Refusal("This link has been used already.")
    user.is_superuser = invitation.project is None
    user.save()
    project = invitation.project or default_project()
    Membership.objects.create(project=project, user=user, role=invitation.role)
    return project
