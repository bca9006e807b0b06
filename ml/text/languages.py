"""A language as one value: its name, its direction, the edges of its words and sentences, its stems and stop words.

Names and scripts are the Unicode CLDR's, through Babel. Edges are ICU's, which browsers use too (`Intl.Segmenter`).
Stored models have learned from English that is cut in one particular way, so `if self == ENGLISH` keeps that way.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Literal, cast

import regex
import Stemmer
import stopwordsiso
from babel import Locale, localedata
from babel.core import get_global
from icu4py.breakers import SentenceBreaker, WordBreaker

from ml.errors import Refusal
from ml.text.stored_text import fold, storable

Edges = tuple[int, int]  # a start and an end, in code points

UNKNOWN_KEY = "unknown"
ENGLISH_WORD = re.compile(r"\w+")
ENGLISH_STOP_WORDS = frozenset({"a", "an", "the", "this", "that", "these", "those", "s"})
LETTERS = regex.compile(r"\w+")  # unlike `re`, this takes vowel signs and joiners for parts of a word
WORDLIKE = re.compile(r"[^\W_]")
LONGEST_STOP_WORD = 3  # letters; the published lists also hold longer words that matter here, such as “war”
LONGEST_WORD = 60  # characters that count toward a stem
CRUDE_STEM = 6  # letters that are kept of a word whose language has no stemmer
VOWELS = "aeiouyáéíóúýāēīūаеєиіїйоуъыьэюя"

RIGHT_TO_LEFT = {"Arab", "Avst", "Hebr", "Thaa"}  # scripts, by ISO 15924
WRITTEN_BOTH_WAYS = {"ku", "pa"}  # Kurdish and Punjabi are in Arabic script in some countries
SCRIPT_PARTS = {"Hans": ["Hani"], "Jpan": ["Hani", "Hira", "Kana"], "Kore": ["Hang"]}
# Close relatives, whose stemmer or stop words serve where a language has none of its own.
RELATIVES = {"bs": "hr", "hr": "sr", "ms": "id", "nb": "no", "nn": "no", "sr": "hr"}
# Varieties with no ISO 639-1 code of their own, and common names that the CLDR spells otherwise.
VARIETIES = {"ary": "ar", "arz": "ar", "ckb": "ku", "sdh": "ku", "wuu": "zh", "yue": "zh", "fil": "tl", "uzs": "uz"}
OTHER_NAMES = {"bengali": "bn", "cantonese": "zh", "farsi": "fa", "filipino": "tl", "mandarin": "zh", "slovene": "sl"}


@dataclass(frozen=True)
class Language:
    """Make one from a stored code with `Language(code)`, and from what a person or a file says with `named`."""

    code: str  # ISO 639-1; empty for UNKNOWN

    def __bool__(self) -> bool:
        return bool(self.code)

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        """In English."""
        return _names().get(self.code, "Unknown")

    @property
    def key(self) -> str:
        """For a query or a form, where an empty value means that none is chosen. `required` reads it."""
        return self.code or UNKNOWN_KEY

    @property
    def script(self) -> str:
        """The ISO 15924 code of the script that it is usually written in."""
        likely = cast(Mapping[str, str], get_global("likely_subtags"))
        return likely.get(self.code, "und_Latn").split("_")[1]

    @property
    def direction(self) -> Literal["ltr", "rtl", "auto"]:
        """As HTML's `dir`. `auto` leaves it to the first letter of each paragraph."""
        if not self or self.code in WRITTEN_BOTH_WAYS:
            return "auto"
        return "rtl" if self.script in RIGHT_TO_LEFT else "ltr"

    def has_letters_in(self, text: str) -> bool:
        """Whether any of a text is in this language's usual script."""
        scripts = SCRIPT_PARTS.get(self.script, [self.script])
        return bool(regex.search("|".join(rf"\p{{Script={script}}}" for script in scripts), text))

    def words(self, text: str) -> Iterator[Edges]:
        """A text's words, numbers included. In Chinese, Japanese and Thai a dictionary finds them."""
        return (edges for edges in _edges(WordBreaker(storable(text), self.code)) if WORDLIKE.search(text, *edges))

    def count_words(self, text: str) -> int:
        return sum(1 for piece in WordBreaker(storable(text), self.code) if piece.isalnum() or WORDLIKE.search(piece))

    def sentences(self, text: str) -> Iterator[Edges]:
        """A text's sentences, without the white space around them. A line's end is a sentence's end."""
        for start, end in _edges(SentenceBreaker(storable(text), self.code)):
            if (sentence := text[start:end]).strip():
                yield end - len(sentence.lstrip()), start + len(sentence.rstrip())

    def word_parts(self, text: str) -> Iterator[Edges]:
        """What is stemmed and compared: the words, parted at apostrophes and the like, as in “l’ennemi”."""
        if self == ENGLISH:
            return (found.span() for found in ENGLISH_WORD.finditer(text))
        return (found.span() for edges in self.words(text) for found in LETTERS.finditer(text, *edges))

    def fold(self, text: str) -> str:
        """Without case. In Turkish and Azerbaijani, I is the capital of ı."""
        return (text.replace("I", "ı").replace("İ", "i") if self.code in ("tr", "az") else text).casefold()

    @cached_property
    def stop_words(self) -> frozenset[str]:
        """Folded words that make no difference to whether a phrase is repeated."""
        if self == ENGLISH:
            return ENGLISH_STOP_WORDS
        listed = stopwordsiso.stopwords(self.code) or stopwordsiso.stopwords(RELATIVES.get(self.code, ""))
        return frozenset(self.fold(word) for word in listed if len(word) <= LONGEST_STOP_WORD)

    def stem(self, word: str) -> str:
        """A folded word without its ending."""
        return _stem(self.code, word)

    def stems(self, text: str) -> tuple[str, ...]:
        """Those of a text's words in order, but for the stop words."""
        folded = self.fold(text)
        words = (folded[start:end] for start, end in self.word_parts(folded))
        return tuple(self.stem(word) for word in words if word not in self.stop_words)


