"""Retraining, and model versions."""

from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from rest_framework import serializers

from annotator import models
from annotator.api.endpoint import Answer, Endpoint, Output, UploadEndpoint, operation
from annotator.api.fields import Input, Paged, Text
from annotator.api.jobs.jobs import Job
from annotator.models import Role
from annotator.services.learning import training, versions
from annotator.web import downloads
from ml.codebooks.mapping import mapping


class Version(Output):
    id = serializers.IntegerField()
    name = serializers.CharField(source="__str__")
    number = serializers.IntegerField(help_text="0 for the shared starter.")
    recipe = serializers.CharField()
    active = serializers.SerializerMethodField()
    labels = serializers.IntegerField(help_text="How many it was trained on.")
    codebook = serializers.CharField(source="codebook.name", help_text="The name of the one that it was trained for.")
    unfit = serializers.SerializerMethodField(help_text="Why it cannot serve the project's codebook. Empty if it can.")
    cannot_suggest = serializers.SerializerMethodField(help_text="The project's techniques that it does not know.")
    cannot_tell_apart = serializers.SerializerMethodField(help_text="Sets of techniques that are one to it.")
    languages = serializers.ListField(child=serializers.CharField(), help_text="Codes of those that it suggests in.")
    no_finder = serializers.SerializerMethodField(help_text="Why it proposes no spans. Empty where it does.")
    compared_with = serializers.IntegerField(source="compared_with_id", allow_null=True)
    scores = serializers.DictField(allow_null=True, help_text="From 0 to 1: `new` is its own, `active` the other's.")
    verdict = serializers.CharField()
    created_at = serializers.DateTimeField()
    removed_at = serializers.DateTimeField(allow_null=True, help_text="When its files were removed to save space.")

    def get_active(self, version: models.ModelVersion) -> bool:
        return version == versions.active_version(self.context["project"])

    def get_unfit(self, version: models.ModelVersion) -> str:
        return versions.why_unfit(version.codebook, self.context["project"])

    def get_cannot_suggest(self, version: models.ModelVersion) -> list[str]:
        return list(mapping(version.codebook, self.context["project"].codebook).unreached)

    def get_cannot_tell_apart(self, version: models.ModelVersion) -> list[list[str]]:
        return list(map(list, mapping(version.codebook, self.context["project"].codebook).blurred_groups))

    def get_no_finder(self, version: models.ModelVersion) -> str:
        return versions.why_no_finder(version)


class Amount(Output):
    articles = serializers.IntegerField()
    labels = serializers.IntegerField()


class Recipe(Output):
    name = serializers.CharField(source="recipe.name")
    summary = serializers.CharField(source="recipe.summary")
    seconds = serializers.FloatField(allow_null=True, help_text="An estimate, once a worker has measured its speed.")
    is_default = serializers.BooleanField()


class Plan(Output):
    own = Amount()
    borrowed = Amount(help_text="From reference projects.")
    held_out = serializers.IntegerField(help_text="Settled articles that are never trained on.")
    missing = serializers.ListField(child=serializers.CharField(), help_text="Techniques without a label.")
    obstacle = serializers.CharField(help_text="Why it cannot start. Empty where it can.")
    recipes = Recipe(many=True)


class NewTraining(Input):
    recipe = Text(required=False, max_length=64, help_text="By default the one that suits the worker's device.")


class NewVersion(Input):
    file = serializers.FileField(allow_empty_file=True, help_text="A zip that another instance gave as a download.")


def _plan(project: models.Project, reader: models.User) -> dict[str, Any]:
    plan = training.plan(project, reader)
    return vars(plan) | {"recipes": plan.options + plan.other_options}


class Training(Endpoint):
    @operation({200: Plan}, role=Role.ADMIN)
    def get(self, project: models.Project) -> dict[str, Any]:
        """Say what a retraining would do."""
        return _plan(project, self.user)

    @operation({202: Job}, body=NewTraining, role=Role.ADMIN, is_heavy=True)
    def post(self, project: models.Project) -> models.Job:
        """Retrain.

        The new version takes over unless the scores speak against it. A project has one training at a time.
        """
        defaults = (option.recipe.name for option in _plan(project, self.user)["recipes"] if option.is_default)
        recipe = self.body.get("recipe") or next(defaults)
        return training.start_training(project=project, user=self.user, recipe=recipe)


class Versions(UploadEndpoint):
    @operation(page=Version, query=Paged, role=Role.ADMIN)
    def get(self, project: models.Project) -> QuerySet[models.ModelVersion]:
        """List model versions."""
        return versions.open_to(project)

    @operation({201: Version, 200: Version}, body=NewVersion, role=Role.ADMIN, is_heavy=True)
    def post(self, project: models.Project) -> Answer:
        """Install a model.

        It is not activated. The same file twice is one version: the second time, the status is 200.
        """
        version, is_new = versions.install_zip(project=project, path=self.body["file"].path)
        return Answer(201 if is_new else 200, version)


class OneVersion(Endpoint):
    @operation({200: Version}, role=Role.ADMIN)
    def get(self, project: models.Project, version: models.ModelVersion) -> models.ModelVersion:
        """Get a model version."""
        return version


class Activate(Endpoint):
    @operation({200: Version}, role=Role.ADMIN)
    def post(self, project: models.Project, version: models.ModelVersion) -> models.ModelVersion:
        """Activate a model version.

        This is also how to roll back.
        """
        if version != versions.active_version(project):
            versions.activate(project=project, version=version, user=self.user)
        return version


class Weights(Endpoint):
    @operation(file=("application/zip",), role=Role.ADMIN, is_heavy=True)
    def get(self, project: models.Project, version: models.ModelVersion) -> StreamingHttpResponse:
        """Download a model."""
        return downloads.of_version(project, version)
