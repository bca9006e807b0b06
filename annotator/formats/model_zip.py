"""A model's folder as one file, to take to another instance, and the checks on a model that comes in.

A zip or folder that comes in is a stranger's. Only files of fixed names are taken from it: weights as safetensors,
which hold no code, and settings that are written anew from a list of harmless ones. `transformers` would otherwise
follow what its settings name: other files, pickles, and code on the hub.
"""

import errno
import json
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import IO, Any, Protocol, get_type_hints

from safetensors import SafetensorError, safe_open

from annotator.formats.writers import cards
from annotator.formats.writers.chunks import CHUNK, from_start
from annotator.formats.writers.zips import zipped
from ml.codebooks.codebook import Codebook
from ml.errors import Refusal
from ml.recipes import FINDER, QUICK, QUICK_MULTILINGUAL, Recipe, load_recipe, recipe_names
from ml.store import checksums, manifest
from ml.store.manifest import Manifest
from ml.text.languages import all_languages
from ml.text.stored_text import storable

MOST_BYTES = 2_500_000_000  # of an encoder's weights. XLM-RoBERTa-large has 2.24 GB
MOST_OTHER_BYTES = 50_000_000  # of any other file
WEIGHTS, CONFIG, TOKENIZER = "encoder/model.safetensors", "encoder/config.json", "encoder/tokenizer_config.json"

RECIPE_RANGES = {
    "window": (16, 8192),
    "stride": (1, 8192),
    "lanes": (1, 64),
    "layers": (1, 48),
    "upper_layers": (0, 4),
    "finders": (1, 9),
    "hidden": (0, 8192),
    "dropout": (0, 1),
}
SIZES = ("vocab_size", "max_position_embeddings", "type_vocab_size", "hidden_size", "intermediate_size")
SIZES_AND_COUNTS = (*SIZES, "num_hidden_layers", "num_attention_heads")
# Each with the type, or the only values, that it may have.
SETTINGS: dict[str, dict[str, type | tuple[str, ...]]] = {
    CONFIG: {
        "model_type": ("bert", "roberta", "xlm-roberta", "camembert"),
        "hidden_act": ("gelu", "gelu_new", "relu"),
        "layer_norm_eps": float,
        **dict.fromkeys([*SIZES_AND_COUNTS, "pad_token_id", "bos_token_id", "eos_token_id"], int),
    },
    TOKENIZER: {
        "tokenizer_class": ("BertTokenizer", "RobertaTokenizer", "XLMRobertaTokenizer", "CamembertTokenizer"),
        **{f"{role}_token": str for role in ("bos", "eos", "cls", "sep", "pad", "unk", "mask")},
        **dict.fromkeys(["do_lower_case", "strip_accents", "tokenize_chinese_chars"], bool),
        **dict.fromkeys(["add_prefix_space", "trim_offsets"], bool),
    },
}


def _parts(found: Manifest) -> list[str]:
    """The files beside the manifest."""
    names = ["heads.safetensors"]
    if found.recipe.kind == "fine-tuned":
        names += [WEIGHTS, CONFIG, TOKENIZER, "encoder/tokenizer.json"]
    if found.recipe.kind == "joined":
        names += ["upper.safetensors"]
    if found.recipe.minority:
        names += ["minority.safetensors"]
    if not found.no_finder:
        names += [f"finder/{manifest.FILE}", "finder/finder.safetensors"]
    return names


def write(folder: Path, scores: Mapping[str, Any] | None = None) -> Iterator[bytes]:
    """With a model card, which gives the `scores`. Refuses at once, not halfway through the download."""

    def chunks(name: str) -> Iterator[bytes]:
        with (folder / name).open("rb") as file:
            yield from from_start(file)

    names = [manifest.FILE, *_parts(found := Manifest.read(folder))]
    if missing := [name for name in names if not (folder / name).is_file()]:
        raise Refusal(f"The model is damaged: its {missing[0]} is missing.")
    card = "README.md", [cards.of_model(found, scores).encode()]
    return zipped([*((name, chunks(name)) for name in names), card], level=0)  # weights hardly shrink


