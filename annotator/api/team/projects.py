"""Checking a token, and listing and making projects."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from rest_framework import serializers

from annotator import models
from annotator.api.endpoint import Endpoint, Output, operation
from annotator.api.fields import Id, Input, LanguageCode, Paged, Text
from annotator.services import access
from annotator.services.team import people
from ml.codebooks import edits, files
from ml.codebooks.checks import MOST_TECHNIQUES
from ml.codebooks.codebook import Codebook
from ml.errors import Refusal


class Me(Output):
    name = serializers.CharField()
    token = serializers.CharField(help_text="The name of the token in use.")
    may_write = serializers.BooleanField()


class ProjectRow(Output):
    id = serializers.IntegerField()
    name = serializers.CharField()
    role = serializers.SerializerMethodField(help_text="Yours: annotator, reviewer or admin.")
    is_reference = serializers.BooleanField(help_text="It holds a corpus for other projects to learn from.")
    created_at = serializers.DateTimeField()

    def get_role(self, project: models.Project) -> str:
        return access.role_in(self.context["user"], project) or ""


class Project(ProjectRow):
    codebook = serializers.CharField(source="codebook.name", help_text="Its name. `taxonomy/` has its content.")
    language = LanguageCode(help_text="For new articles whose own is unclear. If null, the commonest serves.")
    people_per_article = serializers.IntegerField()
    order = serializers.ChoiceField(models.Project.Order.values, help_text="In which articles are handed out.")
    suggestions = serializers.ChoiceField(models.Project.Suggestions.values, help_text="When they are shown.")
    articles = serializers.SerializerMethodField(help_text="How many have each status, without the archived.")

    def get_articles(self, project: models.Project) -> dict[str, int]:
        return dict.fromkeys(models.Article.Status.values, 0) | project.articles.by_status()


class NewProject(Input):
    name = Text(max_length=100)
    codebook = serializers.ChoiceField(
        files.BUILT_IN,
        required=False,
        help_text="A built-in codebook, by default `ptc`. Or give one of the next three.",
    )
    codebook_of = Id(required=False, help_text="One of your projects, whose codebook is copied.")
    codebook_toml = Text(required=False, help_text="The text of a codebook's file.")
    techniques = serializers.ListField(
        child=Text(max_length=100), required=False, max_length=MOST_TECHNIQUES, help_text="Names, for a flat codebook."
    )


class Self(Endpoint):
    @operation({200: Me})
    def get(self) -> dict[str, Any]:
        """Check your token."""
        token: Any = self.request.auth
        return {"name": str(self.user), "token": token.name, "may_write": not token.read_only}


class Projects(Endpoint):
    @operation(page=ProjectRow, query=Paged)
    def get(self) -> QuerySet[models.Project]:
        """List your projects."""
        return access.projects_of(self.user)

    @operation({201: Project}, body=NewProject)
    def post(self) -> models.Project:
        """Create a project.

        For those who are an admin of one already. You become its admin.
        """
        if not access.may_create_projects(self.user):
            raise PermissionDenied("Only an admin can create a project.")
        return people.create_project(name=self.body["name"], admin=self.user, codebook=self._codebook())

    def _codebook(self) -> Codebook:
        given = [name for name in self.body if name != "name"]
        if given[1:]:
            raise Refusal(f"Give either `{given[0]}` or `{given[1]}`.")
        if "codebook_of" in given:
            return access.get_project(self.user, self.body["codebook_of"]).codebook
        if "codebook_toml" in given:
            return files.from_toml(self.body["codebook_toml"].encode())
        if "techniques" in given:
            return edits.flat(self.body["techniques"])
        return files.built_in(self.body.get("codebook", files.DEFAULT))


class OneProject(Endpoint):
    @operation({200: Project})
    def get(self, project: models.Project) -> models.Project:
        """Get a project."""
        return project
