"""Guards for parsing documents. DOCX, XLSX and ODT are zips of XML, which can unpack to far more than their size."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from annotator.db import outages
from annotator.formats import limits
from annotator.formats.files import DAMAGED, IN_MEMORY, open_zip, unzip
from ml.errors import Refusal

OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"  # both are OLE files
STREAMED = re.compile(r"xl/(worksheets/[^/]+|sharedStrings)\.xml", re.IGNORECASE)  # openpyxl holds a row at a time
ROW_END = re.compile(rb"</(?:\w+:)?(?:row|si)>")
STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
USUAL = rb"http://schemas.openxmlformats.org/\1/2006/"
CHUNK = 1_000_000
TOO_LARGE = "it is too large or too complex once unpacked; split it, or save it as plain text or CSV"


def check_package(file: IO[bytes], limit: int) -> None:
    """Refuse what would take more memory to parse than any real document does. `limit` is for its unpacked bytes."""
    if file.read(4) == OLD_OR_ENCRYPTED:
        raise Refusal("it is protected by a password, or in the format of Office before 2007")
    with open_zip(file) as archive:
        if sum(info.file_size for info in archive.infolist()) > limit:
            raise Refusal(f"it is larger than {limit:,} bytes once unpacked")
        held = 0
        for info in archive.infolist():
            with unzip(archive, info) as part:
                if info.filename.lower().endswith((".xml", ".rels")) and not info.filename.endswith("calcChain.xml"):
                    held += _tags_held(part, streamed=bool(STREAMED.fullmatch(info.filename)))
            if held > limits.MAX_XML_TAGS:
                raise Refusal(TOO_LARGE)
    file.seek(0)


@contextmanager
def opened_package(file: IO[bytes], limit: int) -> Iterator[IO[bytes]]:
    """A checked DOCX or XLSX in the usual dialect. Strict Open XML differs in its namespaces, which no parser knows."""
    check_package(file, limit)
    with open_zip(file) as archive:
        if "_rels/.rels" not in archive.namelist() or not STRICT.search(archive.read("_rels/.rels")):
            yield file
            return
        with tempfile.SpooledTemporaryFile(IN_MEMORY) as copy:
            with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as usual:
                for info in archive.infolist():
                    with unzip(archive, info) as part, usual.open(info.filename, "w") as target:
                        target.write(STRICT.sub(USUAL, part.read(CHUNK)))  # they are declared at a part's start
                        shutil.copyfileobj(part, target)
            yield copy


def _tags_held(part: IO[bytes], *, streamed: bool) -> int:
    tags = size = 0
    for number, chunk in enumerate(iter(partial(part.read, CHUNK), b"")):
        if number == 0 and b"<!ENTITY" in chunk:
            raise Refusal(DAMAGED)
        if streamed and ROW_END.search(chunk):
            tags = size = 0
        tags, size = tags + chunk.count(b"<"), size + len(chunk)
        if tags > limits.MAX_XML_TAGS or size > limits.MAX_DOCUMENT_BYTES:
            raise Refusal(TOO_LARGE)
    return 0 if streamed else tags


@contextmanager
def parsing() -> Iterator[None]:
    """Turn a parser's error into the refusal of a damaged file. The parsers have no one exception for that."""
    try:
        yield
    except Exception as error:
        if isinstance(error, Refusal | MemoryError) or outages.is_disk_full(error):
            raise
        raise Refusal(DAMAGED) from None