class _Source(Protocol):
    """Where a model's files come from."""

    title: str

    def size(self, name: str) -> int | None:
        """None where it has no such file."""

    def open(self, name: str) -> IO[bytes]: ...


class _Zip:
    title = "this zip"

    def __init__(self, archive: zipfile.ZipFile) -> None:
        # Someone may have unpacked it and zipped the folder again.
        manifests = [name for name in map(PurePosixPath, archive.namelist()) if name.name == manifest.FILE]
        self.top = min(manifests, key=lambda name: len(name.parts), default=PurePosixPath()).parent
        self.archive = archive

    def size(self, name: str) -> int | None:
        try:
            return self.archive.getinfo(str(self.top / name)).file_size
        except KeyError:
            return None

    def open(self, name: str) -> IO[bytes]:
        member = self.archive.getinfo(str(self.top / name))
        # Only these two methods are unpacked a bounded piece at a time. The flag means a password.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
            raise Refusal("The zip has a password or an unusual compression. Choose the file as it was downloaded.")
        return self.archive.open(member)


class _Folder:
    title = "this folder"

    def __init__(self, top: Path) -> None:
        self.top = top.resolve()

    def size(self, name: str) -> int | None:
        if not (path := self.top / name).is_file():
            return None
        if not path.resolve().is_relative_to(self.top):  # another project's weights could be downloaded that way
            raise Refusal(f"The model’s {name} is a link that leads out of its folder. Put the file itself there.")
        return path.stat().st_size

    def open(self, name: str) -> IO[bytes]:
        return (self.top / name).open("rb")


