"""Projects, their people, and the invitations that let people in."""

import secrets
import unicodedata
from collections.abc import Iterable
from copy import copy
from datetime import timedelta

from django.db import IntegrityError
from django.utils import timezone

from annotator.db import locks
from annotator.models import Article, Assignment, Invitation, Membership, Project, Role, User
from annotator.models.codebooks import store_codebook
from annotator.services import access
from annotator.services.labelling import article_status
from annotator.services.learning import fitting
from annotator.services.team import credentials, queue
from ml.codebooks.codebook import Codebook
from ml.codebooks.files import built_in
from ml.errors import Refusal

DEFAULT_PROJECT = "My project"
INVITATION_DAYS = 7
SETTINGS = (
    *("name", "language", "people_per_article", "doubled", "abandoned_after"),
    *("order", "skips_copies", "suggestions", "withheld"),
)


def default_project() -> Project:
    """The first that is in use, else an archived one, else a new one."""
    found = Project.objects.filter(is_reference=False, is_being_deleted=False).order_by("archived", "pk").first()
    return found or Project.objects.get_or_create(name=DEFAULT_PROJECT)[0]


def create_project(*, name: str, admin: User | None = None, codebook: Codebook | None = None) -> Project:
    if not name.strip() or len(name) > 100:
        raise Refusal("A project's name takes 1 to 100 characters.")
    with credentials.changing_rights():
        stored = store_codebook(codebook or built_in())
        project, is_new = Project.objects.get_or_create(name=name, defaults={"stored_codebook": stored})
        if not is_new:
            raise _name_taken(name)
        if project.codebook != built_in():
            fitting.note_new_codebook(project)
        if admin:
            project.memberships.create(user=admin, role=Role.ADMIN)
    return project


def _name_taken(name: str) -> Refusal:
    return Refusal(f"There is a project “{name}” already.")


def configure(*, project: Project, learns_from: Iterable[Project], ask_again: bool = False) -> None:
    """Save the settings that have been set on `project`, and update the statuses of its articles.

    A higher number of people per article leaves alone the articles that one person has settled, unless `ask_again`.
    """
    with locks.project(project.pk):
        before = Project.objects.get(pk=project.pk)
        try:
            project.save(update_fields=SETTINGS)
        except IntegrityError:
            raise _name_taken(project.name) from None
        project.learns_from.set(learns_from)
        recount = (before.people_per_article, before.doubled) != (project.people_per_article, project.doubled)
        begun = project.articles.exclude(status=Article.Status.GOLD).filter(assignments__isnull=False)
        if ask_again:
            project.articles.exclude(wanted=None).update(wanted=None)
        elif recount:
            project.articles.filter(status=Article.Status.SUBMITTED).update(wanted=1)
            begun = begun.exclude(status=Article.Status.SUBMITTED)
        if recount or ask_again:
            article_status.refresh_all(project, begun.values_list("pk", flat=True))
        if before.skips_copies != project.skips_copies:
            article_status.refresh_all(project, project.articles.filter(is_copy=True).values_list("pk", flat=True))


def reference_project(*, project: Project, user: User | None) -> Project:
    """The project that holds a corpus for `project` to learn from. It is made on first use.

    One that was made for another project is reused only if `user` is at least a reviewer in it.
    """
    if project.is_reference:
        return project
    with credentials.changing_rights(), locks.project(project.pk):
        references = project.learns_from.filter(is_reference=True, archived=False)
        reference = references.filter(reference_of=project).first() or next(
            (other for other in references if user is None or access.has_role(user, other, Role.REVIEWER)), None
        )
        if reference is None:
            names = ("PTC reference" + (f" {n}" if n > 1 else "") for n in range(1, Project.objects.count() + 2))
            name = next(name for name in names if not Project.objects.filter(name=name).exists())
            reference = Project.objects.create(name=name, is_reference=True, reference_of=project)
            project.learns_from.add(reference)
        if reference.reference_of == project:
            for member in project.memberships.active():
                if member.role == Role.ADMIN or (member.user == user and member.role == Role.REVIEWER):
                    _follow(reference, member, admit=True)
    return reference


def _pass_on(member: Membership) -> None:
    """Copy a change in someone's role to the reference projects that were made for their project."""
    for reference in member.project.own_references.all():
        _follow(reference, member, admit=member.role == Role.ADMIN)


def _follow(reference: Project, member: Membership, *, admit: bool) -> None:
    """Give someone in a reference project the role that they have in its project. Only with `admit` are they added.

    An annotator is shut out, since they could still take back the corpus that they uploaded in a higher role.
    """
    with locks.project(reference.pk):
        standing = {"role": member.role, "is_active": member.is_active and member.is_at_least(Role.REVIEWER)}
        is_there = reference.memberships.filter(user=member.user).update(**standing)
        if not standing["is_active"]:
            queue.release(project=reference, work=member.user.assignments.all())
        elif admit and not is_there:
            reference.memberships.create(user=member.user, **standing)


def _require_own_standing(member: Membership) -> None:
    """Refuse to demote or deactivate someone in a reference project who leads the project that it was made for."""
    if (home := member.project.reference_of) and access.has_role(member.user, home, Role.ADMIN):
        raise Refusal(
            f"{member.user} is an admin of “{home}”, and so of the project that it learns from. Change that there."
        )


