"""Go through files, folders and archives. Nothing is ever written to a path that an archive names."""

import gzip
import io
import lzma
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

from annotator.db import outages
from annotator.formats import limits
from annotator.formats.records import Problem
from ml.errors import Refusal

TARS = (".tgz", ".tar.gz", ".tar")
GZIPS = (".gz", ".gzip")
ARCHIVES = (".zip", *TARS)
UNREADABLE = (
    *(OSError, EOFError, RuntimeError, UnicodeError),
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
)
DAMAGED = "it is damaged, cut short, or not what its name says"
IN_MEMORY = 4_000_000  # bytes; a larger file from an archive is copied to disk
MAX_TAR_HEADER = 1_000_000
MAX_TAR_PADDING = 4_000_000
MAX_ZIP_DIRECTORY = 100_000_000

Upload = Sequence[tuple[str, Path]]  # each file's name as the user knows it, and where it lies


@dataclass(frozen=True)
class Entry:
    """A file, readable until the next one is taken."""

    path: PurePosixPath
    size: int
    open: Callable[[], IO[bytes] | None]
    is_packed: bool = True

    @property
    def name(self) -> str:
        return str(self.path)

    def read(self, limit: int) -> bytes:
        with self._opened(limit) as file:
            return file.read(self.size)

    @contextmanager
    def seekable(self, scratch: Path, limit: int = limits.MAX_BYTES) -> Iterator[IO[bytes]]:
        """Open it for random access. A packed file is copied, since going back would unpack its archive again."""
        with self._opened(limit) as file:
            if not self.is_packed:
                yield file
                return
            with io.BytesIO() if self.size < IN_MEMORY else tempfile.TemporaryFile(dir=scratch) as copy:
                shutil.copyfileobj(file, copy)
                copy.seek(0)
                yield copy

    @contextmanager
    def _opened(self, limit: int) -> Iterator[IO[bytes]]:
        if self.size > limit:
            raise Refusal(f"it is larger than {limit:,} bytes")
        try:
            if (file := self.open()) is None:
                raise Refusal("it is not a plain file")
            with file:
                yield file
        except UNREADABLE as error:
            if outages.is_disk_full(error):  # no fault of the file
                raise
            cause = "it is protected by a password" if "password" in str(error) else f"it cannot be read ({error})"
            raise Refusal(cause) from None


def is_gzip(name: str) -> bool:
    return name.lower().endswith(GZIPS) and not name.lower().endswith(TARS)


class Gunzipped:
    """Unpacks an upload's gzip files into a folder. All of them together count against the upload's limit."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._size, self._count = folder, 0, 0

    def unpack(self, entry: Entry) -> tuple[str, Path] | Problem:
        """The name of the file inside, and where it now lies."""
        self._count += 1
        path = self._folder / f"gunzipped-{self._count}"
        try:
            with entry.seekable(self._folder) as packed, gzip.open(packed) as file, path.open("wb") as copy:
                while self._size <= limits.MAX_BYTES and (chunk := file.read(IN_MEMORY)):
                    self._size += copy.write(chunk)
        except Refusal:
            return Problem(entry.name, DAMAGED)
        if self._size > limits.MAX_BYTES:
            raise too_much()
        inner = entry.path.with_suffix("")
        return str(inner if inner.suffix else inner.with_suffix(".txt")), path


def loose(name: str, path: Path) -> Entry:
    return Entry(PurePosixPath(name), path.stat().st_size, lambda: path.open("rb"), is_packed=False)


def gather(paths: Sequence[Path]) -> Upload:
    """The files at and under some paths, named from each path's last part on."""
    files = []
    for path in (Path(os.path.abspath(path)) for path in paths):
        if not path.exists():
            raise Refusal(f"{path} does not exist.")
        for file in (file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]:
            files.append((path, file))
            if len(files) > limits.MAX_FILES:
                raise too_much()
    order = {path: number for number, path in enumerate(dict(files))}
    files.sort(key=lambda found: (order[found[0]], found[1]))
    return [(file.relative_to(path.parent).as_posix(), file) for path, file in files]


def too_much() -> Refusal:
    return Refusal(
        f"An upload may hold at most {limits.MAX_FILES:,} files, {limits.MAX_RECORDS:,} articles "
        f"and {limits.MAX_BYTES // 10**6} MB, unpacked. Upload it in parts."
    )


def entries(upload: Upload) -> Iterator[Entry | Problem]:
    """Every file, with archives opened and the litter of operating systems left out."""
    size = 0
    for count, entry in enumerate((entry for name, path in upload for entry in _expand(name, path)), 1):
        size += entry.size if isinstance(entry, Entry) else 0
        if size > limits.MAX_BYTES or count > limits.MAX_FILES:
            raise too_much()
        if isinstance(entry, Problem) or not _is_litter(entry.path):
            yield entry


def _is_litter(path: PurePosixPath) -> bool:
    in_litter = any(part in ("__MACOSX", ".git") for part in path.parts)
    return in_litter or path.name.startswith((".", "~$")) or path.name.lower() in ("thumbs.db", "desktop.ini")


def _expand(name: str, path: Path) -> Iterator[Entry | Problem]:
    try:
        if name.lower().endswith(".zip"):
            with path.open("rb") as file, open_zip(file) as archive:
                for info in archive.infolist():
                    if not info.is_dir():
                        yield Entry(_inside(name, info.filename), info.file_size, partial(unzip, archive, info))
        elif name.lower().endswith(TARS):
            with tarfile.open(path, tarinfo=_CheckedHeader) as tar:
                for count, member in enumerate(iter(tar.next, None), 1):
                    tar.members.clear()  # type: ignore[attr-defined]  # it would remember every one
                    if count > 2 * limits.MAX_FILES:  # folders and links
                        raise too_much()
                    if member.isfile():
                        yield Entry(_inside(name, member.name), member.size, partial(tar.extractfile, member))
                tar.fileobj.read(MAX_TAR_PADDING)  # gzip compares its checksum only at the very end
        else:
            yield loose(name, path)
    except UNREADABLE:
        yield Problem(name, DAMAGED)


def _inside(archive: str, member: str) -> PurePosixPath:
    return PurePosixPath(archive, member.replace("\\", "/").lstrip("/"))


class _CheckedHeader(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        """Read a header, and fail if it is damaged or missing: tarfile would take that for the archive's end."""
        try:
            return super().fromtarfile(tar)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(error) from None

    def _proc_member(self, tar: tarfile.TarFile) -> Any:
        """Refuse a huge header: tarfile reads a long name into memory, however long that claims to be."""
        if not self.isfile() and self.size > MAX_TAR_HEADER:
            raise tarfile.ReadError("a header is too large")
        return super()._proc_member(tar)  # type: ignore[misc]


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """Open a zip, unless its end record lists too many files: ZipFile would make an object for each."""
    end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    entries_listed, directory_bytes = end[4:6] if end else (0, 0)
    if entries_listed > 2 * limits.MAX_FILES or directory_bytes > MAX_ZIP_DIRECTORY:  # folders are entries too
        raise too_much()
    return zipfile.ZipFile(file)


def unzip(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    # With bzip2 and LZMA, zipfile sets no bound on what one block unpacks to.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal("it is packed by an unusual method; zip it again with the default one")
    return archive.open(info)
