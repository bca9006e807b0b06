"""Users, projects, the roles that join them, and one-time links."""

from typing import Any, Self

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils.functional import cached_property

from annotator.models.codebooks import UnderCodebook, store_codebook
from ml.codebooks.files import built_in

# What an import calls the author of labels that have none and do not come as gold. They may be anybody's.
STAND_INS = UNNAMED, FILES_GOLD = "unnamed", "gold"


class User(AbstractUser):
    """A superuser is an admin of every project.

    The author of imported labels is a user too, who cannot sign in and is a member of nothing.
    """

    imported_as = models.TextField(blank=True)  # such an author's name in the file

    @property
    def name(self) -> str:
        return self.imported_as or self.username

    def __str__(self) -> str:
        return f"{self.imported_as} (imported)" if self.imported_as else self.username


class Role(models.TextChoices):
    """In rising order: each may do all that the one before may."""

    ANNOTATOR = "annotator"
    REVIEWER = "reviewer"
    ADMIN = "admin"


WITHHELD_IN_TEAMS = 0.1


def outlet_key(spelling: object) -> str:
    """The same for spellings that differ only in case and spacing."""
    return " ".join(str(spelling).split()).casefold()


class Project(UnderCodebook):
    class Order(models.TextChoices):
        ARRIVAL = "arrival", "By arrival"
        RANDOM = "random", "At random"
        LEARNING = "learning", "By what the model would learn most from"

    class Suggestions(models.TextChoices):
        ALWAYS = "always", "Always"
        AFTER = "after", "After deciding"
        NEVER = "never", "Never"

    name = models.CharField(max_length=100, unique=True)
    is_reference = models.BooleanField(default=False)  # made to hold a corpus for others to learn from
    archived = models.BooleanField(default=False)  # it is closed, but for its exports
    is_being_deleted = models.BooleanField(default=False)
    # The project that it was made for, whose roles it follows. Other projects may learn from it too.
    reference_of = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="own_references")
    learns_from = models.ManyToManyField("self", symmetrical=False, related_name="teaches", blank=True)
    # ISO 639-1, for articles whose own language is unclear. If it is empty, the commonest of its articles serves.
    language = models.CharField(max_length=2, blank=True)
    people_per_article = models.PositiveSmallIntegerField(default=1)
    doubled = models.FloatField(default=0)  # the share of articles that get at least two
    abandoned_after = models.PositiveSmallIntegerField(default=72)  # hours without an edit
    order = models.CharField(max_length=16, choices=Order, default=Order.ARRIVAL)
    skips_copies = models.BooleanField(default=True)  # of near-duplicates, the queue hands out only the first
    uncompared = models.BigIntegerField(default=0)  # articles up to this id came before near-duplicates were looked for
    merged_outlets = models.JSONField(default=dict)  # an outlet's name, by the `outlet_key` of each other spelling
    suggestions = models.CharField(max_length=16, choices=Suggestions, default=Suggestions.ALWAYS)
    withheld = models.FloatField(null=True, blank=True)  # see `withheld_share`
    retrain_every = models.PositiveIntegerField(default=0)  # settled articles; 0 for never
    reads_new = models.BooleanField(default=False)  # the model reads each article as it arrives
    # When the upkeep is to fit a starter to a new or changed codebook, and when to retrain for it.
    starter_due_at = models.DateTimeField(null=True, blank=True)
    training_due_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("is_reference", "id")

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self.stored_codebook_id:
            self.stored_codebook = store_codebook(built_in())
        super().save(*args, **kwargs)

    def with_merged_outlet(self, metadata: dict[str, Any]) -> dict[str, Any]:
        """A source's metadata as it is shown, counted and exported."""
        name = self.merged_outlets.get(outlet_key(metadata.get("outlet", "")))
        return metadata | {"outlet": name} if name else metadata

    @property
    def withheld_share(self) -> float:
        """The share of spans whose suggestion is withheld by lot. By default it is 0 where only one person labels."""
        if self.withheld is not None:
            return self.withheld
        return WITHHELD_IN_TEAMS if self.labeller_count > 1 else 0

    @cached_property
    def labeller_count(self) -> int:
        """How many people the queue hands articles to."""
        return self.memberships.active().filter(labels=True).count()

    @property
    def is_team(self) -> bool:
        return self.memberships.active().count() > 1

    def people(self) -> models.QuerySet[User]:
        return User.objects.filter(pk__in=self.memberships.active().values("user"))

    def member(self, user: User) -> "Membership | None":
        """A user's active membership, or None. A superuser is always an admin, also where no membership is stored.

        In that case they label only if the project has no other member.
        """
        member = self.memberships.active().filter(user=user.pk).first()
        if user.is_superuser:
            member = member or Membership(project=self, user=user, labels=not self.memberships.active().exists())
            member.role = Role.ADMIN
        return member


class MembershipQuerySet(models.QuerySet["Membership"]):
    def active(self) -> Self:
        return self.filter(is_active=True, user__is_active=True)


class Membership(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)
    # Whether the queue hands them articles. If so, they are an annotator on every unfinished one, whatever their role.
    labels = models.BooleanField(default=True)
    is_active = models.BooleanField(default=True)

    objects = MembershipQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["project", "user"], name="one_role_per_project"),
            models.CheckConstraint(condition=models.Q(role__in=Role.values), name="known_role"),
        )

    def is_at_least(self, role: Role) -> bool:
        return Role.values.index(self.role) >= Role.values.index(role)


class Invitation(models.Model):
    """A link that lets one person in. Without a project, it makes the first admin."""

    token_hash = models.CharField(max_length=64, unique=True)
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="invitations")
    role = models.CharField(max_length=16, choices=Role)
    note = models.CharField(max_length=100, blank=True)  # whom it is for
    made_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="invitations")
    expires_at = models.DateTimeField()


class PasswordLink(models.Model):
    """A link with which one person can choose a new password. Only its token's hash is kept."""

    token_hash = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(User, models.CASCADE, related_name="password_links")
    made_by = models.ForeignKey(User, models.CASCADE, related_name="password_links_made")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
