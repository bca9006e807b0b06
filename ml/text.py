"""Text as it is stored."""

import re

import chardet

from ml.errors import Refusal

DOUBTFUL = 0.25  # a few accented letters fit many code pages


def decode(data: bytes) -> str:
    """A text file however it was saved, with plain line ends. Not for text that comes with offsets."""
    found = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)
    if found["encoding"] is None:
        raise Refusal("it is not a text file")
    text = data.decode(found["encoding"], errors="replace")
    is_guess = found["confidence"] < DOUBTFUL and not found["encoding"].lower().startswith("utf")
    if is_guess and text != data.decode("cp1252", errors="replace"):
        raise Refusal("its encoding is unclear; save it as UTF-8")
    return plain_line_ends(text)


def plain_line_ends(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def storable(text: str) -> str:
    """Replace what a database cannot hold, one character for one, so that offsets stand."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)
