"""Go through files, folders and archives. Nothing is unpacked to disk."""

import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from annotator.formats.records import Problem
from ml.errors import Refusal

MAX_BYTES = 500_000_000  # unpacked
MAX_FILES = 200_000
TARS = (".tgz", ".tar.gz", ".tar")
ARCHIVES = (".zip", *TARS)
UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error)

Upload = Sequence[tuple[str, Path]]  # each file's name as the user knows it, and where it lies


@dataclass(frozen=True)
class Entry:
    """A file, readable until the next one is taken."""

    path: PurePosixPath
    size: int
    open: Callable[[], IO[bytes] | None]

    def read(self, limit: int = MAX_BYTES) -> bytes:
        if self.size > limit:
            raise Refusal(f"it is larger than {limit:,} bytes")
        try:
            if (file := self.open()) is None:
                raise Refusal("it is not a plain file")
            with file:
                return file.read(self.size)
        except UNREADABLE as error:
            cause = "it is protected by a password" if "password" in str(error) else f"it cannot be read ({error})"
            raise Refusal(cause) from None


def gather(paths: Sequence[Path]) -> Upload:
    """The files at and under some paths, named from each path's last part on."""
    files = []
    for path in (Path(os.path.abspath(path)) for path in paths):
        if not path.exists():
            raise Refusal(f"{path} does not exist.")
        found = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
        files += [(file.relative_to(path.parent).as_posix(), file) for file in found]
    return files


def entries(upload: Upload) -> Iterator[Entry | Problem]:
    """Every file, with archives opened and the litter of operating systems left out."""
    size = 0
    for count, entry in enumerate((entry for name, path in upload for entry in _expand(name, path)), 1):
        size += entry.size if isinstance(entry, Entry) else 0
        if size > MAX_BYTES or count > MAX_FILES:
            raise Refusal(f"An upload may hold at most {MAX_FILES:,} files and {MAX_BYTES // 10**6} MB, unpacked.")
        if isinstance(entry, Problem) or not _is_litter(entry.path):
            yield entry


def _is_litter(path: PurePosixPath) -> bool:
    in_litter = any(part in ("__MACOSX", ".git") for part in path.parts)
    return in_litter or path.name.startswith(".") or path.name.lower() in ("thumbs.db", "desktop.ini")


def _expand(name: str, path: Path) -> Iterator[Entry | Problem]:
    try:
        if name.lower().endswith(".zip"):
            with zipfile.ZipFile(path) as archive:
                for info in archive.infolist():
                    if not info.is_dir():
                        yield Entry(_inside(name, info.filename), info.file_size, partial(archive.open, info))
        elif name.lower().endswith(TARS):
            with tarfile.open(path) as tar:
                for member in tar:
                    if member.isfile():
                        yield Entry(_inside(name, member.name), member.size, partial(tar.extractfile, member))
        else:
            yield Entry(PurePosixPath(name), path.stat().st_size, lambda: path.open("rb"))
    except UNREADABLE:
        yield Problem(name, "it is damaged, cut short, or not what its name says")


def _inside(archive: str, member: str) -> PurePosixPath:
    return PurePosixPath(archive, member.replace("\\", "/").lstrip("/"))
