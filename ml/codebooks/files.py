"""Reading and writing codebooks: as TOML, as the JSON that other files embed, and the built-in ones."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from ml.codebooks.checks import check
from ml.codebooks.codebook import SCHEMA, Codebook
from ml.errors import Refusal
from ml.text.stored_text import decode

DEFAULT = "ptc"
FOLDER = Path(__file__).parent / "built_in"
BUILT_IN = tuple(sorted(path.stem for path in FOLDER.glob("*.toml")))
LARGEST_FILE = 2_000_000  # bytes

UNSTORABLE = re.compile(r"\\(x00|ud[89a-f])")  # as Python writes them
_CAUSES = {"missing": "is missing", "unexpected_keyword_argument": "is not a known key", "string_too_short": "is empty"}


def from_data(data: object) -> Codebook:
    """The codebook in what `Codebook.as_data` gives. A broken one is refused."""
    try:
        codebook = SCHEMA.validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        cause = _CAUSES.get(first["type"], f"is wrong ({first['msg'].replace(' after validation', '').lower()})")
        raise Refusal(f"{_place(data, first['loc'])} {cause}.") from None
    if UNSTORABLE.search(repr(data).replace("\\\\", "")):
        raise Refusal("The codebook has a null or half a character in its text, which a database cannot hold.")
    check(codebook)
    return codebook


def _place(data: Any, steps: tuple[int | str, ...]) -> str:
    """Words for a place in the data, such as: In technique 3 (“Doubt”), “key”."""
    parts: list[str] = []
    for step in steps:
        data = data[step] if isinstance(step, int) or step in data else {}
        if isinstance(step, str):
            parts.append(f"“{step}”")
        else:
            name = isinstance(data, dict) and (data.get("name") or data.get("text") or data.get("id"))
            parts[-1] = f"{parts[-1].strip('“”').removesuffix('s')} {step + 1}" + (f" (“{name!s:.60}”)" if name else "")
    return f"In {', '.join(parts)}" if parts[1:] else f"The codebook’s {parts[0]}" if parts else "The codebook"


def checked(codebook: Codebook) -> Codebook:
    """A codebook that was put together in code, held to the same rules as one from a file."""
    return from_data(SCHEMA.dump_python(codebook, by_alias=True, warnings=False))


def to_toml(codebook: Codebook) -> str:
    return tomli_w.dumps(codebook.as_data())


def from_toml(content: bytes) -> Codebook:
    if len(content) > LARGEST_FILE:
        raise Refusal(f"A codebook’s file can have {LARGEST_FILE // 10**6} MB.")
    try:
        data = tomllib.loads(decode(content))
    except (ValueError, RecursionError, Refusal) as error:
        raise Refusal(f"The codebook is not a TOML file: {error}.") from None
    return from_data(data)


@cache
def built_in(name: str = DEFAULT) -> Codebook:
    """A codebook that ships. If it `extends` another, what its questions and techniques leave out comes from there."""
    data = tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    if "extends" in data:
        base = built_in(data.pop("extends")).as_data()
        for part in ("questions", "techniques"):
            inherited = {node["id"]: node for node in base[part]}
            data[part] = [inherited.get(node["id"], {}) | node for node in data[part]]
    return from_data(data)


def built_in_name(codebook: Codebook) -> str:
    """The name by which `built_in` gives exactly this codebook. Empty for any other."""
    return next((name for name in BUILT_IN if built_in(name) == codebook), "")


def load_codebook(name_or_file: str) -> Codebook:
    """What a command's --codebook names."""
    if name_or_file in BUILT_IN:
        return built_in(name_or_file)
    if not (path := Path(name_or_file)).is_file():
        raise Refusal(f"There is no codebook “{name_or_file}”. Name a TOML file, or one of {', '.join(BUILT_IN)}.")
    with path.open("rb") as file:
        return from_toml(file.read(LARGEST_FILE + 1))
