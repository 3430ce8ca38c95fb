"""JSON and JSON Lines, a record at a time, so that a large file costs no more memory."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from benchmarks.files import limits
from benchmarks.files.encodings import detect_encoding, open_text
from benchmarks.files.findings import Report, refusal

_CHUNK = 1 << 20
# Blank space, comment lines and a Markdown fence may stand around the data.
_PREAMBLE = re.compile(r"(\s+|(//|```)[^\n]*\n)*+")
_SPACE = re.compile(r"\s*")
_NESTED = f"nests lists and objects more than {limits.JSON_DEPTH} deep, which is the limit."
_decoder = json.JSONDecoder(strict=False)


def looks_like_json(start: str) -> bool:
    return bool(re.match(r'\[\s*[\[{\]]|\{\s*["}]', _skip_preamble(start)))


def json_records(path: Path, name: str, report: Report) -> Iterator[tuple[int, Any]]:
    """Each item of a list with its place, or each line of JSON Lines with its number.

    A file that holds one object is one record.
    """
    with open_text(path, name, detect_encoding(path, name, report)) as file:
        start = file.read(_CHUNK)
        data = _skip_preamble(start)
        if not data:
            raise refusal(name, "is empty.")
        if data.startswith("["):
            line = start.count("\n", 0, len(start) - len(data)) + 1
            yield from _list_items(file, data[1:], line, name)
            return
        file.seek(0)
        if re.match(r"[^\n]*\},?\s*\n\s*\{", data) or path.suffix.lower() in {".jsonl", ".ndjson"}:
            yield from _lines(file, name, report)
        elif path.stat().st_size > limits.DOCUMENT_BYTES:
            limit = limits.size(limits.DOCUMENT_BYTES)
            raise refusal(name, f"is one JSON object of over {limit}. Save it as JSON Lines.")
        else:
            yield 1, _whole(file.read(), name)


def json_object(path: Path, name: str, report: Report) -> dict[str, Any]:
    """The one object that a file holds."""
    found = [record for _, record in json_records(path, name, report)]
    if len(found) != 1 or not isinstance(found[0], dict):
        raise refusal(name, "should hold one JSON object, keyed by id.")
    return found[0]


def parse_json(source: str) -> Any:
    """Parse a JSON text, such as one inside a cell. A ValueError says what is wrong with it."""
    value, end = _decode(source, _end(_SPACE, source, 0))
    if source[end:].strip(" \t\n,`"):
        raise json.JSONDecodeError("Extra data", source, end)
    return value


def _end(pattern: re.Pattern[str], source: str, position: int) -> int:
    match = pattern.match(source, position)
    return match.end() if match else position


def _skip_preamble(source: str) -> str:
    return source[_end(_PREAMBLE, source, 0) :]


def _decode(source: str, start: int) -> tuple[Any, int]:
    try:
        value, end = _decoder.raw_decode(source, start)
    except RecursionError:
        raise ValueError(_NESTED) from None
    if source.count("[", start, end) + source.count("{", start, end) > limits.JSON_DEPTH:
        level = [value]
        for _ in range(limits.JSON_DEPTH):
            level = [
                child
                for parent in level
                for child in (parent.values() if isinstance(parent, dict) else parent)
                if isinstance(child, dict | list)
            ]
            if not level:
                return value, end
        raise ValueError(_NESTED)
    return value, end


def _cause(error: ValueError, first_line: int = 1) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return _NESTED if str(error) == _NESTED else "holds a number with too many digits."
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    what = error.msg.removesuffix(" at").lower()
    if not after:
        what = "it ends too early, as a cut-off download does"
    elif before.endswith(",") and after[0] in "]}":
        what = "a trailing comma follows the last item"
    elif after.startswith(("//", "/*", "#")):
        what = "JSON has no comments"
    return f"is not valid JSON at line {first_line + error.lineno - 1}: {what}."


def _whole(source: str, name: str) -> Any:
    data = _skip_preamble(source)
    try:
        return parse_json(data)
    except ValueError as error:
        line = source.count("\n", 0, len(source) - len(data)) + 1
        raise refusal(name, _cause(error, line)) from None


def _too_long(name: str, row: int) -> Exception:
    limit = limits.size(limits.RECORD_CHARACTERS)
    return refusal(name, f"is longer than {limit}, the limit for one record.", row)


def _lines(file: TextIO, name: str, report: Report) -> Iterator[tuple[int, Any]]:
    for row, line in enumerate(iter(lambda: file.readline(limits.RECORD_CHARACTERS), ""), 1):
        if len(line) >= limits.RECORD_CHARACTERS:
            raise _too_long(name, row)
        line = line.strip().lstrip("\ufeff")
        if line and not line.startswith(("//", "```")):
            try:
                record = parse_json(line)
            except ValueError as error:
                report.problem(name, _cause(error, row), row)
            else:
                yield row, record


def _list_items(file: TextIO, buffer: str, line: int, name: str) -> Iterator[tuple[int, Any]]:
    """Stream the items of a JSON list. `buffer` starts after the list's bracket, on `line`."""
    position, row = 0, 1
    while True:
        try:
            start = _end(_SPACE, buffer, position)
            if buffer.startswith("]", start):
                if (buffer[start + 1 :] + file.read(_CHUNK)).strip(" \t\n`"):
                    raise refusal(name, "goes on after the end of its JSON list.")
                return
            value, end = _decode(buffer, start)
            end = _end(_SPACE, buffer, end)
            if not buffer.startswith((",", "]"), end):
                raise json.JSONDecodeError("Expecting ',' delimiter", buffer, end)
        except ValueError as error:
            # A record that the buffer's end cut short fails at that end, or in an open string.
            cut = isinstance(error, json.JSONDecodeError) and (
                len(buffer) - error.pos < 16 or error.msg.startswith("Unterminated")
            )
            more = file.read(max(_CHUNK, len(buffer) - position)) if cut else ""
            if not more:
                raise refusal(name, _cause(error, line), row) from None
            if len(buffer) - position > limits.RECORD_CHARACTERS:
                raise _too_long(name, row) from None
            line += buffer.count("\n", 0, position)
            buffer, position = buffer[position:] + more, 0
        else:
            yield row, value
            position, row = end + (buffer[end] == ","), row + 1