def invite(*, project: Project | None, role: str, note: str = "", made_by: User | None = None) -> str:
    token = secrets.token_urlsafe(24)
    expires_at = timezone.now() + timedelta(days=INVITATION_DAYS)
    with locks.server():
        if project and made_by:  # the links of an admin who is being demoted are revoked, and this one must not slip by
            access.require(made_by, project, Role.ADMIN)
        Invitation.objects.create(
            token_hash=credentials.hash_of(token),
            project=project,
            role=role,
            note=note,
            made_by=made_by,
            expires_at=expires_at,
        )
    return token


def revoke_invitation(*, project: Project, pk: int) -> None:
    project.invitations.filter(pk=pk).delete()


def invite_first_admin() -> str | None:
    """The token of a new link that makes the first admin, or None if there is one. Earlier links stop working."""
    with locks.server():
        Invitation.objects.filter(project=None).delete()
        return None if User.objects.filter(is_superuser=True).exists() else invite(project=None, role=Role.ADMIN)


def find_invitation(token: str) -> Invitation | None:
    found = Invitation.objects.filter(token_hash=credentials.hash_of(token), expires_at__gt=timezone.now()).first()
    return found if found and access.invitation_holds(found) else None


class NameTaken(Refusal):
    """Somebody took the username between the form's check and the making of the account."""


def caseless(username: str) -> str:
    """A key that is equal for names that differ only in case or Unicode form. SQLite folds only ASCII letters."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", username).casefold())


def account_named(username: str) -> User | None:
    accounts, key = User.objects.filter(imported_as=""), caseless(username)
    alike = [name for name in accounts.values_list("username", flat=True) if caseless(name) == key]
    return accounts.filter(username=username if username in alike else alike[0]).first() if alike else None


def is_taken(username: str) -> bool:
    return account_named(username) is not None


def accept_invitation(*, invitation: Invitation, user: User) -> Project:
    """Use the link up, and let a new user in, or one who has an account."""
    project = invitation.project or default_project()
    with credentials.changing_rights(), locks.project(project.pk):
        used, _ = Invitation.objects.filter(pk=invitation.pk).delete()
        if not used:
            raise Refusal("This link has been used already.")
        if user.pk is None and is_taken(user.username):
            raise NameTaken(f"Somebody has just taken the name “{user}”. Choose another.")
        user.is_superuser = user.is_superuser or invitation.project is None
        user.save(update_fields=["is_superuser"] if user.pk else None)
        fields = {"role": invitation.role, "labels": invitation.role != Role.REVIEWER, "is_active": True}
        before = project.member(user) or project.memberships.filter(user=user).first()
        member = Membership.objects.update_or_create(project=project, user=user, defaults=fields)[0]
        if before:
            _keep_independent(before, member)
        if member.role == Role.ADMIN:
            _pass_on(member)
    return project


def _require_an_admin(project: Project) -> None:
    is_led = project.memberships.active().filter(role=Role.ADMIN).exists()
    if not is_led and not User.objects.filter(is_superuser=True, is_active=True).exists():
        raise Refusal("A project needs an admin. Make someone else one first.")


def change_member(*, member: Membership, role: str, labels: bool) -> int:
    """Set a member's role and whether they label, which annotators always do. One who stops keeps what is begun.

    One who starts is barred from the articles whose labels they could see. Returns the number of those.
    """
    with credentials.changing_rights(), locks.project(member.project_id):
        member.refresh_from_db()
        before = copy(member)
        if member.user.is_superuser and role != member.role:
            raise Refusal(f"{member.user} set this server up, and is an admin of every project.")
        if role != Role.ADMIN:
            _require_own_standing(member)
        member.role, member.labels = role, labels or role == Role.ANNOTATOR
        member.save(update_fields=["role", "labels"])
        _require_an_admin(member.project)
        if role != before.role:
            _pass_on(member)
        if not member.labels:
            queue.release(project=member.project, work=member.user.assignments.filter(revision=0))
        return _keep_independent(before, member)


def _keep_independent(before: Membership, after: Membership) -> int:
    """Bar a labeller from the articles whose labels they could see as a reviewer.

    For a reviewer who labelled too, those are only the articles that they skipped.
    """
    if not (before.is_at_least(Role.REVIEWER) and after.labels):
        return 0
    if not before.labels:
        return queue.keep_off_begun(project=after.project, user=after.user)
    left = after.user.assignments.people().filter(article__project=after.project, place=Assignment.Place.SKIPPED)
    begun = Assignment.objects.people().begun().filter(article__in=left.values("article"))
    article_status.bar(after.user_id, begun.exclude(user=after.user).values_list("article", flat=True))
    return 0


def set_active(*, member: Membership, active: bool) -> None:
    """Deactivate or reactivate a member. Their work stays, and their unfinished articles return to the queue.

    Someone with no project left cannot sign in, and their sessions, tokens and links end for good.
    """
    user, project = member.user, member.project
    if user.is_superuser:
        raise Refusal(f"{user} set this server up, and cannot be deactivated.")
    with credentials.changing_rights(), locks.project(project.pk):
        member.refresh_from_db(fields=["role"])
        user.refresh_from_db(fields=["is_active"])
        if not active:
            _require_own_standing(member)
        member.is_active = active
        member.save(update_fields=["is_active"])
        _pass_on(member)
        if user.is_active != user.memberships.filter(is_active=True).exists():
            user.is_active = not user.is_active
            user.save(update_fields=["is_active"])
            credentials.revoke_all(user)  # on the way back too, so that nothing revives that was missed
            credentials.end_sessions(user)
        if not active:
            _require_an_admin(project)
            queue.release(project=project, work=user.assignments.all())
