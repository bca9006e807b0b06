"""What a record says about its article, beside the text and the labels."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from annotator.formats import limits
from annotator.formats.readers import markup
from annotator.formats.records import Incoming
from ml.text.languages import named
from ml.text.stored_text import fold

# The keys that the product itself reads, each with its other names in order of preference.
KNOWN = {
    "id": ("id", "articleid", "docid", "documentid"),
    "title": ("title", "headline", "webtitle", "titlerendered", "headlinemain", "fieldsheadline"),
    "outlet": (
        *("outlet", "publication", "publicationname", "publisher", "publishername", "newspaper", "sourcename"),
        *("sourcetitle", "source", "sitename", "medianame", "fieldspublication", "channelname", "channeltitle"),
        *("sourcedomain", "domain", "site", "threadsite", "hostname", "sourcehostname", "cleanurl"),
    ),
    "date": (
        *("date", "published", "publishedat", "publisheddate", "publishdate", "datepublished", "publicationdate"),
        *("datepublish", "pubdate", "publishedtime", "publishedon", "webpublicationdate", "datedate", "datetime"),
        *("dateunixtime", "createdutc", "createdat", "timestamp", "seendate"),
    ),
    "split": ("split",),
}
LANGUAGE_NAMES = ("language", "lang", "languagecode", "langcode")  # such a column keeps its name
CHOOSABLE = ("title", "outlet", "date", "language")  # whose column a person can choose
ABOUT_THE_LABELLING = ("createdat", "timestamp")  # in a record from a labelling tool
SPLITS = {"train": "train", "training": "train", "dev": "dev", "val": "dev", "validation": "dev", "test": "test"}


def values_of(record: Mapping[str, Any]) -> dict[str, str]:
    """A record's values as text. Those of the objects in it have dotted keys, such as `source.name`."""
    return dict(_flat(record, depth=2))


def columns_for(keys: Iterable[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The key that holds each field that the product reads: as `chosen`, where "" is none, or else by its name."""
    spellings = {fold(key): key for key in reversed(list(keys)) if key not in chosen.values()}
    if "updatedat" in spellings and ("leadtime" in spellings or "innerid" in spellings):
        spellings = {name: key for name, key in spellings.items() if name not in ABOUT_THE_LABELLING}
    named = {**KNOWN, "language": LANGUAGE_NAMES}.items()
    return {field: next((spellings[name] for name in names if name in spellings), "") for field, names in named} | {
        field: chosen[field] for field in CHOOSABLE if field in chosen
    }


def describe(incoming: Incoming, record: Mapping[str, Any], chosen: Mapping[str, str] | None = None) -> list[str]:
    """Give an article its id, title, split and metadata. Returns the keys whose values were too long to keep."""
    sources, chosen = own_sources(record), chosen or {}
    if sources:
        if "language" in record:
            incoming.language = named(str(record["language"] or ""))
        record = {"id": record.get("article", record.get("id"))} | {key: record.get(key) for key in ("title", "split")}
    values = values_of(record)
    too_long = [key for key, value in values.items() if len(value) > limits.MAX_METADATA_CHARACTERS]
    values = _renamed({key: value for key, value in values.items() if key not in too_long}, chosen)

    incoming.external_id = re.sub(r"^([0-9]+)\.0$", r"\1", values.pop("id", ""))  # as pandas writes whole numbers
    if "title" in values and not (sources or incoming.is_exact):
        values["title"] = markup.plain(values["title"])
    incoming.title = values.get("title", "")
    if values.get("split", "").lower() in SPLITS:
        incoming.split = SPLITS[values.pop("split").lower()]
    if sources:
        values = dict(pair for source in reversed(sources) for pair in _flat(source["metadata"], depth=0))
    incoming.metadata = values
    return too_long


def _renamed(values: dict[str, str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Each value that the product reads, under that field's name. One that only has such a name makes way."""
    read = {field: key for field, key in columns_for(values, chosen).items() if field in KNOWN or field in chosen}

    def name(key: str) -> str:
        is_in_the_way = key in read or ("language" in read and fold(key) in LANGUAGE_NAMES)
        return f"{key} (column)" if is_in_the_way else key

    rest = {name(key): value for key, value in values.items() if key not in read.values()}
    return rest | {field: values[key] for field, key in read.items() if key in values}


def with_origin(given: Mapping[str, str]) -> dict[str, str]:
    """Metadata as it is given, with `outlet` and `date` added where it has them under other names."""
    keys = columns_for(given, {})
    return {field: given[keys[field]] for field in ("outlet", "date") if keys[field]} | dict(given)


def own_sources(record: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The sources that a record from the product's own export lists. Any other record has none."""
    sources: Any = record.get("sources") or (isinstance(record.get("meta"), dict) and record["meta"].get("sources"))
    return (
        sources if isinstance(sources, list) and all(isinstance(s, dict) and "metadata" in s for s in sources) else []
    )


def _flat(record: Any, depth: int, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items() if isinstance(record, dict) else ():
        if key.startswith("_"):  # a tool's own
            continue
        if isinstance(value, dict) and depth:
            yield from _flat(
                value,
                depth - 1,
                prefix if key in ("meta", "metadata") else f"{prefix}{key[: limits.MAX_KEY_CHARACTERS]}.",
            )
        elif isinstance(value, list) and value and all(isinstance(item, str) for item in value):
            yield (prefix + key)[: limits.MAX_KEY_CHARACTERS], ", ".join(value)
        elif isinstance(value, str | int | float) and value == value and (text := str(value).strip()):  # not NaN
            yield (prefix + key)[: limits.MAX_KEY_CHARACTERS], text
