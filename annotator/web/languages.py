"""A language in a page's query or form."""

from typing import Any

from django import forms

from annotator.web.paging import query
from annotator.web.request import Request
from ml.errors import Refusal
from ml.text.languages import Language, required


class LanguageField(forms.CharField):
    """A code, a name or “unknown”. Left empty, it gives None."""

    def clean(self, value: Any) -> Language | None:
        name = super().clean(value)
        try:
            return required(name) if name else None
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None


class LanguageFilter(forms.Form):
    language = LanguageField(required=False)


def asked_language(request: Request) -> Language | None:
    """The language that a page is narrowed to, if any."""
    language: Language | None = query(LanguageFilter(request.GET))["language"]
    return language
