"""Skip the pictures, scripts and advertisements that a browser saves beside a page, and Telegram beside a chat."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from annotator.formats.files import Entry
from annotator.formats.records import Item, Problem

ENDINGS = ("_files", "-Dateien", "_fichiers", "_archivos", "_bestanden", "_arquivos", "_pliki", ".files")
TELEGRAMS = re.compile(
    r"((?:.*/)?(?:Chat|Data)Export_[^/]*(?:/chats/[^/]+)?)/"
    r"(css|js|images|photos|files|stickers|video_files|voice_messages|round_video_messages|profile_pictures)/"
)


class MediaFolders:
    def __init__(self, names: Iterable[str]) -> None:
        pages = (name.rpartition(".")[0] for name in names if name.lower().endswith((".html", ".htm")))
        self._folders = {page + ending for page in pages for ending in ENDINGS}
        self._reported: set[str] = set()

    def _folder_of(self, path: PurePosixPath) -> str:
        if found := TELEGRAMS.match(str(path)):
            return f"{found[1]}/{found[2]}"
        return (
            next((str(folder) for folder in path.parents if str(folder) in self._folders), "") if self._folders else ""
        )

    def holds(self, path: PurePosixPath) -> bool:
        return bool(self._folder_of(path))

    def read(self, entry: Entry) -> Iterator[Item]:
        if (folder := self._folder_of(entry.path)) not in self._reported:
            self._reported.add(folder)
            yield Problem(folder, "it holds a saved page’s pictures and scripts", refused=False)
