"""Who may see or change what. Views load every object through here.

Something in a project that one is not part of is not found; something above one's role is forbidden.
"""

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL
from django.http import Http404
from django.shortcuts import get_object_or_404

from annotator.models import Article, Assignment, Invitation, Job, Membership, Project, Role, User
from annotator.models.articles import UNFINISHED


def role_in(user: User, project: Project) -> str | None:
    member = project.member(user)
    return member.role if member else None


def has_role(user: User, project: Project, least: Role) -> bool:
    member = project.member(user)
    return member is not None and member.is_at_least(least)


def sees_all_labels(user: User, project: Project) -> bool:
    """Annotators see only their own, so that they judge independently. For the exceptions, see `visible_work`."""
    return has_role(user, project, Role.REVIEWER)


def projects_of(user: User) -> QuerySet[Project]:
    """Without the archived ones."""
    found = Project.objects.filter(archived=False)
    return found if user.is_superuser else found.filter(pk__in=user.memberships.active().values("project"))


def projects_led_by(user: User) -> QuerySet[Project]:
    """With the archived ones."""
    found, led = Project.objects.filter(is_being_deleted=False), user.memberships.active().filter(role=Role.ADMIN)
    return found if user.is_superuser else found.filter(pk__in=led.values("project"))


def may_create_projects(user: User) -> bool:
    return user.is_superuser or projects_led_by(user).exists()


def may_reset_password(user: User, other: User) -> bool:
    """Whoever holds the link can become that person, so it must open nothing that is closed to its maker."""
    if not (user.is_active and other.is_active):
        return False
    if user.is_superuser:
        return True
    led = projects_led_by(user)
    return not other.is_superuser and led.exists() and not other.memberships.exclude(project__in=led).exists()


def invitation_holds(invitation: Invitation) -> bool:
    """Whether its maker may still invite to its project. One that the server itself made has no maker."""
    maker, project = invitation.made_by, invitation.project
    return maker is None or project is None or has_role(maker, project, Role.ADMIN)


class Archived(PermissionDenied):
    def __init__(self) -> None:
        super().__init__("This project is archived. An admin of it can restore it, from the menu of projects.")


def require(user: User, project: Project, least: Role = Role.ANNOTATOR, *, even_archived: bool = False) -> None:
    if not has_role(user, project, least):
        raise PermissionDenied if role_in(user, project) else Http404
    if project.archived and not even_archived:
        raise Archived


def get_project(user: User, pk: int, least: Role = Role.ANNOTATOR, *, even_archived: bool = False) -> Project:
    project = get_object_or_404(Project, pk=pk, is_being_deleted=False)
    require(user, project, least, even_archived=even_archived)
    return project


def get_article(user: User, pk: int, least: Role = Role.ANNOTATOR) -> Article:
    article = get_object_or_404(Article.objects.select_related("project"), pk=pk)
    require(user, article.project, least)
    return article


def _to_label(user: User, member: Membership, article: str = "") -> Q:
    """The condition behind `still_to_label`, on articles or on what leads to one by the path `article`."""

    def where(**lookups: object) -> Q:
        return Q(**{article + lookup: value for lookup, value in lookups.items()})

    own = user.assignments.values("article")
    submitted, skipped = Q(status=Assignment.Status.SUBMITTED), Q(place=Assignment.Place.SKIPPED)
    begun = where(pk__in=own.filter(~submitted, ~skipped, Q(revision__gt=0) | Q(is_practice=True)))
    if not member.is_at_least(Role.REVIEWER):  # an annotator can come back to what they have skipped
        return begun | (where(status__in=UNFINISHED) | where(for_practice=True)) & ~where(pk__in=own.filter(submitted))
    held = begun | where(status__in=UNFINISHED, pk__in=user.assignments.holding().values("article"))
    if member.labels:  # also while others have it, since they may give it back
        in_review = Assignment.objects.filter(is_gold=True, status=Assignment.Status.OPEN, revision__gt=0)
        closed = where(pk__in=own.filter(submitted | skipped)) | where(pk__in=in_review.values("article"))
        return held | where(status__in=UNFINISHED) & ~closed
    return held


