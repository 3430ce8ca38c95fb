"""Rows on stdout, in the format that a command was asked for."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from benchmarks.files.tables import write_csv


def print_rows(header: Sequence[str], rows: Iterable[Sequence[Any]], format: str) -> None:
    if format == "json":
        print(json.dumps({"rows": [dict(zip(header, row, strict=True)) for row in rows]}))
    elif format == "csv":
        write_csv(sys.stdout, header, rows)
    else:
        lines = [list(header), *([_cell(value) for value in row] for row in rows)]
        widths = [min(max(map(len, column)), 60) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ".join(map(str.ljust, line, widths)).rstrip())


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return "" if value is None else "".join(c if c.isprintable() else " " for c in str(value))
