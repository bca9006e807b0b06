"""What a model makes of a text. None of it is a label."""

from rest_framework import serializers

from annotator import models
from annotator.api.endpoint import Answer, Endpoint, Output, operation
from annotator.api.fields import Id, Input, LanguageChoice, Number, Passage, Text, located
from annotator.api.labelling.assignments import Assignment, Edit, WorkEndpoint
from annotator.models import Role
from annotator.services.labelling import analyses, editing, proposals
from ml.errors import Refusal
from ml.text.documents import Span

INNOCENT = "Whether it suggests that the span has no technique. The probabilities are for the case that it has one."


def _probabilities(about: str) -> serializers.DictField:
    return serializers.DictField(child=serializers.FloatField(), help_text=about)


class Suggestion(Output):
    id = serializers.IntegerField(help_text="Send it with the label, to record what was on screen.")
    model = serializers.CharField(source="prediction.version")
    technique = serializers.CharField(help_text="The likeliest.")
    techniques = _probabilities("Each technique's probability.")
    is_innocent = serializers.BooleanField(help_text=INNOCENT)
    answers = _probabilities("Each answer's probability, given that its question is reached.")


class SuggestionState(Output):
    suggestion = Suggestion(allow_null=True)
    why_none = serializers.CharField()


class Proposal(Output):
    id = serializers.IntegerField()
    start = serializers.IntegerField()
    end = serializers.IntegerField()
    text = serializers.CharField()
    confidence = serializers.FloatField(help_text="The chance that it touches a span that people would label.")
    technique = serializers.CharField(help_text="The likeliest. Empty where it is withheld until you have decided.")


class Offer(Output):
    proposals = Proposal(many=True)
    why_none = serializers.CharField()


class Acceptance(Edit):
    proposals = serializers.ListField(child=Id(), min_length=1, max_length=1000)


class Edges(Input):
    start = Number()
    end = Number(1)


class NewAnalysis(Input):
    text = Text(max_length=analyses.LONGEST)
    spans = serializers.ListField(
        child=Edges(),
        required=False,
        max_length=analyses.MOST_SPANS,
        help_text="The passages to classify. Without them, the model looks for spans itself.",
    )
    language = LanguageChoice(required=False, help_text="A code such as `pl`. Left out, it is detected.")
    wait = Number(0, 30, default=20, help_text="The most seconds to wait for the result.")


class Finding(Output):
    start = serializers.IntegerField()
    end = serializers.IntegerField()
    text = serializers.CharField(required=False, help_text="Only in the answer to the request that sent the text.")
    confidence = serializers.FloatField(allow_null=True, help_text="That it is propaganda. Null for a given span.")
    is_innocent = serializers.BooleanField(help_text=INNOCENT)
    technique = serializers.CharField(help_text="The likeliest.")
    techniques = _probabilities("Each technique's probability.")


class Analysis(Output):
    id = serializers.IntegerField()
    state = serializers.ChoiceField(models.Job.State.values)
    error = serializers.CharField()
    model = serializers.CharField(source="title")
    spans = Finding(many=True, allow_null=True, source="report.spans", help_text="Null until it is done.")


class Suggest(WorkEndpoint):
    @operation({200: SuggestionState, 202: SuggestionState}, body=Passage)
    def post(self, assignment: models.Assignment) -> Answer:
        """Get the suggestion for a span.

        The span must be marked. With the status 202 the model is still reading: ask again in a moment. With 200 and
        no suggestion, the project withholds it or the model cannot read the article's language, as `why_none` says.
        A suggestion that you are given is recorded as shown.
        """
        self.require_own(assignment)
        change, place = editing.Change(assignment, self.user), located(self.body)
        change.require_open()
        change.require_quote(**place)
        if place["span"] not in change.log.marked:
            raise Refusal("Mark the span first: the model reads an article's spans together.")
        found = change.adviser.suggest(place["span"])
        if isinstance(found, models.Suggestion):
            return Answer(200, {"suggestion": found, "why_none": ""})
        if found.is_trouble:
            raise Refusal(found.message)
        return Answer(200 if found.is_final else 202, {"suggestion": None, "why_none": found.message})


class Proposals(WorkEndpoint):
    @operation({200: Offer, 202: Offer})
    def get(self, assignment: models.Assignment) -> Answer:
        """List proposed spans.

        Those that the model found and that you have yet to deal with. With the status 202 it is still reading.
        To correct or reject one, label its span as `proposed`, with a technique or with `none`.
        """
        self.require_own(assignment)
        change = editing.Change(assignment, self.user)
        change.require_open()
        offer = proposals.offered(change.adviser.rules)
        rows = [one._asdict() | {"text": assignment.article.text[one.start : one.end]} for one in offer.proposals]
        return Answer(202 if offer.is_coming else 200, {"proposals": rows, "why_none": offer.why_none})


class Accept(WorkEndpoint):
    @operation({200: Assignment}, body=Acceptance)
    def post(self, assignment: models.Assignment) -> models.Assignment:
        """Accept proposed spans.

        They become your labels, recorded as the model's. Those whose technique is withheld are passed over.
        """
        return self.edit(assignment, proposals.accept, ids=self.body["proposals"])


def _as_it_stands(job: models.Job) -> Answer:
    return Answer(200 if job.is_finished else 202, job)


class Analyses(Endpoint):
    @operation({200: Analysis, 202: Analysis}, body=NewAnalysis, role=Role.REVIEWER, is_heavy=True)
    def post(self, project: models.Project) -> Answer:
        """Analyse a text.

        By the project's active model. The text is not kept. With the status 202 the result is not ready: get it by
        its id. A text in a language that the model cannot read is refused.
        """
        text = self.body["text"]
        spans = [Span(**span) for span in self.body["spans"]] if "spans" in self.body else None
        job = analyses.start(
            project=project, user=self.user, text=text, spans=spans, language=self.body.get("language")
        )
        analyses.wait_for(job, self.body["wait"])
        for found in job.report.get("spans", ()):
            found["text"] = text[found["start"] : found["end"]]
        return _as_it_stands(job)


class OneAnalysis(Endpoint):
    @operation({200: Analysis, 202: Analysis}, role=Role.REVIEWER)
    def get(self, analysis: models.Job) -> Answer:
        """Get an analysis.

        One of your own, for ten minutes after it ends.
        """
        return _as_it_stands(analysis)
