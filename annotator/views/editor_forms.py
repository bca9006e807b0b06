"""What the editor's requests may carry."""

from typing import Any

from django import forms

from ml.taxonomy import TAXONOMY

MAX_NUMBER = 2**31 - 1


def _choices(*groups: Any) -> list[tuple[str, str]]:
    return [(id, id) for group in groups for id in group]


class PanelForm(forms.Form):
    """Which span the panel shows, and how far the walk through the tree has come."""

    start = forms.IntegerField(required=False, min_value=0, max_value=MAX_NUMBER)
    end = forms.IntegerField(required=False, min_value=0, max_value=MAX_NUMBER)
    given = forms.MultipleChoiceField(required=False, choices=_choices(TAXONOMY.answers))
    held = forms.ChoiceField(required=False, choices=_choices(TAXONOMY.questions))
    replaces = forms.ChoiceField(required=False, choices=_choices(TAXONOMY.techniques))
    walking = forms.BooleanField(required=False)  # on a span that has been decided before
    stepwise = forms.BooleanField(required=False)


class EditForm(PanelForm):
    action = forms.ChoiceField(choices=_choices(["mark", "label", "delete", "undo", "redo", "submit", "reopen"]))
    request_id = forms.UUIDField()
    quote = forms.CharField(required=False, strip=False)
    decision = forms.ChoiceField(required=False, choices=_choices(TAXONOMY.techniques, TAXONOMY.exits))
    direct = forms.BooleanField(required=False)
    suggestion = forms.IntegerField(required=False, min_value=0)

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("action") in ("mark", "label", "delete") and None in (data.get("start"), data.get("end")):
            raise forms.ValidationError("The action needs a span.")
        if data.get("action") == "label" and not data.get("decision"):
            raise forms.ValidationError("A label needs a technique.")
        return data
