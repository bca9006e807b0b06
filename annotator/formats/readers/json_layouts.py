"""Find the records in a JSON value: in a list, inside an API's answer, or by columns as pandas writes them."""

from collections.abc import Iterator
from typing import Any

from annotator.formats.readers import columns, telegram, tweets
from ml.text.stored_text import fold

WRAPPERS = (
    *("articles", "data", "documents", "items", "posts", "records", "results", "rows", "tasks"),
    *("messages", "statuses", "tweets", "docs", "hits", "entries", "news", "stories", "value", "response", "feed"),
)
DEEPEST = 3  # objects around a list of records

Found = tuple[Any, dict[str, Any]]  # a record, and the object whose list it stands in


def records_in(value: Any) -> list[Found] | None:
    """The records in a value that holds many. None where it is one itself."""
    if isinstance(value, list):
        return [(record, {}) for record in value]
    if not isinstance(value, dict) or has_text(value):
        return None
    if (chats := telegram.chats_of_account(value)) is not None:
        return [(message, chat) for chat in chats for message in chat["messages"]]
    if (rows := _by_columns(value)) is not None:
        return [(row, {}) for row in rows]
    return _wrapped(value, DEEPEST)


def _wrapped(value: dict[str, Any], depth: int) -> list[Found] | None:
    for inner in (value[key] for key in WRAPPERS if key in value):
        if isinstance(inner, list) and inner:
            around = tweets.with_includes(value)
            return [(record, around) for record in inner]
        if isinstance(inner, dict) and depth and not has_text(inner) and (found := _wrapped(inner, depth - 1)):
            return found
    return None


def _by_columns(value: dict[str, Any]) -> Iterator[dict[str, Any]] | None:
    """The rows of a data frame in pandas' orientations `split`, `columns` and `index`, or of its `to_dict("list")`."""
    names, parts = value.get("columns"), list(value.values())
    if isinstance(names, list) and isinstance(data := value.get("data"), list) and _all(data, list):
        return (dict(zip(map(str, names), row, strict=False)) for row in data)
    if _all(parts, dict) and all(part.keys() == parts[0].keys() for part in parts):
        if any(fold(key) in columns.TEXT_NAMES for key in parts[0]) and not any(map(_names_a_text, value)):
            return iter(parts) if len(parts) > 1 or "".join(value).isdecimal() else None
        if all(map(str.isdecimal, parts[0])) or (len(parts) > 1 and any(map(_names_a_text, value))):
            return ({name: part[index] for name, part in value.items()} for index in parts[0])
    is_even = _all(parts, list) and len(parts) > 1 and len(set(map(len, parts))) == 1
    if is_even and any(_names_a_text(name) and _all(part, str) for name, part in value.items()):
        return (dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True))
    return None


def _all(values: list[Any], kind: type) -> bool:
    return bool(values) and all(isinstance(one, kind) for one in values)


def _names_a_text(key: str) -> bool:
    return fold(key) in columns.TEXT_NAMES


def has_text(record: dict[str, Any]) -> bool:
    """Whether a record has a text of its own. A "message" does not count: it is what an API says of its answer."""
    return any(isinstance(value, str) and _names_a_text(key) and key != "message" for key, value in record.items())


def row_of(record: dict[str, Any], around: dict[str, Any]) -> dict[str, Any] | None:
    """A record without the wrapping that its source gives it. None where it was never meant to be an article."""
    if telegram.is_message(record):
        return telegram.row_of(record, around)
    if isinstance(record.get("data"), dict) and not has_text(record):
        # A task of Label Studio. The rest is that tool's bookkeeping.
        return {key: record[key] for key in ("id", "annotations", "completions", "meta") if key in record} | dict(
            record["data"]
        )
    if record.keys() == {"tweet"} and isinstance(record["tweet"], dict):  # from Twitter's archive
        return dict(record["tweet"])
    if isinstance(record.get("_source"), dict):  # Elasticsearch
        return {"id": record.get("_id")} | dict(record["_source"])
    return tweets.expanded(record, around)