def still_to_label(user: User | None, project: Project) -> QuerySet[Article]:
    """The articles that a user is labelling or may yet get. Others' labels on them are hidden from that user."""
    if user is None:  # the command line
        return project.articles.none()
    member = project.member(user)
    return project.articles.filter(_to_label(user, member)) if member else project.articles.all()


def visible_work(user: User | None, project: Project) -> QuerySet[Assignment]:
    """The assignments whose labels someone may see, in any page, count, search or export. Practice is never one."""
    work = Assignment.objects.filter(article__project=project, is_practice=False)
    if user is None:  # the command line
        return work
    if (member := project.member(user)) is None:
        return work.none()
    if not member.is_at_least(Role.REVIEWER):
        return work.filter(user=user)
    return work.filter(Q(user=user) | ~_to_label(user, member, "article__"))


def visible_practice(user: User, project: Project) -> QuerySet[Assignment]:
    attempts = Assignment.objects.filter(article__project=project, is_practice=True)
    others = ~Q(article__in=still_to_label(user, project).filter(for_practice=True))
    return attempts.filter(Q(user=user) | others if sees_all_labels(user, project) else Q(user=user))


def assignments_on(user: User, article: Article) -> QuerySet[Assignment]:
    return visible_work(user, article.project).filter(article=article)


def may_review(user: User, article: Article) -> bool:
    project = article.project
    return sees_all_labels(user, project) and not still_to_label(user, project).filter(pk=article.pk).exists()


def get_reviewed(user: User, pk: int) -> Article:
    """Load an article that the user may review."""
    article = get_article(user, pk, Role.REVIEWER)
    if not may_review(user, article):
        raise PermissionDenied
    return article


def may_edit(user: User, assignment: Assignment) -> bool:
    if assignment.is_gold:
        return may_review(user, assignment.article)
    if assignment.user_id != user.pk:
        return False
    return not (_is_final(user, assignment) if assignment.is_submitted else assignment.is_set_aside)


def _is_final(user: User, submission: Assignment) -> bool:
    """Whether a submission can no longer be reopened, since its author may have seen the gold or others' labels."""
    article = submission.article
    if submission.is_practice or article.status == Article.Status.GOLD:
        return True
    others = article.assignments.begun().exclude(user=user)
    return others.exists() and sees_all_labels(user, article.project)


def may_save(user: User, assignment: Assignment) -> bool:
    """As `may_edit`, and also after the user lost their place, since their browser may still hold unsent changes."""
    is_overtaken = assignment.place == Assignment.Place.OVERTAKEN and not assignment.is_submitted
    return may_edit(user, assignment) or (is_overtaken and assignment.user_id == user.pk)


# In SQL, because every save asks, and the ORM takes longer to write these two than all the rest of that query.
_TEAM = """
    SELECT count(*) FROM annotator_membership member JOIN annotator_user person ON person.id = member.user_id
    WHERE member.project_id = annotator_article.project_id AND member.is_active AND person.is_active AND {}
"""


def get_assignment(user: User, pk: int) -> Assignment:
    """Load and authorise an assignment, with its article and project, in one query if it is the user's own."""
    found = Assignment.objects.select_related("article__project").annotate(
        is_member=RawSQL(_TEAM.format("person.id = %s"), [user.pk]), labellers=RawSQL(_TEAM.format("member.labels"), [])
    )
    assignment = get_object_or_404(found, pk=pk)
    project, answers = assignment.article.project, vars(assignment)
    project.labeller_count = answers["labellers"]
    if project.archived or not answers["is_member"]:  # a superuser need not be
        require(user, project)
    if assignment.user_id != user.pk and not may_review(user, assignment.article):
        raise PermissionDenied
    return assignment


def uploads_of(user: User, project: Project) -> QuerySet[Job]:
    """The uploads that someone may look into, cancel and take back: their own, or as an admin all."""
    visible = Q() if has_role(user, project, Role.ADMIN) else Q(user=user)
    return project.jobs.filter(visible, kind=Job.Kind.IMPORT)
