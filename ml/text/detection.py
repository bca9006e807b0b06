"""Which language a text is in, by py3langid's model of 139 languages. The model is loaded at the first question."""

import threading
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from ml.text.languages import ENGLISH, UNKNOWN, Language, from_code

LEAST_PROBABILITY = 0.8
MOST_CANDIDATES = 3  # such as Bosnian, Croatian and Serbian, which even a long text may not tell apart
LEAST_LETTERS = 20  # counted in bytes of UTF-8, since a Chinese character or a Thai letter tells more than a Latin one
MOST_FOREIGN = 1 / 3  # of a text may be clearly in another language; with more, it is mixed
STRETCHES, STRETCH_LENGTH = 5, 180  # of a long text, this many stretches of this many characters are read

_loading = threading.Lock()
_of_label = cache(from_code)


class Detection(NamedTuple):
    """What a text says of its language."""

    candidates: list[Language]  # one if it is clear, a few if it is one of close relatives, none if short or mixed
    sample: str

    @property
    def language(self) -> Language:
        """UNKNOWN where it is unclear."""
        return self.candidates[0] if len(self.candidates) == 1 else UNKNOWN

    def decide(self, usual: Iterable[Language] = ()) -> Language:
        """The language to take. An unclear text takes the first of the `usual` ones that it can be in, or English.

        It cannot be in a language whose script it has no letter of, so a Russian headline is never taken for English.
        Latin letters alone rule nothing out, since names and links have them in every language.
        """
        expected = [*filter(None, usual), ENGLISH]
        if self.candidates:
            return next((one for one in expected if one in self.candidates), self.candidates[0])
        letters = set(filter(str.isalpha, self.sample))
        if all(map(ENGLISH.has_letters_in, letters)):
            return expected[0]
        fitting = (one for one in expected if one.has_letters_in("".join(letters)))
        return next(fitting, None) or _ranked(self.sample)[0][0]


def detect(text: str) -> Detection:
    if len(text) > STRETCHES * STRETCH_LENGTH:
        step = len(text) // STRETCHES
        parts = [text[start : start + STRETCH_LENGTH] for start in range(0, step * STRETCHES, step)]
    else:
        parts = [text[start:end] for start, end in UNKNOWN.sentences(text)]
    sample = "\n".join(parts)
    candidates = _candidates(sample)
    if candidates and len(parts) > 1:
        foreign = (part for part in parts if (own := _candidates(part)) and set(own).isdisjoint(candidates))
        if sum(map(len, foreign)) > MOST_FOREIGN * len(sample):
            candidates = []
    return Detection(candidates, sample)


def _candidates(text: str) -> list[Language]:
    """The fewest languages that the text is probably in, the likeliest first. None if that takes too many."""
    if len("".join(filter(str.isalpha, text)).encode()) < LEAST_LETTERS:
        return []
    found, total = [], 0.0
    for language, probability in _ranked(text)[:MOST_CANDIDATES]:
        found.append(language)
        total += probability
        if total >= LEAST_PROBABILITY:
            return found if all(found) else []
    return []


def _ranked(text: str) -> list[tuple[Language, float]]:
    with _loading:
        identifier = _identifier()
    probabilities: Counter[Language] = Counter()
    for label, probability in identifier.rank(text)[: 2 * MOST_CANDIDATES]:  # Arabic's dialects count together
        probabilities[_of_label(label)] += probability
    return list(probabilities.most_common())


@cache
def _identifier() -> LanguageIdentifier:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # zxx is “no language”. A language without a two-letter code is taken for the nearest that has one.
    identifier.set_languages([label for label in identifier.labels if from_code(label) or label == "zxx"])
    return identifier
