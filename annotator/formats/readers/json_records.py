"""JSON and JSONL, one record at a time. The file's content tells which of the two it is."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from annotator.formats import limits
from annotator.formats.readers import columns, json_layouts
from annotator.formats.readers.columns import Choices, Row
from annotator.formats.readers.lines import UNDECODABLE, is_whole, numbered_lines, opened_as_text, read_from
from annotator.formats.records import Incoming, Item, Problem

CHUNK = 1_000_000  # characters
WRAPPED = re.compile(
    rf'\{{[^\[]{{0,10000}}?"({"|".join(json_layouts.WRAPPERS)})"\s*:\s*\['
)  # up to the start of the list
JSON_START = re.compile(r"""(?:\A\s*|^(?:[\w.$ ]{1,80}= ?)?)(?=\{|\[\s*(?:[{"\[\]]|\Z))""", re.MULTILINE)
STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?\s*')  # a whole line, or as much of it as was read
BETWEEN = re.compile(r"[\s,\[\]]*")
NEXT_ON_LINE = re.compile(r"[^\s,\ufeff\x1a]")
DECODER = json.JSONDecoder(strict=False)  # hand-made files have tabs inside their strings
INVALID = (ValueError, RecursionError)


def read(name: str, file: IO[bytes], choices: Choices) -> Iterator[Item]:
    with opened_as_text(file, newline=None) as text:
        head = text.read(CHUNK)
        text.seek(0)
        start = found.end() if (found := JSON_START.search(head)) else 0
        above = head[:start].strip()
        if _is_jsonl(head[start:].lstrip()) or (above and _is_string(above.partition("\n")[0])):
            rows = _lines(name, text, has_strings=_is_string(head.lstrip().partition("\n")[0]))
        else:
            if above:  # a comment, a log's line, or the name that a script gives it
                yield Problem(name, "it stands above the JSON", 1, refused=above.endswith(("}", ",")))
            rows = _values(name, text, first_line=1 + text.read(start).count("\n"))
        yield from read_from(text, columns.read_records(name, rows, choices))


def _is_string(line: str) -> bool:
    return bool(STRING.fullmatch(line))


def _is_jsonl(head: str) -> bool:
    """Whether a file that starts so has a record on each line, and not records that are spread over lines."""
    first, _, rest = head.partition("\n")
    if first.startswith("[") or (WRAPPED.match(first) and not (rest and first.rstrip().endswith("}"))):
        return False
    is_long_or_whole = not rest or first.rstrip().endswith("}")
    return rest.lstrip("\n").startswith("{") or not first.startswith("{") or is_long_or_whole


def _lines(name: str, text: IO[str], *, has_strings: bool) -> Iterator[Row | Problem]:
    """The records of a JSONL file. A bare string is an article only if the file `has_strings`, else a broken piece."""
    for number, line in numbered_lines(text):
        if line is None:
            yield Problem(name, limits.RECORD_TOO_LONG, number)
        elif not is_whole(line):
            yield Problem(name, UNDECODABLE, number)
        else:
            at = 0
            try:
                while found := NEXT_ON_LINE.search(line, at):  # two records share a line where files were joined
                    value, at = DECODER.raw_decode(line, found.start())
                    is_piece = not (has_strings or isinstance(value, dict)) and not _has_objects(value)
                    yield from _rows(name, number, None if is_piece else value)
                    if is_piece:
                        break
            except INVALID as error:
                yield Problem(name, _invalid(error), number)


def _has_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _values(name: str, text: IO[str], first_line: int) -> Iterator[Row | Problem]:
    """The items of a list, or values that follow each other. After a fault, nothing tells where the next starts."""
    buffer, at, line, depth, count, ended = "", 0, first_line, 0, 0, False
    around: dict[str, Any] | None = None  # inside the list of an object that is too long to be read whole
    while True:
        gap = BETWEEN.match(buffer, at)[0]  # type: ignore[index]  # it matches the empty string
        at, line, depth = at + len(gap), line + gap.count("\n"), depth + gap.count("[") - gap.count("]")
        if around is not None and not depth:
            if len(buffer[at:] + text.read(CHUNK)) > limits.MAX_METADATA_CHARACTERS:
                yield Problem(name, "what follows its list of articles was not read", line)
            return
        if ended and at == len(buffer):
            if depth > 0:
                yield Problem(name, "the file is cut short: its list does not end", line)
            return
        try:
            value, end = DECODER.raw_decode(buffer, at)
        except INVALID as error:
            waiting = len(buffer) - at
            if not ended and waiting < limits.MAX_RECORD_CHARACTERS:
                more = text.read(max(CHUNK, waiting))
                buffer, at, ended = buffer[at:] + more, 0, not more
                continue
            stop = getattr(error, "pos", at)
            ran_out = not ended and (stop > len(buffer) - 10 or "Unterminated" in str(error))
            if ran_out and not depth and (wrapper := WRAPPED.match(buffer, at)):
                at, line, depth, around = wrapper.end(), line + wrapper[0].count("\n"), 1, _start_of(wrapper[0])
                continue
            cause = limits.RECORD_TOO_LONG if ran_out else _invalid(error)
            line += 0 if ran_out else buffer.count("\n", at, stop)
            yield Problem(name, f"{cause}, so the rest of the file was not read", line)
            return
        source, count = buffer[at:end], count + 1
        item = count if line == first_line and depth else 0  # Label Studio writes its whole list on one line
        yield from _rows(name, line, value, item, around) if is_whole(source) else [Problem(name, UNDECODABLE, line)]
        at, line = end, line + source.count("\n")


def _rows(
    name: str, line: int, value: Any, number: int = 0, around: dict[str, Any] | None = None
) -> Iterator[Row | Problem]:
    """`around` is what the object that holds this value says of it."""
    many = json_layouts.records_in(value)
    for item, (record, holder) in [(number, (value, around or {}))] if many is None else enumerate(many, 1):
        if isinstance(record, str):
            yield Row(line, {"text": record}, item)
        elif not isinstance(record, dict):
            yield Incoming(name, "", line, item).problem("it is not an object with a text")
        elif (cells := json_layouts.row_of(record, holder)) is None:
            yield Incoming(name, "", line, item).problem("it is a picture or a notice, without text", refused=False)
        else:
            yield Row(line, cells, item)


def _start_of(wrapper: str) -> dict[str, Any]:
    """What an object that is too long to be read whole says before its list."""
    try:
        return dict(DECODER.decode(wrapper + "]" + "}" * (wrapper.count("{") - wrapper.count("}"))))
    except INVALID:
        return {}


def _invalid(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        detail = error.msg.removesuffix(" at").removesuffix(" starting")
        return f"it is not valid JSON ({detail[0].lower()}{detail[1:]})"
    return "it is nested too deeply" if isinstance(error, RecursionError) else "it holds a number that is too long"
