"""Phrases in quotation marks. The search's index finds the texts that have their words, and each is then read."""

import re
from collections.abc import Sequence

from ml.errors import Refusal
from ml.text.terms import Wanted, wanted_by, words_in_order

QUOTED = re.compile('["“”„«»「]([^"“”„«»」]*)(?:["“”«»」]|$)')  # one that is still being typed has no end
MOST_READ = 20_000  # texts, for one search


class Query:
    """What someone has typed into a search."""

    def __init__(self, typed: str) -> None:
        phrases = [words for found in QUOTED.findall(typed) if (words := words_in_order(found))]
        self._phrases = [f" {' '.join(words)} " for words in phrases if words[1:]]
        loose = QUOTED.sub(" ", typed) if phrases else typed
        self.wanted = [*wanted_by(loose), *(Wanted(w.term) for words in phrases for w in wanted_by(" ".join(words)))]

    @property
    def has_phrases(self) -> bool:
        return bool(self._phrases)

    def is_in(self, text: str) -> bool:
        """Whether a text has each phrase's words in a row, whatever their case and the punctuation between them."""
        words = f" {' '.join(words_in_order(text))} "
        return all(phrase in words for phrase in self._phrases)


def require_readable(candidates: Sequence[int]) -> None:
    if len(candidates) > MOST_READ:
        raise Refusal(f"More than {MOST_READ:,} texts have all the words of that phrase. Add a rarer word.")
