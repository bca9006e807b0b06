"""Tell whether a model's files are as they were written. A changed weight would otherwise load without a sign."""

import hashlib
from pathlib import Path

from ml import manifest
from ml.errors import Damaged, Refusal

FILE = "SHA256SUMS"  # as `sha256sum --check` reads it


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(folder: Path) -> None:
    """All but the manifests, which are checked as they are read."""
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.name not in (FILE, manifest.FILE)]
    lines = [f"{_digest(path)}  {path.relative_to(folder).as_posix()}\n" for path in paths]
    (folder / FILE).write_bytes("".join(lines).encode())


def verify(folder: Path) -> None:
    """It reads every file. Of a folder that was never sealed, only the manifest can be checked."""
    manifest.Manifest.read(folder)
    if (folder / FILE).exists():
        for line in (folder / FILE).read_text("utf-8", "replace").splitlines():
            digest, _, name = line.partition("  ")
            if not (folder / name).is_file():
                raise Damaged(f"The model in {folder} is damaged: its {name} is missing.")
            if _digest(folder / name) != digest:
                raise Damaged(f"The model in {folder} is damaged: its {name} has changed.")


def is_sound(folder: Path) -> bool:
    try:
        verify(folder)
    except Refusal:
        return False
    return True
