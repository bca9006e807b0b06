"""Downloads from Factiva, with or without its two-letter field codes. Each article ends with “Document” and an id."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from annotator.formats.readers import markup
from annotator.formats.readers.documents import CUT_DOWNLOAD, Clipping
from annotator.formats.readers.markup import Element
from ml.text.languages import named

END = re.compile(r"(?:AN\s+)?(?:Do[ck]ument[oe]?|Документ|文件|文書|文档)\s+([A-Za-z0-9]{6,10}\d{8}[a-z0-9]{5,12})")
WORDS = re.compile(r"\d[\d,. \xa0]{0,8} ?(words?|Wörter|mots|palabras|parole|palavras|слов\w?|字|語)")
TIME = re.compile(r"\d\d?:\d\d.{0,12}")
CODES = "SE|HD|BY|CR|WC|PD|ET|SN|SC|NGC|GC|ED|PG|VOL|LA|CY|LP|TD|CT|RF|CO|IN|NS|RE|IPC|IPD|PUB|AN|CLM|CX|ART"
CODED = re.compile(rf"({CODES})(?:\s+(.*))?", re.DOTALL)
KEPT = {"HD": "title", "SN": "outlet", "PD": "date", "BY": "author", "SE": "section", "LA": "language"}
COPYRIGHT = re.compile(r"©|\(c\)|copyright|all rights reserved|alle rechte|tous droits", re.IGNORECASE)
BYLINE = re.compile(r"(By|Von|Par|Por|Di) [A-Z].*|([A-Z][\w.'’-]+[,;]? ){1,2}[A-Z][\w'’-]+(([,;]| and| in) [A-Z].*)?")
COMPANY = re.compile(r".*\b(Inc|Ltd|Limited|LLC|L\.?P|plc|GmbH|KG|AG|S\.?A|Corp|Corporation|Company)\.?", re.I)
HEADLINE, TEXT = "\ue000", "\ue001"  # put before the headline and the first paragraph, where a web page shows which
LOOKED_AT = 12  # paragraphs after the date, for the rest of an article's head


def is_download(paragraphs: Sequence[str]) -> bool:
    return any(map(END.fullmatch, paragraphs)) and any(WORDS.search(one[:40]) for one in paragraphs)


def paragraphs_of_page(tree: Element) -> list[str]:
    """Those of a saved page's articles. Empty if it is not from Factiva."""
    found = []
    for article in tree.xpath("//div[starts-with(@class, 'article ') and contains(@class, 'Article')]"):
        if not article.findall(".//table//b") or article.find("div[@id='hd']") is not None:  # it has no field codes
            for mark, part in (HEADLINE, "Headline"), (TEXT, "articleParagraph"):
                for element in article.xpath(f"(.//*[contains(@class, '{part}')])[1]"):
                    element.text = mark + (element.text or "").lstrip()
        found += markup.shown(article)
    return found


def read(paragraphs: Sequence[str]) -> Iterator[Clipping]:
    start = 0
    for end, paragraph in enumerate(paragraphs):
        if found := END.fullmatch(paragraph):
            own = paragraphs[start:end]
            about, body = _coded(own) if any(one.split(maxsplit=1)[0] == "WC" for one in own) else _uncoded(own)
            yield Clipping(about | {"id": found[1]}, body)
            start = end + 1
    if any(WORDS.fullmatch(one.removeprefix("WC").strip()) for one in paragraphs[start:]):
        yield Clipping({}, [], CUT_DOWNLOAD)


def _coded(paragraphs: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """A code stands alone, or before a tab. In the text a paragraph may start with “IN” or “BY” too."""
    fields, code = defaultdict(list), ""
    for paragraph in paragraphs:
        found = CODED.fullmatch(paragraph)
        if found and (code not in ("LP", "TD") or not found[2] or re.match(r"[A-Z]+(\t|  )", paragraph)):
            code, paragraph = found[1], found[2] or ""
        fields[code].append(paragraph)
    about = {name: " ".join(fields[code]).strip() for code, name in KEPT.items()}
    return about, [*fields["LP"], *fields["TD"]]


def _uncoded(paragraphs: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The order is section, headline, byline, words, date, time, outlet, its code, page, language and copyright."""
    words = next((at for at, one in enumerate(paragraphs) if WORDS.fullmatch(one)), None)
    if words is None or len(paragraphs) < words + 3:
        return {}, []
    date, *rest = paragraphs[words + 1 :]
    outlet, *rest = rest[1:] if TIME.fullmatch(rest[0]) and rest[1:] else rest
    start = next((at for at, one in enumerate(rest) if one.startswith(TEXT)), None)
    head = rest[: _head_length(rest) if start is None else start]
    body = [one.removeprefix(TEXT) for one in rest[len(head) :]]
    if body[1:] and len(body[-1]) < 100 and (COMPANY.fullmatch(body[-1]) or body[-1] in " ".join([outlet, *head])):
        body.pop()  # the publisher
    language = next((one for one in head if len(one) > 3 and not one.isupper() and named(one)), "")
    return {"date": date, "outlet": outlet, "language": language} | _headline(paragraphs[:words]), body


def _head_length(paragraphs: Sequence[str]) -> int:
    for at, one in enumerate(paragraphs[:LOOKED_AT]):
        if not COPYRIGHT.search(one) and (len(one.split()) > 8 or (at and COPYRIGHT.search(paragraphs[at - 1]))):
            return at
    return min(len(paragraphs), LOOKED_AT)


def _headline(above: Sequence[str]) -> dict[str, str]:
    """From what stands above the count of words: up to a section, a headline and a byline."""
    above = above[-3:]
    at = next((at for at, one in enumerate(above) if one.startswith(HEADLINE)), None)
    if at is None:
        has_byline = len(above) > 1 and BYLINE.fullmatch(above[-1]) and len(above[-2].split()) > 1
        named_lines = above[:-1] if has_byline else above
        at = max(range(len(named_lines)), key=lambda at: len(above[at]), default=0)
    return dict(zip(("title", "author"), (one.removeprefix(HEADLINE) for one in above[at:]), strict=False))