ENGLISH, UNKNOWN = Language("en"), Language("")


def _edges(pieces: Iterable[str]) -> Iterator[Edges]:
    """Where each piece of a text lies. ICU's own offsets count UTF-16 units."""
    end = 0
    for piece in pieces:
        start, end = end, end + len(piece)
        yield start, end


@cache
def _snowball_name(code: str) -> str | None:
    names = (Language(one).name.lower() for one in (code, RELATIVES.get(code, "")))
    return next((name for name in names if name in Stemmer.algorithms()), None)


@lru_cache(maxsize=200_000)
def _stem(code: str, word: str) -> str:
    if code != ENGLISH.code:
        word = unicodedata.normalize("NFC", word[:LONGEST_WORD])
    if name := _snowball_name(code):
        return str(Stemmer.Stemmer(name).stemWord(word))  # a stemmer cannot be shared by threads
    if word.isalpha() and Language(code).script in ("Cyrl", "Latn"):  # Ukrainian and Bulgarian among them
        return word[:3] + word[3:CRUDE_STEM].rstrip(VOWELS)
    return word


@cache
def _names() -> dict[str, str]:
    return {code: name for code, name in Locale("en").languages.items() if len(code) == 2}


def all_languages() -> list[Language]:
    """Every language with an ISO 639-1 code, by name."""
    return sorted(map(Language, _names()), key=str)


@cache
def _codes_by_name() -> dict[str, str]:
    return {fold(name): code for code, name in _names().items()} | OTHER_NAMES


@cache
def _codes_by_own_name() -> dict[str, str]:
    """Such as “polski”. This reads a file for each language, so it is tried last."""
    own = {code: Locale(code).languages.get(code) for code in _names() if localedata.exists(code)}
    return {fold(name): code for code, name in own.items() if name}


def from_code(code: str) -> Language:
    """The language of an ISO 639 code of two or three letters, or UNKNOWN."""
    if code not in _names():
        aliases = cast(Mapping[str, str], get_global("language_aliases"))
        code = aliases.get(code, code).partition("_")[0]
        code = VARIETIES.get(code, code)
    return Language(code) if code in _names() else UNKNOWN


def named(name: str) -> Language:
    """The language that a code or a name means (`pl`, `pl-PL`, `pol`, `Polish`, `polski`), or UNKNOWN."""
    whole = name[:100].strip().lower()
    first = re.split(r"[-_(]", whole)[0].strip()  # without a country or a script
    if found := from_code(first):
        return found
    code = _codes_by_name().get(fold(whole)) or _codes_by_name().get(fold(first))
    return Language(code or (_codes_by_own_name().get(fold(first), "") if len(first) > 1 else ""))


def required(name: str) -> Language:
    """As `named`, for what a person has typed: a name that is no language's is refused, except “unknown”."""
    if not (language := named(name)) and name != UNKNOWN_KEY:
        raise Refusal(f"“{name[:40]}” is not a language; give its ISO 639-1 code, such as pl, or its name")
    return language
