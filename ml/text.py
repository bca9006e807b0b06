"""Text as it is stored."""

import re

import chardet

from ml.errors import Refusal


def decode(data: bytes) -> str:
    """A text file however it was saved, with plain line ends. Not for text that comes with offsets."""
    try:
        text = data.decode(chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"] or "")
    except (LookupError, UnicodeDecodeError):
        raise Refusal("it is not a text file") from None
    return plain_line_ends(text)


def plain_line_ends(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def storable(text: str) -> str:
    """Replace what a database cannot hold, one character for one, so that offsets stand."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)
