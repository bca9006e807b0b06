"""Downloading a project's labels."""

from typing import Any

from django.http import StreamingHttpResponse
from rest_framework import serializers

from annotator import models
from annotator.api.endpoint import Endpoint, Output, operation
from annotator.api.fields import Flag, Input, LanguageChoice, Text
from annotator.formats.writers import FORMATS, dataset
from annotator.models import Role
from annotator.services import access
from annotator.services.corpus import exports
from annotator.services.findings.datasets import Dataset
from annotator.web import downloads
from ml.errors import Refusal


class Whose(Input):
    whose = serializers.ChoiceField(
        [exports.SETTLED, exports.EVERYONE],
        required=False,
        help_text="By default each article's settled labels: its gold, else its only submission.",
    )
    annotator = Text(required=False, max_length=300, help_text="In place of `whose`: what this person has submitted.")
    language = LanguageChoice(required=False, help_text="Only articles in it: a code such as `pl`, or `unknown`.")


class Download(Whose):
    format = serializers.ChoiceField([*FORMATS, dataset.NAME])
    text = Flag(default=True, help_text="For `dataset`. Without it, there are addresses, hashes and offsets.")
    names = Flag(default=False, help_text="For `dataset`: annotators' names in place of numbers.")
    comments = Flag(default=False, help_text="For `dataset`.")


class ExportSummary(Output):
    labelled = serializers.IntegerField(help_text="Articles.")
    labels = serializers.IntegerField()
    unlabelled = serializers.IntegerField(help_text="Articles that are listed without labels.")
    withheld = serializers.IntegerField(help_text="Articles left out, because you have yet to label them yourself.")
    about = serializers.ListField(child=serializers.CharField(), help_text="What it holds and leaves out.")
    formats = serializers.DictField(child=serializers.CharField(), help_text="What each leaves out besides.")
    annotators = serializers.ListField(child=serializers.CharField(), help_text="Those whose labels you can export.")


class ExportEndpoint(Endpoint):
    def export(self, project: models.Project) -> exports.Export:
        visible, whose = access.visible_work(self.user, project), self.query.get("whose", exports.SETTLED)
        if "annotator" in self.query:
            if "whose" in self.query:
                raise Refusal("Give either `whose` or `annotator`.")
            whose = exports.find_whose(visible, self.query["annotator"])
        return exports.Export(project, whose, visible, self.query.get("language"))


class Export(ExportEndpoint):
    @operation(file=tuple(f.content_type for f in FORMATS.values()), query=Download, role=Role.REVIEWER, is_heavy=True)
    def get(self, project: models.Project) -> StreamingHttpResponse:
        """Download an export.

        The file is sent while it is written.
        """
        export, format = self.export(project), self.query["format"]
        disclosure = dataset.Disclosure(*(self.query[name] for name in dataset.Disclosure._fields))
        dataset.require_fitting(format, disclosure, is_settled=export.is_settled)
        if format == dataset.NAME:
            return downloads.of_dataset(Dataset(self.user, project, disclosure, export.language))
        return downloads.of_export(export, format)


class Summary(ExportEndpoint):
    @operation({200: ExportSummary}, query=Whose, role=Role.REVIEWER)
    def get(self, project: models.Project) -> dict[str, Any]:
        """Say what an export holds."""
        export = self.export(project)
        return export.tally._asdict() | {
            "about": export.about(),
            "formats": {name: format.leaves_out for name, format in FORMATS.items()},
            "annotators": sorted(map(str, exports.contributors(access.visible_work(self.user, project)))),
        }
