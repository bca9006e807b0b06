"""The techniques and the tree of questions."""

from typing import Any

from django.http import Http404
from rest_framework import serializers

from annotator.api.endpoint import Endpoint, Output, operation
from annotator.api.fields import Id, Input
from annotator.services import access


class Exit(Output):
    id = serializers.CharField()
    name = serializers.CharField()
    definition = serializers.CharField()


class Technique(Exit):
    examples = serializers.ListField(child=serializers.CharField())
    aliases = serializers.ListField(child=serializers.CharField(), help_text="Other names that an import accepts.")


class Retired(Exit):
    successors = serializers.ListField(child=serializers.CharField(), help_text="What it was merged or split into.")


class TreeAnswer(Output):
    to = serializers.CharField(help_text="The question or technique that it leads to. This is also the answer's id.")
    text = serializers.CharField()
    definition = serializers.CharField()


class Question(Output):
    id = serializers.CharField()
    text = serializers.CharField()
    answers = TreeAnswer(many=True)


class Taxonomy(Output):
    name = serializers.CharField()
    version = serializers.IntegerField(help_text="From 1. It rises with each change of the project's codebook.")
    techniques = Technique(many=True)
    retired = Retired(many=True, help_text="A label keeps such a technique until a person has given it another.")
    questions = Question(many=True, help_text="The first is the tree's root.")
    exits = Exit(many=True, help_text="Decisions that are not labels.")


class WhoseTree(Input):
    project = Id(required=False, help_text="By default, the first of your projects.")


class Tree(Endpoint):
    @operation({200: Taxonomy}, query=WhoseTree)
    def get(self) -> dict[str, Any]:
        """Get the techniques and the tree.

        Those of a project's codebook, as it is now.
        """
        projects = self.filtered(access.projects_of(self.user), project="pk")
        if (project := projects.first()) is None:
            raise Http404
        codebook = project.codebook
        parts = {name: getattr(codebook, name).values() for name in ("techniques", "questions", "exits")}
        retired = [technique for technique in codebook.known.values() if technique.retired]
        return {"name": codebook.name, "version": 1 + project.codebook_changes.count(), "retired": retired, **parts}
