"""The rates of techniques by groups of articles, and the model's spans behind them."""

from typing import Any

from django.http import StreamingHttpResponse
from django.utils import timezone
from rest_framework import serializers

from annotator import models
from annotator.api.endpoint import Answer, Endpoint, Output, operation
from annotator.api.fields import Input, LanguageChoice, Text, require_ids, technique_field
from annotator.models import Role
from annotator.services.findings import project_reading, stored_reports, tables
from annotator.services.findings.findings import SIDES
from annotator.services.findings.grouping import PERIODS, Grouping
from annotator.web import downloads


class Narrowing(Input):
    technique = technique_field("Only this one.")
    language = LanguageChoice(required=False, help_text="Only articles in it: a code such as `pl`, or `unknown`.")
    since = serializers.DateField(required=False, help_text="Only articles of this day or later.")
    until = serializers.DateField(required=False, help_text="Only articles of this day or earlier.")


class Grouped(Narrowing):
    by = Text(required=False, max_length=200, help_text="A field of the metadata, or a period. By default `outlet`.")
    then = Text(required=False, max_length=200, help_text="A second field.")
    period = serializers.ChoiceField(PERIODS, required=False, help_text="For the field `date`. By default `month`.")


class Rate(Output):
    field = serializers.CharField()
    value = serializers.CharField(help_text=f"`{tables.TOTAL}` for the total.")
    field2 = serializers.CharField(allow_blank=True)
    value2 = serializers.CharField(allow_blank=True)
    labelled_by = serializers.ChoiceField(SIDES, help_text="`estimate` is the corrected rate. `model` is unchecked.")
    model = serializers.CharField(allow_blank=True)
    technique = serializers.CharField(help_text="An id, or `all`.")
    articles = serializers.IntegerField()
    words = serializers.IntegerField()
    labels = serializers.FloatField()
    per_1000_words = serializers.FloatField()
    low = serializers.FloatField(allow_null=True, help_text="The ends of an estimate's 95% interval.")
    high = serializers.FloatField(allow_null=True)


class Rates(Output):
    counted_at = serializers.DateTimeField()
    results = Rate(many=True)


class Findings(Endpoint):
    @operation({200: Rates, 202: None}, query=Grouped, role=Role.REVIEWER)
    def get(self, project: models.Project) -> dict[str, Any] | Answer:
        """Get the findings.

        They are the rows of the findings' CSV. A large project is counted in the background: ask again after a 202.
        """
        require_ids(self.query, technique=project.codebook.known)
        counted, version = stored_reports.of_findings(self.user, project, grouping := Grouping.of(self.query))
        if counted.figures is None:
            return Answer(202)
        rows = tables.rows(counted.figures, grouping, version, self.query.get("technique", ""))
        return {"counted_at": counted.at or timezone.now(), "results": rows}


class ModelSpans(Endpoint):
    @operation(file=("text/csv",), query=Narrowing, role=Role.REVIEWER, is_heavy=True)
    def get(self, project: models.Project) -> StreamingHttpResponse:
        """Download the model's spans.

        They are those that the model's rates count. Nobody has checked them.
        """
        require_ids(self.query, technique=project.codebook.known)
        version, technique = project_reading.scanning_version(project), self.query.get("technique", "")
        rows = tables.model_spans(self.user, project, Grouping.of(self.query), version, technique)
        return downloads.of_table(rows, "model-spans.csv")
