"""The forms that validate the editor's requests."""

from collections.abc import Callable, Mapping
from typing import Any

from django import forms
from django.http import QueryDict

from annotator.services.labelling.changes import SpanContent, View, tidy_comment
from ml.codebooks.codebook import Codebook
from ml.text.documents import Span

MAX_NUMBER = 2**31 - 1


class Ids(forms.Field):
    """Several ids of a codebook. Which ones there are depends on the project, so those who use them check."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[str]:
        return list(value or ())


class PanelForm(forms.Form):
    """Which span the panel shows, and how far the walk through the tree has come."""

    start = forms.IntegerField(required=False, min_value=0, max_value=MAX_NUMBER)
    end = forms.IntegerField(required=False, min_value=0, max_value=MAX_NUMBER)
    given = Ids(required=False)
    held = forms.CharField(required=False, max_length=64)
    replaces = forms.CharField(required=False, max_length=64)
    codebook = forms.CharField(required=False, max_length=16)  # the hash of the one that the page's panel is of
    walking = forms.BooleanField(required=False)  # on a span that has been decided before
    stepwise = forms.BooleanField(required=False)
    offer = forms.CharField(required=False, max_length=16)  # the stamp of the proposals that the page has
    job = forms.IntegerField(required=False, min_value=0, max_value=2**63 - 1)  # the job that the page waits for


def read_state(query: QueryDict) -> dict[str, Any]:
    form = PanelForm(query)
    return form.cleaned_data if form.is_valid() else {}


def span_in(state: Mapping[str, Any]) -> Span:
    """The span that a request names, or an empty one."""
    return Span(state.get("start") or 0, state.get("end") or 0)


class ListField(forms.RegexField):
    """A list in one field, with commas between its items, since Django takes only a thousand fields in a request."""

    def __init__(self, item: str, parse: Callable[[str], object], *, single: bool = False) -> None:
        super().__init__(rf"\A{item}\Z" if single else rf"\A{item}(,{item})*\Z", required=False)
        self.parse, self.single = parse, single

    def clean(self, value: Any) -> Any:
        items = [self.parse(item) for item in super().clean(value).split(",") if item]
        return next(iter(items), None) if self.single else items


def _spans(*, single: bool = False) -> ListField:
    return ListField("[0-9]{1,9}-[0-9]{1,9}", lambda item: Span(*map(int, item.split("-"))), single=single)


ON_A_SPAN = ("mark", "label", "delete", "move", "comment", "flag", "repeat")
ACTIONS = [(action, action) for action in (*ON_A_SPAN, "accept", "undo", "redo", "submit", "reopen")]


class EditForm(PanelForm):
    action = forms.ChoiceField(choices=lambda: ACTIONS)
    request_id = forms.UUIDField()
    tab = forms.CharField(required=False, max_length=32)
    revision = forms.IntegerField(required=False, min_value=0, max_value=MAX_NUMBER)  # the last that the tab was sent
    # What the page showed on the span. The flag is absent from a change that has no span.
    saw = Ids(required=False)
    saw_comment = forms.Field(required=False)
    saw_unsure = forms.NullBooleanField()
    step = forms.UUIDField(required=False)  # the request that an undo or a redo is about
    quote = forms.CharField(required=False, strip=False)
    decision = forms.CharField(required=False, max_length=64)
    direct = forms.BooleanField(required=False)
    suggestion = forms.IntegerField(required=False, min_value=0)
    early = forms.BooleanField(required=False)  # the panel was still waiting for the model
    proposed = forms.BooleanField(required=False)
    to = _spans(single=True)
    to_quote = forms.CharField(required=False, strip=False)
    comment = forms.Field(required=False)
    unsure = forms.BooleanField(required=False)
    places = _spans()
    proposals = ListField("[0-9]{1,18}", int)
    then = _spans(single=True)  # the span to show afterwards

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        action = data.get("action", "")
        needed = [
            *(["start", "end"] if action in ON_A_SPAN else []),
            *{"label": ["decision"], "move": ["to"]}.get(action, []),
            *(["revision"] if data.get("tab") else []),
        ]
        if missing := [name for name in needed if data.get(name) in (None, "")]:
            raise forms.ValidationError(f"The request lacks {', '.join(missing)}.")
        return data

    def view(self, codebook: Codebook) -> View | None:
        data = self.cleaned_data
        content = SpanContent(frozenset(data["saw"]), tidy_comment(data["saw_comment"] or ""), data["saw_unsure"])
        seen = None if content.unsure is None else content
        return View(data["tab"], data["revision"], seen, codebook) if data["tab"] else None
