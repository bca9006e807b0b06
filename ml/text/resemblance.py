"""Whether two texts are one story with small changes, and keys by which to find such a text among many.

The keys are bands of a MinHash (Broder 1997). Two texts that share 70% of their runs of words have a key in common 99
times in 100, and two that share 60% nine times in ten.
"""

import hashlib
import struct

from rensa import RMinHash

from ml.text.terms import words_in_order

LEAST_WORDS = 30  # in a shorter text, the one word that differs can be all its point
LEAST_RESEMBLANCE = 0.6
BANDS, ROWS = 10, 3  # few bands, since each is a row to store and to look up
_BAND = struct.Struct(f"<{ROWS + 1}Q")


def shingles(text: str) -> list[str]:
    """Its runs of three words. None, if it is too short to be compared."""
    words = words_in_order(text)
    return list(map(" ".join, zip(words, words[1:], words[2:], strict=False))) if len(words) >= LEAST_WORDS else []


def resemblance(one: set[str], other: set[str]) -> float:
    """The share of two texts' shingles that both have."""
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0


def keys_of(text: str, scope: int) -> list[int]:
    """Signed 64-bit numbers. Texts with different `scope`s have none in common."""
    if not (runs := shingles(text)):
        return []
    minhash = RMinHash(num_perm=BANDS * ROWS, seed=1)
    minhash.update(runs)
    values = minhash.digest()
    bands = (_BAND.pack(scope * BANDS + n, *values[n * ROWS : (n + 1) * ROWS]) for n in range(BANDS))
    return [int.from_bytes(hashlib.blake2b(band, digest_size=8).digest(), signed=True) for band in bands]
