"""Changing annotations. A span is named by its edges and its text, so a write cannot land on the wrong one."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from rest_framework import serializers

from annotator import models
from annotator.api.endpoint import operation
from annotator.api.fields import Flag, Id, Passage, Text, located, require_ids, technique_field
from annotator.api.labelling.assignments import (
    Annotation,
    Assignment,
    Edit,
    WorkEndpoint,
    WorkFilter,
    shown_annotations,
)
from annotator.services.labelling import editing, proposals, suggestions
from annotator.services.labelling.withholding import Withholding
from ml.codebooks.checks import DEEPEST
from ml.errors import Refusal

NEAR = 20_000  # ids


class AnnotationFilter(WorkFilter):
    technique = technique_field()
    kind = serializers.ChoiceField(models.Annotation.Kind.values, default="label", help_text="Labels by default.")
    unsure = Flag(required=False)


class SpanEdit(Passage, Edit):
    pass


class NewAnnotation(SpanEdit):
    technique = technique_field(
        "A technique joins the span's others. An exit replaces them. Without either, it is only marked."
    )
    replaces = technique_field("One of the span's techniques, which gives way to this one.")
    answers = serializers.ListField(
        child=Text(max_length=64),
        required=False,
        max_length=DEEPEST,
        help_text="Those that the person gave in the tree, from the root down.",
    )
    suggestion = Id(required=False, help_text="The suggestion that the person saw, if any.")
    proposed = Flag(default=False, help_text="The span comes from the model's proposals.")


class Move(SpanEdit):
    to = Passage()


class Note(SpanEdit):
    comment = Text(required=False, allow_blank=True, max_length=editing.LONGEST_COMMENT)
    unsure = Flag(required=False)


class Removal(SpanEdit):
    technique = technique_field("Only this one of the span's techniques.")


def _chosen(body: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: body[name] for name in names if name in body}


class Annotations(WorkEndpoint):
    @operation(page=Annotation, query=AnnotationFilter)
    def get(self, project: models.Project) -> QuerySet[models.Annotation]:
        """List annotations.

        A row for each technique of each span, in the assignments that you may see. Unsubmitted work is among
        them, unless you ask for `submitted` or `settled`.
        """
        require_ids(self.query, technique=project.codebook.known)
        work, after, limit = self.visible_work(project), self.query["after"], self.query["limit"]
        rows = self.filtered(models.Annotation.objects.live(), technique="technique", kind="kind", unsure="unsure")
        # Where the next ids fill the page, the whole project need not be gathered and sorted for it.
        near = rows.filter(Exists(work.filter(pk=OuterRef("assignment"))), pk__gt=after, pk__lte=after + NEAR)
        pks = list(near.order_by("pk").values_list("pk", flat=True)[: limit + 1])
        return shown_annotations(rows.filter(Q(pk__in=pks) if pks[limit:] else Q(assignment__in=work.values("pk"))))


class Annotate(WorkEndpoint):
    @operation({200: Assignment}, body=NewAnnotation)
    def post(self, assignment: models.Assignment) -> models.Assignment:
        """Mark or label a span.

        Marking or labelling what is there already changes nothing.
        """
        self.require_own(assignment)
        codebook = assignment.article.project.codebook
        decisions = *codebook.techniques, *codebook.exits
        require_ids(self.body, technique=decisions, replaces=codebook.known, answers=codebook.answers)
        place = located(self.body)
        if (is_proposed := self.body["proposed"]) and not proposals.find(Withholding.now(assignment), place["span"]):
            raise Refusal("The active model has proposed no such span.")
        if "technique" not in self.body:
            return self.edit(assignment, editing.mark_span, **place, proposed=is_proposed)
        shown = None
        if "suggestion" in self.body:
            shown = suggestions.Adviser(Withholding.now(assignment)).find_shown(place["span"], self.body["suggestion"])
            if shown is None:
                raise Refusal("That suggestion was not made for this span.")
        decision = {"decision": self.body["technique"], "given": self.body.get("answers", ()), "suggestion": shown}
        more = _chosen(self.body, "replaces") | {"direct": not shown, "proposed": is_proposed}
        return self.edit(assignment, editing.label_span, **place, **decision, **more)


class MoveSpan(WorkEndpoint):
    @operation({200: Assignment}, body=Move)
    def post(self, assignment: models.Assignment) -> models.Assignment:
        """Move a span.

        Its labels and its note go with it.
        """
        to = located(self.body["to"])
        return self.edit(assignment, editing.move_span, **located(self.body), to=to["span"], to_quote=to["quote"])


class NoteSpan(WorkEndpoint):
    @operation({200: Assignment}, body=Note)
    def post(self, assignment: models.Assignment) -> models.Assignment:
        """Comment on a span.

        What you leave out stays as it is.
        """
        return self.edit(assignment, editing.note_span, **located(self.body), **_chosen(self.body, "comment", "unsure"))


class DeleteSpan(WorkEndpoint):
    @operation({200: Assignment}, body=Removal)
    def post(self, assignment: models.Assignment) -> models.Assignment:
        """Delete a span."""
        require_ids(self.body, technique=assignment.article.project.codebook.known)
        return self.edit(assignment, editing.delete_span, **located(self.body), **_chosen(self.body, "technique"))
