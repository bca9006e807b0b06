from django.contrib.auth.models import AbstractUser
from django.db import models


class User(AbstractUser):
    """A superuser is an admin of every project."""


class Role(models.TextChoices):
    """In rising order: each may do all that the one before may."""

    ANNOTATOR = "annotator"
    REVIEWER = "reviewer"
    ADMIN = "admin"


class Project(models.Model):
    name = models.CharField(max_length=100, unique=True)
    is_reference = models.BooleanField(default=False)  # made to hold a corpus for others to learn from
    learns_from = models.ManyToManyField("self", symmetrical=False, related_name="teaches", blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("is_reference", "id")

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["project", "user"], name="one_role_per_project"),
            models.CheckConstraint(condition=models.Q(role__in=Role.values), name="known_role"),
        )


class Invitation(models.Model):
    """A link that makes one account. Without a project, it makes the first admin."""

    token_hash = models.CharField(max_length=64, unique=True)
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="invitations")
    role = models.CharField(max_length=16, choices=Role)
    expires_at = models.DateTimeField()
