"""The first rows of a user's tables, from which to say which column holds what."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from benchmarks.files import cells
from benchmarks.files.findings import Report
from benchmarks.files.tables import Table
from benchmarks.formats.base.reading import Reading
from imagejury.core.errors import InputError

_TABLES, _ROWS, _COLUMNS, _CHARACTERS = 4, 3, 100, 80


@dataclass(frozen=True)
class TablePreview:
    file: str
    columns: list[str]
    rows: list[list[str]]


def preview_tables(reading: Reading) -> list[TablePreview]:
    """Preview the tables that were read or, if none was, those that are there."""
    found = []
    for path in ([p for p in reading.data_files if p in reading.opened] or reading.data_files)[
        :_TABLES
    ]:
        with suppress(InputError):
            table = Table(path, report=Report())
            names = list(dict.fromkeys(filter(None, table.header)))[:_COLUMNS]
            rows = [dict(zip(r.header, r.values, strict=True)) for r in islice(table, _ROWS)]
            shown = [[_short(row.get(name)) for name in names] for row in rows]
            found += (
                [TablePreview(reading.name(path), cells.storable(names), shown)] if names else []
            )
    return found


def _short(value: object) -> str:
    if isinstance(value, bytes) or (isinstance(value, dict) and "bytes" in value):
        return "(an image)"
    text = cells.text(value)
    return f"{text[:_CHARACTERS]}…" if len(text) > _CHARACTERS else text
