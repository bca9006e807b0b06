"""What the search indexes of a text, and what it looks up for the words that someone types.

It is decided here and not by a database, so that SQLite and PostgreSQL find the same, whatever their locale.
A term holds no ASCII but lower-case letters and digits, so neither can take any of it for syntax.
"""

import re
import string
import unicodedata
from itertools import accumulate, filterfalse
from typing import NamedTuple

import regex

SHORT = 2  # beginnings up to this length are terms too: there are too many words behind one to look up each
LONGEST = 40  # characters of a word that count
MOST_BYTES = 500_000  # of a text's terms. PostgreSQL takes twice that, for an article's text and its names

_UNSPACED = r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{M}\p{N}]]"
_WORDS = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+|[\p{{P}}\p{{S}}]", regex.V1)
_IN_ORDER = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+|{_UNSPACED}", regex.V1)
_PLAIN_MARKS = re.compile("[‘’“”–—…\xa0]")  # all that most English texts have beyond ASCII
_PAIRS = regex.compile(rf"{_UNSPACED}{{1,2}}", regex.V1)
_UNSEEN = regex.compile(r"[\p{Default_Ignorable_Code_Point}--\u200b]", regex.V1)  # U+200B parts words
# Normalising sorts a run of combining marks in quadratic time. The two half-width voicing signs turn into such marks.
_PILED_MARKS = regex.compile(rf"([\p{{M}}\uff9e\uff9f]{{{LONGEST}}})[\p{{M}}\uff9e\uff9f]+")
_AS_TYPED = dict.fromkeys("‘’‚‛", "'") | dict.fromkeys("“”„‟«»", '"') | dict.fromkeys("‐‒–—―−", "-")
_APART = {code: " " for code in range(128) if not chr(code).isalnum()}
_FULL_WIDTH = {mark: chr(ord(mark) + 0xFEE0) for mark in string.punctuation}
_MARKS = _FULL_WIDTH | {mark: _FULL_WIDTH[typed] for mark, typed in _AS_TYPED.items()}


class Wanted(NamedTuple):
    term: str
    is_beginning: bool = False  # longer terms that begin with it count too


def _folded(text: str) -> str:
    text = unicodedata.normalize("NFKC", _PILED_MARKS.sub(r"\1", _UNSEEN.sub("", text))).casefold()
    return text.replace("i\u0307", "i")  # what is left of a Turkish İ


def words_in_order(text: str) -> list[str]:
    """Without case and punctuation. In a script without spaces, each character stands for a word."""
    if (plain := _PLAIN_MARKS.sub(" ", text)).isascii():
        return plain.lower().translate(_APART).split()
    return _IN_ORDER.findall(_folded(text))


def _words(text: str) -> set[str]:
    """Words and single marks. In a script without spaces, each character with the next stands for a word."""
    pieces = set(text.split())
    plain = " ".join(filter(str.isascii, pieces)).lower()  # most are, and need none of the slow patterns
    words = {*plain.translate(_APART).split(), *(_MARKS[mark] for mark in string.punctuation if mark in plain)}
    if rest := " ".join(filterfalse(str.isascii, pieces)):
        rest = " ".join(set(_folded(rest).split()))  # one character can have become several words
        words.update(_PAIRS.findall(rest, overlapped=True), (_MARKS.get(word, word) for word in _WORDS.findall(rest)))
    return {word[:LONGEST] for word in words}


def terms_of(text: str) -> str:
    """A text's distinct words and their short beginnings, with spaces between. Past MOST_BYTES, the longest go."""
    terms = _words(text)
    beginnings = {word[:SHORT] for word in terms}
    terms.update(beginnings, (beginning[0] for beginning in beginnings))
    if len((joined := " ".join(terms)).encode()) <= MOST_BYTES:
        return joined
    shortest = sorted(sorted(terms), key=len)
    sizes = accumulate(len(term.encode()) + 1 for term in shortest)
    return " ".join(term for term, size in zip(shortest, sizes, strict=True) if size <= MOST_BYTES)


def wanted_by(typed: str) -> list[Wanted]:
    """The terms that a text must all have to match what was typed. The last word may be unfinished."""
    unfinished = _words("".join(typed.split()[-1:]))
    return [Wanted(word, word in unfinished and len(word) > SHORT) for word in sorted(_words(typed))]


def tag(name: str, value: object = "") -> str:
    """A term that no text has, for a fact that is looked up together with words."""
    return f"§{name}{''.join(filter(str.isalnum, str(value).casefold()))}"
