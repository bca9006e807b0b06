"""Which languages an encoder reads, known without loading it."""

import json
import tomllib
from contextlib import suppress
from pathlib import Path

from ml.text.languages import required

FAMILIES = tomllib.loads((Path(__file__).parent / "parts" / "encoders.toml").read_text(encoding="utf-8"))["family"]


def known_languages(encoder: str) -> list[str]:
    """The codes of the languages that a well-known multilingual encoder was pretrained on. Empty for any other."""
    name, vocabulary = Path(encoder).name, None
    with suppress(OSError, ValueError, KeyError, TypeError):  # it is a name on the hub, or loading it will say more
        vocabulary = json.loads(Path(encoder, "config.json").read_bytes())["vocab_size"]
    for family in FAMILIES:
        if vocabulary == family["vocabulary"] or name in (Path(known).name for known in family["names"]):
            return list(family["languages"].split())
    return []


def stated_languages(names: str) -> list[str]:
    """The codes of the languages in a person's list, such as "pl, English"."""
    return sorted({required(name.strip()).code for name in names.split(",") if name.strip()})
