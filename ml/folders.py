import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from platformdirs import user_data_path

from ml.errors import Refusal


def data_folder() -> Path:
    """The one folder for all that is written."""
    chosen = os.environ.get("PROPAGANDA_DATA")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("propaganda-annotator", appauthor=False)


def require_vacant(folder: Path) -> None:
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise Refusal(f"{folder} exists already. Choose a new or empty folder.")


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Where to write a file or folder, which then takes the place of `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as parent:
        draft = Path(parent, "draft")
        yield draft
        draft.replace(path)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A folder that appears whole or not at all."""
    require_vacant(folder)
    with draft_of(folder.resolve()) as draft:
        draft.mkdir()
        yield draft


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears, or replaces another, whole or not at all."""
    if path.exists() and not path.is_file():  # /dev/stdout must not be replaced, and a folder fails here
        with path.open("wb") as file:
            yield file
    else:
        with draft_of(path.resolve()) as draft, draft.open("wb") as file:
            yield file
