"""Made-up articles with the lengths and word frequencies of English news."""

from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MEAN_WORDS = 700
WORDS_KNOWN = 200_000
COMMONEST = """
the of to and a in that is for on it with was as he by at be this have from are not has said his an but they who we
their you or will were had been would which about its more all one i there people what if when after so out no can up
also our new them other than she her into over president only do some these just government could now those state
because any even then time against many most him how like should us being two first year while where such before
"""
FIRST = "con com pro pre re de in un ex dis st the mar pa per sh ch wa ha fo be la mi tr gr br ad ac al an su se ne po"
MIDDLE = "ta ti ri ra le li na ni ve vi mo mi so si du cu ga pe ple ten ter sis tra ver por"
LAST = "t d n r l k m s se ce nt st ng ry ty ly ed er al on ck ve ss ll tion ment"
GAPS = {" ": 0.865, ", ": 0.055, "’s ": 0.008, " “": 0.008, "” ": 0.008, "-": 0.008, ". ": 0.026, ".\n\n": 0.022}
WITHIN_SENTENCE = 6  # so many of the gaps, from the first


class Text(NamedTuple):
    text: str
    starts: list[int]  # of its words
    ends: list[int]


@cache
def vocabulary() -> list[str]:
    """The commonest first. As in English, they grow longer as they grow rarer."""
    draw, words = np.random.default_rng(0), dict.fromkeys(COMMONEST.split())
    for middles, count in enumerate([500, 12_000, 220_000]):
        parts = (draw.choice(part.split(), count).tolist() for part in (FIRST, *[MIDDLE] * middles, LAST))
        words |= dict.fromkeys(map("".join, zip(*parts, strict=True)))
    return list(islice(words, WORDS_KNOWN))


@cache
def _tables() -> tuple[NDArray[np.object_], NDArray[np.int64], NDArray[np.float64]]:
    """Each word, then each with a capital; their lengths; and the words' cumulative shares by Zipf's law."""
    words = [*vocabulary(), *map(str.capitalize, vocabulary())]
    weights = np.cumsum((np.arange(len(vocabulary())) + 2.7) ** -1.15)
    return np.array(words, dtype=object), np.array([len(word) for word in words]), weights / weights[-1]


def lengths(draw: np.random.Generator, count: int) -> NDArray[np.int64]:
    """In words: log-normal, from a brief to a long read."""
    spread = 0.65
    return np.clip(draw.lognormal(np.log(MEAN_WORDS) - spread**2 / 2, spread, count), 60, 10_000).astype(np.int64)


def write(draw: np.random.Generator, count: int) -> Text:
    words, sizes, shares = _tables()
    gaps = draw.choice(len(GAPS), count, p=list(GAPS.values()))
    gaps[8] = gaps[-1] = len(GAPS) - 1  # after the headline, and at the end
    chosen = np.searchsorted(shares, draw.random(count)) + len(shares) * (np.roll(gaps, 1) >= WITHIN_SENTENCE)
    following = np.cumsum(sizes[chosen] + (gap_sizes := np.array([len(gap) for gap in GAPS])[gaps]))
    text = "".join(words[chosen] + np.array(list(GAPS), dtype=object)[gaps])
    return Text(text, (following - gap_sizes - sizes[chosen]).tolist(), (following - gap_sizes).tolist())
