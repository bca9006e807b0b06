"""The form fields for a codebook's words and colours."""

from collections.abc import Sequence
from typing import Any

from django import forms

from ml.codebooks.codebook import MOST_EXAMPLES
from ml.text.stored_text import plain_line_ends

HUES = {20: "Red", 55: "Orange", 85: "Yellow", 150: "Green", 190: "Teal", 250: "Blue", 300: "Violet", 345: "Pink"}


class Words(forms.CharField):
    """Text in any language. With `rows`, it may have several lines."""

    def __init__(self, label: str, longest: int, *, rows: int = 0, required: bool = False, hint: str = "") -> None:
        attributes: dict[str, Any] = {"dir": "auto", "autocomplete": "off"}
        widget = forms.Textarea(attributes | {"rows": rows}) if rows else forms.TextInput(attributes)
        super().__init__(label=label, max_length=longest, required=required, help_text=hint, widget=widget)

    def to_python(self, value: Any) -> str:
        return plain_line_ends(super().to_python(value) or "")


class Lines(forms.CharField):
    """A list with an item on each line. It gives a tuple."""

    def __init__(self, label: str, longest: int = 2000, *, hint: str = "One on each line.") -> None:
        super().__init__(label=label, required=False, help_text=hint, widget=forms.Textarea({"dir": "auto", "rows": 3}))
        self.longest = longest

    def prepare_value(self, value: Sequence[str] | None) -> str:
        return value if isinstance(value, str) else "\n".join(" ".join(item.split()) for item in value or ())

    def clean(self, value: Any) -> tuple[str, ...]:
        lines = _lines(super().clean(value))
        if len(lines) > MOST_EXAMPLES or any(len(line) > self.longest for line in lines):
            raise forms.ValidationError(f"This takes {MOST_EXAMPLES} lines of {self.longest:,} characters.")
        return lines

    def has_changed(self, initial: Any, data: Any) -> bool:
        return _lines(self.prepare_value(initial)) != _lines(data or "")


def _lines(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(" ".join(line.split()) for line in text.splitlines() if line.strip()))


class Key(Words):
    def __init__(self, hint: str) -> None:
        super().__init__("Key", 1, hint=hint)

    def to_python(self, value: Any) -> str:
        return super().to_python(value).lower()


class Hue(forms.TypedChoiceField):
    """A colour by its name, or none of its own. A `current` one that has no name can be kept."""

    def __init__(self, current: int | None) -> None:
        choices = {"": "As its branch"} | ({} if current in (None, *HUES) else {current: "Its own"}) | HUES
        options: dict[str, Any] = {"choices": choices, "coerce": int, "empty_value": None}
        super().__init__(label="Colour", required=False, widget=forms.RadioSelect, **options)
