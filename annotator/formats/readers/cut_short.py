"""Refuse texts that their source has cut short. Once labelled, the piece would pass for the whole article."""

import re

from ml.errors import Refusal
from ml.text.stored_text import plain_line_ends

FULL_CELL = 32_767  # UTF-16 units; Excel drops the rest without a word
ELLIPSIS = r"(?:…|\.\.\.|&#8230;|&hellip;|â€¦)"
READ_ON = r"(?:read more|read the (?:rest|full (?:story|article))|continue reading|see more|show more)"
CUT_MARKS = (
    r"\[\+?\d[\d,]* (?:chars|characters|symbols)\]",  # NewsAPI, GNews
    r"^only available in [\w ]+ plans",  # NewsData
    rf"\[(?:{ELLIPSIS}|truncated)\]",  # a feed's excerpt
    rf"{ELLIPSIS}\s*[\[(]?{READ_ON}[\s\]).…»→>]*",
)
CUT_MARK = re.compile(rf"(?:{'|'.join(CUT_MARKS)})\Z", re.IGNORECASE)
SENTENCE_END = re.compile(r"""[.!?。]["'”’»)]?\s*\Z""")


def refuse_excerpt(text: str, *, is_labelled: bool = False) -> None:
    """A quotation may end in “[…]” too. So that passes where people have labelled the text as it is."""
    found = CUT_MARK.search(text.rstrip()[-100:])
    if found and not (is_labelled and re.fullmatch(rf"\[{ELLIPSIS}\]", found[0])):
        raise Refusal(f"its source cut it short: it ends in “{found[0]}”")


def refuse_full_cell(text: str, *, is_table: bool) -> None:
    """Refuse a text that is exactly as long as an Excel cell can be.

    Outside a table, that length can be chance, so there a text that ends with a whole sentence passes.
    """
    if not FULL_CELL // 2 <= len(text) <= 2 * FULL_CELL or (not is_table and SENTENCE_END.search(text[-10:])):
        return
    forms = (text, plain_line_ends(text))
    if any(FULL_CELL in (len(form), len(form.encode("utf-16-le", "surrogatepass")) // 2) for form in forms):
        raise Refusal(
            f"a cell has exactly {FULL_CELL:,} characters, where Excel cuts a text off; "
            "use a file that has not been through Excel"
        )
