"""What a record says about its article, beside the text and the labels."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from annotator.formats import limits
from annotator.formats.records import Incoming
from ml.text.languages import named
from ml.text.stored_text import fold

# The keys that the product itself reads, each with its other names in order of preference.
KNOWN = {
    "id": ("id", "articleid", "docid", "documentid"),
    "title": ("title", "headline"),
    "outlet": ("outlet", "publication", "publisher", "newspaper", "sourcename", "source", "sitename"),
    "date": ("date", "published", "publishedat", "publisheddate", "publishdate", "datepublished", "publicationdate"),
    "split": ("split",),
}
SPLITS = {"train": "train", "training": "train", "dev": "dev", "val": "dev", "validation": "dev", "test": "test"}
NUMERIC_DATE = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:[ ,T].*)?")
ISO_DATE = re.compile(r"(\d{4})[./-](\d\d?)[./-](\d\d?)(?:[ T].*)?")
SERIAL_DATE = re.compile(r"[2-5][0-9]{4}([.,][0-9]+)?")  # a spreadsheet's count of days, from 1954 to 2064
DAY_FIRST, MONTH_FIRST = "day first", "month first"


def describe(incoming: Incoming, record: Mapping[str, Any]) -> list[str]:
    """Give an article its id, title, split and metadata. Returns the keys whose values were too long to keep."""
    sources = own_sources(record)
    if sources:
        if "language" in record:
            incoming.language = named(str(record["language"] or ""))
        record = {"id": record.get("article", record.get("id"))} | {key: record.get(key) for key in ("title", "split")}
    values = dict(_flat(record, depth=2))
    too_long = [key for key, value in values.items() if len(value) > limits.MAX_METADATA_CHARACTERS]
    values = {key: value for key, value in values.items() if key not in too_long}
    spellings = {fold(key): key for key in reversed(values)}
    for key, names in KNOWN.items():
        if name := next((spellings[name] for name in names if name in spellings), None):
            values[key] = values.pop(name)

    incoming.external_id = re.sub(r"^([0-9]+)\.0$", r"\1", values.pop("id", ""))  # as pandas writes whole numbers
    incoming.title = values.get("title", "")
    if values.get("split", "").lower() in SPLITS:
        incoming.split = SPLITS[values.pop("split").lower()]
    if sources:
        values = dict(pair for source in reversed(sources) for pair in _flat(source["metadata"], depth=0))
    incoming.metadata = values
    return too_long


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


class Dates:
    """Reads a date like 01/02/2024 as its file's other dates suggest. Call `see` on all before any `settle`."""

    def __init__(self) -> None:
        self._orders: dict[str, set[str]] = defaultdict(set)  # by file

    def see(self, incoming: Incoming) -> None:
        if len(readings := _readings(incoming.metadata.get("date", ""), numeric_only=True)) == 1:
            self._orders[incoming.name].update(readings)

    def settle(self, incoming: Incoming) -> bool:
        """Write its date as YYYY-MM-DD. Returns False where that would take a guess."""
        readings = _readings(incoming.metadata.get("date", ""))
        dates = set(readings.values())
        if len(dates) > 1:
            dates = {readings[order] for order in self._orders.get(incoming.name, ())}
        if len(dates) == 1:
            incoming.metadata["date"] = dates.pop().isoformat()
            return True
        return not readings


def _readings(value: str, *, numeric_only: bool = False) -> dict[str, datetime.date]:
    if found := NUMERIC_DATE.fullmatch(value):
        first, second = int(found[1]), int(found[3])
        year = int(found[4]) if len(found[4]) == 4 else datetime.datetime.strptime(found[4], "%y").year
        readings = {DAY_FIRST: _date(year, second, first), MONTH_FIRST: _date(year, first, second)}
        if found[2] == "." and readings[DAY_FIRST]:  # no country writes the month first with dots
            del readings[MONTH_FIRST]
    elif numeric_only or not value:
        readings = {}
    elif SERIAL_DATE.fullmatch(value):
        readings = {"": datetime.date(1899, 12, 30) + datetime.timedelta(int(value[:5]))}
    elif found := ISO_DATE.fullmatch(value):
        readings = {"": _date(*map(int, found.groups()))}
    else:
        readings = {"": _worded(value)}
    return {order: date for order, date in readings.items() if date}


def _date(year: int, month: int, day: int) -> datetime.date | None:
    try:
        return datetime.date(year, month, day)
    except ValueError:
        return None


def _worded(value: str) -> datetime.date | None:
    """A date in words, if it is complete. The parser fills gaps from a default, so two defaults must agree."""
    from dateutil import parser

    tries = ((datetime.datetime(2000, 1, 1), False), (datetime.datetime(2004, 3, 3), not value.isdecimal()))
    try:
        dates = {parser.parse(value[:80], default=d, dayfirst=first, ignoretz=True).date() for d, first in tries}
    except (ValueError, OverflowError):
        return None
    return dates.pop() if len(dates) == 1 else None
