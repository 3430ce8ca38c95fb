"""One cell of a table: as text, as a number, and as it is safe to write."""

import datetime
import math
import re
import unicodedata
from collections.abc import Callable
from typing import Any

from benchmarks.files.findings import quoted

_TRIGGER = re.compile(r"['\s]*[=+\-@＝＋－＠]|'*[\t\r]")
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—"})
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?([eE][+-]?\d+)?"),
}


def text(value: object) -> str:
    """A value as trimmed text that compares equal however it was typed, and that Postgres takes."""
    if type(value) is not str:
        if value is None:
            return ""
        if isinstance(value, float):
            # A spreadsheet keeps the id 12 as 12.0.
            whole = value.is_integer() and abs(value) < 1e16
            return str(int(value)) if whole else "" if math.isnan(value) else repr(value)
        if isinstance(value, datetime.datetime) and value.time() == datetime.time():
            return value.date().isoformat()
        value = value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
    if not value.isascii():
        value = unicodedata.normalize("NFC", value).replace("\xa0", " ").strip("\ufeff\u200b")
        value = value.encode("utf-8", "replace").decode()
    if not value.isprintable():
        value = value.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    return value.strip()


def storable(value: Any) -> Any:
    """A nested value as JSON that Postgres takes, which has no NUL and no NaN."""
    if isinstance(value, dict):
        return {text(key): storable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [storable(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else text(value)


def header_key(name: object) -> str:
    """Normalise a column's name, so that `Model A`, `model_a` and `modelA` are equal."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text(name)).casefold())


def escape(value: object) -> str:
    """A cell for a CSV file. An apostrophe keeps a spreadsheet from running it as a formula."""
    cell = "" if value is None else str(value)
    return f"'{cell}" if _TRIGGER.match(cell) and not _PLAIN_NUMBER.fullmatch(cell) else cell


def unescape(cell: str) -> str:
    """Undo `escape`."""
    rest = cell[1:]
    return rest if cell[:1] == "'" and escape(rest) == cell else cell


def decimal_mark(cell: str) -> str | None:
    """The decimal mark that a cell proves, if it can be read in only one way."""
    marks = [mark for mark, form in _GROUPED.items() if mark in cell and form.fullmatch(cell)]
    return marks[0] if len(marks) == 1 and not _EITHER_MARK.fullmatch(cell) else None


def number(value: object, mark_in_use: Callable[[], str | None] | None = None) -> float | None:
    """Parse a finite number, or raise ValueError. An empty cell or a word such as NA is None.

    `mark_in_use` gives the file's decimal mark. It is asked only about a value like 1,234.
    """
    if isinstance(value, int | float):
        return None if value != value else _finite(value, value)
    if type(value) is str and _PLAIN_NUMBER.fullmatch(value) and not _EITHER_MARK.fullmatch(value):
        return _finite(float(value), value)
    cell = unicodedata.normalize("NFKC", text(value)).replace("−", "-")
    if cell.casefold() in _MISSING:
        return None
    marks = [mark for mark, form in _GROUPED.items() if form.fullmatch(cell)]
    if either := _EITHER_MARK.fullmatch(cell):
        settled = mark_in_use() if mark_in_use else None
        if settled is None and either[1] == ",":
            raise ValueError(
                f"{quoted(cell)}, where the comma could mark decimals or thousands. "
                f"Write {cell.replace(',', '.')} or {cell.replace(',', '')}"
            )
        marks = [settled or "."]
    try:
        digits = re.sub(rf"[^\deE+\-{marks[0]}]", "", cell).replace(",", ".")
        parsed = float(digits)
    except (IndexError, ValueError):
        raise ValueError(f"{quoted(cell)}, which is not a number") from None
    return _finite(parsed, cell)


def _finite(value: float, written: object) -> float:
    if abs(value) > 1e100:
        raise ValueError(f"{quoted(written)}, which is too large to average")
    return float(value)
