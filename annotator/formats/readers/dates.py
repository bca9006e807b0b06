"""Dates as files write them: in digits, as Unix time, as a spreadsheet's count of days, or in words of any language.

A date is the day as it is written, whatever its time zone. Unix time is taken in UTC.
"""

import datetime
import re
from collections import defaultdict
from functools import lru_cache

from annotator.formats.records import Incoming

DAY_FIRST, MONTH_FIRST = ORDERS = "day-first", "month-first"
NUMERIC = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?(?:[ ,T].*)?")
YEAR_FIRST = re.compile(r"(\d{4}) ?[./年년-] ?(\d\d?) ?[./月월-] ?(\d\d?)(?:[ T.日일].*)?")
COMPACT = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)(?:T?\d{6}Z?)?")  # GDELT, WARC
SERIAL = re.compile(r"[2-5][0-9]{4}([.,][0-9]+)?")  # a spreadsheet's count of days, from 1954 to 2064
UNIX = re.compile(r"([3-9][0-9]{8}|[12][0-9]{9})(?:[0-9]{3}){0,3}(?:\.[0-9]+)?")  # from 1979, in seconds to nanoseconds
TIME = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AP]M)?( ?([+-]\d\d:?\d\d|[A-Z]{1,4}\b))*")
UP_TO_THE_YEAR = re.compile(r".*?(?<!\d)(19|20)\d\d(?!\d)")
LONGEST = 80  # characters that are read of a date in words
# Tried after the article's own. All that dateparser knows would take a second for each value that is no date.
LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "pl", "ru", "uk", "bg", "cs", "sv", "tr", "hu", "ro", "el", "ar")


class Dates:
    """Reads a date like 01/02/2024 as its file's other dates suggest, or else in the `order` that a person chose.

    Call `see` on all before any `settle`.
    """

    def __init__(self, order: str = "") -> None:
        self._chosen = {order} - {""}
        self._orders: dict[str, set[str]] = defaultdict(set)  # by file

    def see(self, incoming: Incoming) -> None:
        if len(readings := _by_order(incoming.metadata.get("date", ""))) == 1:
            self._orders[incoming.name].update(readings)

    def settle(self, incoming: Incoming) -> bool:
        """Write its date as YYYY-MM-DD, if it is one. Returns False where that would take a guess."""
        written = incoming.metadata.get("date", "")
        readings, language = _by_order(written), incoming.language.code if incoming.language else ""
        dates = set(readings.values()) if readings else {day for day in [day_of(written, language)] if day}
        if len(dates) > 1:
            told = self._orders.get(incoming.name, set())
            dates = {readings[order] for order in (told if len(told) == 1 else self._chosen)}
        if len(dates) == 1:
            incoming.metadata["date"] = dates.pop().isoformat()
            return True
        return not readings


def _by_order(written: str) -> dict[str, datetime.date]:
    """What a date in digits that ends in its year can mean."""
    if not (found := NUMERIC.fullmatch(written)):
        return {}
    first, second = int(found[1]), int(found[3])
    year = int(found[4]) if len(found[4]) == 4 else datetime.datetime.strptime(f"{int(found[4]):02}", "%y").year
    readings = {DAY_FIRST: _date(year, second, first), MONTH_FIRST: _date(year, first, second)}
    if found[2] == "." and readings[DAY_FIRST]:  # no country writes the month first with dots
        del readings[MONTH_FIRST]
    return {order: date for order, date in readings.items() if date}


def day_of(written: str, language: str = "") -> datetime.date | None:
    """The day that a value means, if it is a whole date and means one only."""
    if readings := set(_by_order(written).values()):
        return readings.pop() if len(readings) == 1 else None
    if found := YEAR_FIRST.fullmatch(written) or COMPACT.fullmatch(written):
        return _date(*map(int, found.groups()))
    if SERIAL.fullmatch(written):
        return datetime.date(1899, 12, 30) + datetime.timedelta(int(written[:5]))
    if found := UNIX.fullmatch(written):
        return datetime.datetime.fromtimestamp(int(found[1]), datetime.UTC).date()
    if not any(map(str.isalpha, words := " ".join(TIME.sub(" ", written[:LONGEST]).split()))):
        return None
    start = UP_TO_THE_YEAR.match(words)  # without what follows, such as “Monday, Late Edition”
    return (start and _worded(start[0], language)) or _worded(words, language)


def _date(year: int, month: int, day: int) -> datetime.date | None:
    try:
        return datetime.date(year, month, day)
    except ValueError:
        return None


@lru_cache(20_000)
def _worded(words: str, language: str) -> datetime.date | None:
    """Its own language comes first: “listopad” is November in Polish, and October in Croatian."""
    if len(re.findall(r"\d+", words)) != 2:  # a day and a year
        return None
    from dateparser import DateDataParser
    from dateparser.data.languages_info import language_order

    own = [language] * (language in language_order)
    order = "YMD" if re.match(r"\d{4}", words) else "DMY"
    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "DATE_ORDER": order}
    parser = DateDataParser(list(dict.fromkeys([*own, "en", *LANGUAGES])), use_given_order=True, settings=settings)
    try:
        found = parser.get_date_data(words).date_obj
    except (ValueError, OverflowError):
        return None
    return found.date() if found else None
