"""The forms of the team's pages."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from annotator.models import Article, Assignment, Job, Project, User
from annotator.web.languages import LanguageField
from annotator.web.paging import number

MAX_COMMENT = 2000
MAX_BATCH = 5000
SINGLES_OFFERED = 100  # the newest uploads are offered whatever they hold


def show_errors(request: HttpRequest, form: forms.BaseForm) -> None:
    """Show a form's errors as messages on the next page."""
    for errors in form.errors.values():
        messages.error(request, " ".join(map(str, errors)))


class SeveralField(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    def clean(self, value: Any) -> Any:
        """Turn oversized ids into 0 first: Django would hand them to SQLite, which overflows."""
        return super().clean([str(number(given)) for given in value or ()])


class SkipForm(forms.Form):
    reason = forms.ChoiceField(choices=Assignment.Reason.choices, required=False)
    comment = forms.CharField(max_length=MAX_COMMENT, required=False)


class SendBackForm(forms.Form):
    comment = forms.CharField(max_length=MAX_COMMENT, error_messages={"required": "Say what should be looked at."})

    def __init__(self, article: Article, *args: Any) -> None:
        super().__init__(*args)
        errors = {"required": "Choose whom it goes back to.", "invalid_choice": "That work cannot be sent back now."}
        self.fields["work"] = SeveralField(self.returnable(article), error_messages=errors)

    @staticmethod
    def returnable(article: Article) -> QuerySet[Assignment]:
        work = article.assignments.submissions().filter(user__in=article.project.people())
        return work.select_related("user").order_by("pk")


class BatchForm(forms.Form):
    count = forms.IntegerField(min_value=1, max_value=MAX_BATCH, initial=20)
    words = forms.CharField(max_length=200, required=False)
    language = LanguageField(required=False)
    to_each = forms.BooleanField(required=False)

    def __init__(self, project: Project, *args: Any) -> None:
        super().__init__(*args)
        people: QuerySet[User] = project.people().filter(pk__in=project.memberships.filter(labels=True).values("user"))
        uploads = project.jobs.filter(kind=Job.Kind.IMPORT).only("title", "project")
        self.people_offered = people.order_by("username")
        # A paste and a call of the API are uploads too, and there can be thousands.
        has_several = Q(report__imported__gt=1) | Q(report__known__gt=1)
        self.uploads = uploads.filter(has_several | Q(pk__in=uploads.values("pk")[:SINGLES_OFFERED]))
        errors = {"required": "Choose who gets the batch."}
        self.fields["people"] = SeveralField(self.people_offered, error_messages=errors)
        self.fields["upload"] = forms.ModelChoiceField(uploads, required=False)
