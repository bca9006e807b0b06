"""Downloads from Nexis Uni and from the older LexisNexis, which hold many articles in one document."""

import re
from collections.abc import Iterator, Sequence

from annotator.formats.readers import dates
from annotator.formats.readers.documents import CUT_DOWNLOAD, Clipping

END = re.compile(r"End of Document|Ende des Dokuments|Fin du document|Fin del documento|Einde van document", re.I)
NUMBER = re.compile(r"(?:FOCUS - )?\d+ (?:of|von|de|sur|van|di) \d+ DO[CK]UMENT\w*|Do[ck]ument\w? \d+ \w{2,3} \d+")
FIELD = re.compile(r"([A-ZÄÖÜ][\w -]{2,24}?) ?:\s+(.*)", re.DOTALL)
COPYRIGHT = re.compile(r"(copyright|©|\(c\))\s*\W{0,3}\s*\d{4}|all rights reserved|alle rechte vorbehalten", re.I)
AFTER_THE_BODY = ("Classification", "Graphic", "Notes", "Correction")  # headings in Nexis Uni
# LexisNexis writes its fields in capitals, as a transcript does its speakers. So only these count as fields.
HEAD_FIELDS = {
    *("BYLINE", "SECTION", "LENGTH", "DATELINE", "HIGHLIGHT", "HEADLINE", "SOURCE", "SERIES", "ANCHORS", "GUESTS"),
    *("AUTOR", "RUBRIK", "LÄNGE", "AUTEUR", "RUBRIQUE", "LONGUEUR", "ORIGINE-DEPECHE"),
}
FOOT_FIELDS = {
    *("LOAD-DATE", "LANGUAGE", "PUBLICATION-TYPE", "DOCUMENT-TYPE", "JOURNAL-CODE", "GRAPHIC", "URL", "SUBJECT"),
    *("CORRECTION-DATE", "UPDATE", "SPRACHE", "GRAFIK", "PUBLICATION-TYP", "DATE-CHARGEMENT", "LANGUE"),
}
KEPT = {  # as metadata
    **dict.fromkeys(["BYLINE", "AUTOR", "AUTEUR"], "author"),
    **dict.fromkeys(["SECTION", "RUBRIK", "RUBRIQUE"], "section"),
    **dict.fromkeys(["LANGUAGE", "SPRACHE", "LANGUE"], "language"),
    "HIGHLIGHT": "highlight",
    "HEADLINE": "title",
    "URL": "url",
}
LOOKED_AT = 30  # paragraphs, for an article's head


def is_cover(paragraphs: Sequence[str]) -> bool:
    """Whether a document starts with the list of what was downloaded. In a zip, that is a file of its own."""
    starts = {paragraph.partition(":")[0] for paragraph in paragraphs[:6]}
    return {"Date and Time", "Job Number"} <= starts


def is_nexis_uni(paragraphs: Sequence[str]) -> bool:
    has_fields = any(paragraph.startswith(("Length:", "Load-Date:")) for paragraph in paragraphs)
    return has_fields and "Body" in paragraphs


def is_lexisnexis(paragraphs: Sequence[str]) -> bool:
    return any(map(NUMBER.fullmatch, paragraphs)) and any(
        _field(one) in FOOT_FIELDS | HEAD_FIELDS for one in paragraphs
    )


def _field(paragraph: str) -> str:
    found = FIELD.match(paragraph[:60])
    return found[1] if found else ""


def _fields(paragraphs: Sequence[str]) -> dict[str, str]:
    found = filter(None, map(FIELD.fullmatch, paragraphs))
    return {KEPT[one[1].upper()]: one[2] for one in found if one[1].upper() in KEPT}


def _date_line(head: Sequence[str]) -> int | None:
    """The place of the date that stands under the outlet's name. A headline, further up, can be a date too."""
    head = head[: next((at for at, one in enumerate(head) if at > 1 and _field(one).upper() in HEAD_FIELDS), None)]
    places = range(len(head) - 1, max(len(head) - LOOKED_AT, 0), -1)
    return next((at for at in places if not COPYRIGHT.match(head[at]) and dates.day_of(head[at])), None)


def read_nexis_uni(paragraphs: Sequence[str]) -> Iterator[Clipping]:
    """Each article has its headline, outlet, date, copyright and fields, then “Body”, its text and further fields."""
    start = 0
    for end, paragraph in enumerate(paragraphs):
        if END.fullmatch(paragraph):
            yield _from_nexis_uni(paragraphs[start:end])
            start = end + 1
    if "Body" in (rest := paragraphs[start:]):
        is_whole = any(one.startswith("Load-Date:") for one in rest)
        yield _from_nexis_uni(rest)._replace(fault="" if is_whole else CUT_DOWNLOAD)


def _from_nexis_uni(paragraphs: Sequence[str]) -> Clipping:
    if "Body" not in paragraphs:
        return Clipping({}, [])
    head, rest = paragraphs[: (at := paragraphs.index("Body"))], paragraphs[at + 1 :]
    ends = (at for at, one in enumerate(rest) if one == "Classification" or one.startswith("Load-Date:"))
    end = next(ends, len(rest))
    end = min([end, *(at for at, one in enumerate(rest[:end]) if one in AFTER_THE_BODY)])
    notice = next((at for at in reversed(range(len(head))) if COPYRIGHT.match(head[at])), len(head))
    date = _date_line(head[:notice]) or max(notice - 1, 0)  # as for “March 2024”, which stays as it is written
    origin = dict(zip(("date", "outlet", "title"), reversed(head[: date + 1]), strict=False))
    return Clipping(_fields([*head[date:], *rest[end:]]) | origin, rest[:end])


def read_lexisnexis(paragraphs: Sequence[str]) -> Iterator[Clipping]:
    """Each article has its number, outlet, date, headline and fields, then its text, further fields and copyright."""
    starts = [at for at, paragraph in enumerate(paragraphs) if NUMBER.fullmatch(paragraph)]
    for start, end in zip(starts, [*starts[1:], len(paragraphs)], strict=True):
        own = paragraphs[start + 1 : end]
        has_foot = any(_field(one) in FOOT_FIELDS or COPYRIGHT.match(one) for one in own[-LOOKED_AT:])
        yield _from_lexisnexis(own)._replace(fault="" if has_foot or end < len(paragraphs) else CUT_DOWNLOAD)


def _from_lexisnexis(paragraphs: Sequence[str]) -> Clipping:
    fields = [at for at, one in enumerate(paragraphs[:LOOKED_AT]) if _field(one) in HEAD_FIELDS]
    top = [one for one in paragraphs[: fields[0] if fields else 3] if not COPYRIGHT.match(one)]
    start = fields[0] if fields else len(top)
    while start < len(paragraphs) and (start in fields or start + 1 in fields or paragraphs[start] == "BODY:"):
        start += 1
    end = next((at for at in range(start, len(paragraphs)) if _field(paragraphs[at]) in FOOT_FIELDS), len(paragraphs))
    body = [one.removeprefix("BODY: ") for one in paragraphs[start:end]]
    while body and COPYRIGHT.match(body[-1]):
        body.pop()
    date = next((at for at in range(1, len(top)) if dates.day_of(top[at])), 1)
    origin = dict(zip(("outlet", "date"), top[date - 1 : date + 1], strict=False))
    title = {"title": top[-1]} if top[date + 1 :] else {}
    return Clipping(origin | title | _fields([*paragraphs[:start], *paragraphs[end:]]), body)
