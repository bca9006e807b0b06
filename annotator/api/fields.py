"""Strict serializer fields: input is taken as it is or refused, and never stripped, coerced or ignored."""

from collections.abc import Container, Mapping
from typing import Any

from django.http import QueryDict
from rest_framework import serializers

from annotator.formats import limits
from ml.text.documents import Span
from ml.text.languages import UNKNOWN, all_languages, required
from ml.text.stored_text import storable

LARGEST_ID = 2**53 - 1
LARGEST_OFFSET = 2**31 - 1
PAGE, LARGEST_PAGE = 100, 500


class Input(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        """A misspelt name is an error. As a filter, it would otherwise give everything."""
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            known = f"Unknown. Expected here: {', '.join(self.fields) or 'nothing'}."
            raise serializers.ValidationError({name: [known] for name in unknown[:10]})
        if isinstance(data, QueryDict):  # DRF reads it as a browser's form, where empty means absent
            data = {
                name: values if self._takes_many(name) else self._one(name, values) for name, values in data.lists()
            }
        return super().to_internal_value(data)

    def _takes_many(self, name: str) -> bool:
        return isinstance(self.fields[name], serializers.ListField)

    def _one(self, name: str, values: list[Any]) -> Any:
        if len(values) > 1:
            raise serializers.ValidationError({name: ["Give it only once."]})
        return values[0]


def _is_spelt_out(field: serializers.Field[Any, Any, Any, Any]) -> bool:
    """In a query or a form, numbers and truth values are text."""
    return isinstance(getattr(field.root, "initial_data", None), QueryDict)


class Text(serializers.CharField):
    """Only NUL and unpaired surrogates change, each to one U+FFFD, so that offsets stand."""

    def __init__(self, **options: Any) -> None:
        super().__init__(trim_whitespace=False, **options)

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return storable(data)


class Number(serializers.IntegerField):
    def __init__(self, least: int = 0, most: int = LARGEST_OFFSET, **options: Any) -> None:
        super().__init__(min_value=least, max_value=most, **options)

    def to_internal_value(self, data: Any) -> int:
        if isinstance(data, str) and not (_is_spelt_out(self) and data.isascii() and data.isdecimal()):
            self.fail("invalid")
        return super().to_internal_value(data)


class Id(Number):
    def __init__(self, **options: Any) -> None:
        super().__init__(1, LARGEST_ID, **options)


class Flag(serializers.BooleanField):
    def to_internal_value(self, data: Any) -> bool:
        if _is_spelt_out(self) and data in ("true", "false", "True", "False"):  # Python's `requests` sends the latter
            return bool(data.lower() == "true")
        if not isinstance(data, bool):
            self.fail("invalid")
        return data


class RequestId(serializers.UUIDField):
    def to_internal_value(self, data: Any) -> Any:
        value = super().to_internal_value(data)
        if str(value) != str(data).lower():
            self.fail("invalid")
        return value


class Names(serializers.DictField):
    """Text by name."""

    def __init__(self, **options: Any) -> None:
        super().__init__(child=Text(allow_blank=True, max_length=limits.MAX_METADATA_CHARACTERS), **options)

    def to_internal_value(self, data: Any) -> dict[str, str]:
        if isinstance(data, Mapping) and len(data) > limits.MAX_COLUMNS:
            raise serializers.ValidationError(f"It can have {limits.MAX_COLUMNS:,} names.")
        if isinstance(data, Mapping) and any(len(name) > limits.MAX_KEY_CHARACTERS for name in data):
            raise serializers.ValidationError(f"A name can have {limits.MAX_KEY_CHARACTERS} characters.")
        return {storable(name): value for name, value in super().to_internal_value(data).items()}


class LanguageChoice(serializers.ChoiceField):
    """An ISO 639-1 code, or `unknown`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(sorted(language.key for language in (*all_languages(), UNKNOWN)), **options)

    def to_internal_value(self, data: Any) -> Any:
        return required(super().to_internal_value(data))


class LanguageCode(serializers.CharField):
    """In an answer: an ISO 639-1 code, or null."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_null=True, **options)

    def to_representation(self, value: str) -> Any:
        return value or None


class Paged(Input):
    after = Number(0, LARGEST_ID, default=0, help_text="Only what has a higher id. A page's `next` sets it.")
    limit = Number(1, LARGEST_PAGE, default=PAGE, help_text="The most results on a page.")


class Passage(Input):
    start = Number(help_text="In Unicode code points, from 0.")
    end = Number(1, help_text="Exclusive.")
    text = Text(help_text="The passage itself, which is checked against the offsets.")


def located(passage: Mapping[str, Any]) -> dict[str, Any]:
    """A Passage, as the editing services take it."""
    return {"span": Span(passage["start"], passage["end"]), "quote": passage["text"]}


def technique_field(about: str = "") -> Text:
    """An optional id from the project's codebook. Check it with `require_ids`, once the project is known."""
    return Text(required=False, max_length=64, help_text=f"An id from the project's codebook. {about}".strip())


def require_ids(given: Mapping[str, Any], **choices: Container[str]) -> None:
    """Refuse a field whose value, or one of whose values, is not among the choices named for it."""
    for name in given.keys() & choices.keys():
        for id in given[name] if isinstance(given[name], list) else [given[name]]:
            if id not in choices[name]:
                raise serializers.ValidationError({name: [f"“{id}” is not in this project’s codebook."]})