def unpack(path: Path, folder: Path) -> None:
    """Check a model's zip or folder, and copy it into an empty folder, which is of no use after a refusal."""
    if path.is_dir():
        return _take(_Folder(path), folder)
    try:
        with zipfile.ZipFile(path) as archive:
            _take(_Zip(archive), folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.EINVAL:  # which an offset before the start gives
            raise
        raise Refusal("This is not a whole zip. Choose a file that was downloaded from a model’s page.") from error


def _take(source: _Source, folder: Path) -> None:
    _copy(source, manifest.FILE, folder)
    names = _parts(_checked_manifest(folder, source))
    for name in names:
        _copy(source, name, folder)
    if (folder / "finder").exists():
        _checked_manifest(folder / "finder", source)
    if changed := _changed(source, names, folder):
        raise Refusal(f"The model is damaged: its {changed[0]} has changed since it was written.")
    if (folder / "encoder").exists():
        _rewrite_settings(folder, TOKENIZER)
        _check_size(_rewrite_settings(folder, CONFIG), (folder / WEIGHTS).stat().st_size)
    checksums.seal(folder)


def _changed(source: _Source, names: list[str], folder: Path) -> list[str]:
    """The copies that differ from the checksums that came with them. New checksums would hide that for good."""
    if source.size(checksums.FILE) is None:
        return []
    with source.open(checksums.FILE) as file:
        listed = checksums.parse(file.read(CHUNK))
    return [name for name in names if name in listed and listed[name] != checksums.digest(folder / name)]


def _copy(source: _Source, name: str, folder: Path) -> None:
    if (size := source.size(name)) is None:
        raise Refusal(f"{source.title.capitalize()} is not a whole model: it has no {name}.")
    if size > (most := MOST_BYTES if name == WEIGHTS else MOST_OTHER_BYTES):
        raise Refusal(f"The model’s {name} is larger than {most // 10**6:,} MB.")
    target = folder / name
    target.parent.mkdir(exist_ok=True)
    with source.open(name) as original, target.open("wb") as file:
        shutil.copyfileobj(original, file)
    try:
        if target.suffix == ".safetensors":
            safe_open(target, "numpy")
        elif not isinstance(json.loads(target.read_text("utf-8")), dict):
            raise ValueError
    except (SafetensorError, ValueError, RecursionError) as error:
        raise Refusal(f"The model’s {name} is damaged.") from error


def _checked_manifest(folder: Path, source: _Source) -> Manifest:
    try:
        found = Manifest.read(folder)
    except Refusal as refusal:
        raise Refusal(str(refusal).replace(str(folder), source.title)) from None
    recipe = found.recipe
    if not (_is_typed(found) and _is_typed(recipe) and _is_sound(found)):
        raise Refusal(f"The model’s {manifest.FILE} has a value that no training writes.")
    if not recipe.servable or recipe.kind == "classic":
        raise Refusal(f"{recipe.name} is for comparison only, and cannot be served.")
    # Any other name would have the worker open a folder, or fetch from the hub, on a stranger's word.
    known = sorted({own.encoder for own in map(load_recipe, recipe_names()) if own.servable})
    if recipe.encoder not in known:
        raise Refusal(f"The model needs the encoder “{recipe.encoder[:100]}”. This instance uses {', '.join(known)}.")
    return found


def _is_typed(record: Manifest | Recipe) -> bool:
    def fits(value: object, hint: Any) -> bool:
        if hint == list[str]:
            return isinstance(value, list) and all(isinstance(item, str) for item in value)
        if hint == list[float]:
            return isinstance(value, list) and all(fits(item, float) for item in value)
        if hint == dict[str, int]:
            return isinstance(value, dict) and all(fits(count, int) for count in value.values())
        if hint in (int, float, int | None) and isinstance(value, int | float):
            return abs(value) < 2**31 and (hint is float or isinstance(value, int))
        if hint in (str, bool, int, float, int | None, Recipe, Codebook):
            return isinstance(value, hint) and (not isinstance(value, str) or storable(value) == value)
        return value in hint.__args__  # a Literal

    return all(fits(getattr(record, name), hint) for name, hint in get_type_hints(type(record)).items())


def _is_sound(found: Manifest) -> bool:
    recipe = asdict(found.recipe)
    return (
        bool(re.fullmatch(r"[\w+.-]{1,64}", recipe["name"]))
        and all(recipe[key] is None or low <= recipe[key] <= high for key, (low, high) in RECIPE_RANGES.items())
        and {*recipe["minority"], recipe["repetition"]} <= {"", *found.codebook.techniques}
        and (
            found.recipe.kind != "joined" or (recipe["upper_layers"] and recipe["first"] in (QUICK, QUICK_MULTILINGUAL))
        )
        and len(found.calibration) in ((0, 4) if recipe["name"] == FINDER else (0, 1, 5))
        and len(found.innocence) in (0, 4)
        and min([found.labels, *found.languages.values()]) >= 0
        and {*found.languages} <= {*recipe["languages"]} <= {language.code for language in all_languages()}
    )


def _rewrite_settings(folder: Path, name: str) -> dict[str, Any]:
    given, kept = json.loads((folder / name).read_text("utf-8")), {}
    for key, allowed in SETTINGS[name].items():
        value = given.get(key)
        if value in allowed if isinstance(allowed, tuple) else type(value) is allowed:
            kept[key] = value
        elif value is not None or isinstance(allowed, tuple):
            raise Refusal(f"The model’s {name} has a “{key}” that is not accepted. BERT and RoBERTa encoders are.")
    (folder / name).write_text(json.dumps(kept), encoding="utf-8")
    return kept


def _check_size(config: Mapping[str, Any], weights: int) -> None:
    """`transformers` makes up the weights that a file lacks, however many its settings ask for."""
    *tables, width, inner, layers, heads = numbers = [config.get(key, 0) for key in SIZES_AND_COUNTS]
    parameters = sum(tables) * width + layers * (4 * width + 2 * inner) * width
    if min(numbers) < 1 or layers > RECIPE_RANGES["layers"][1] or width % heads or 4 * parameters > weights:
        raise Refusal(f"The model’s {CONFIG} does not describe its weights.")
