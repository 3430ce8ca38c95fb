"""The raw rows of a CSV file or a workbook, before anyone knows which is the header."""

import csv
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from benchmarks.files import limits
from benchmarks.files.encodings import open_text
from benchmarks.files.findings import Report, refusal

csv.field_size_limit(limits.RECORD_CHARACTERS)

_QUOTING_SAMPLE = 1 << 20

Rows = Iterator[tuple[int, Sequence[Any]]]


@dataclass(frozen=True)
class Grid:
    """One way to see a file as rows: a CSV file under one separator, or one sheet."""

    rows: Callable[[Report], Rows]
    separator: str | None = None
    sheet: str | None = None
    # Whether a quotation mark encloses a cell, or is a character like any other.
    quoting: bool = True


def csv_grids(path: Path, name: str, encoding: str) -> list[Grid]:
    separators = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    quoting = dict.fromkeys(separators, True) | {"\t": not _tabs_without_quoting(path, encoding)}
    return [
        Grid(partial(_csv_rows, path, name, encoding, s, quoting[s]), s, quoting=quoting[s])
        for s in separators
    ]


def _tabs_without_quoting(path: Path, encoding: str) -> bool:
    """Is it TSV as first defined, a line a row, in which a cell may start with a quotation mark?"""
    with path.open(encoding=encoding, errors="replace") as file:
        start = file.read(4096)
        lines = (start + file.read(_QUOTING_SAMPLE)).split("\n") if "\t" in start else []
    rows = [line.split("\t") for line in lines if "\t" in line]
    opening = [cell for row in rows for cell in row if cell.startswith('"')]
    # A writer that quotes would have doubled the mark that closes inside the cell.
    closes_early = any(re.match(r'"[^"]+"[^"]', cell.rstrip()) for cell in opening)
    return closes_early and not any(re.fullmatch(r'"[^"]*(""[^"]*)+"', cell) for cell in opening)


def _csv_rows(
    path: Path, name: str, encoding: str, separator: str, quoting: bool, report: Report
) -> Rows:
    with open_text(path, name, encoding, newline="") as file:
        # Without `strict`, an unclosed quote would silently swallow the rows after it.
        reader = csv.reader(
            _lines(file, name),
            delimiter=separator,
            skipinitialspace=True,
            strict=True,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        )
        number = 0
        while True:
            try:
                for cells in reader:
                    number += 1
                    yield number, cells
                return
            except csv.Error:
                number += 1
                report.problem(
                    name,
                    "a quotation mark opens a cell and does not close it. Put the whole cell in "
                    'quotes, and double the quotes inside it: "a ""STOP"" sign".',
                    number,
                )


def _lines(file: TextIO, name: str) -> Iterator[str]:
    for line in iter(partial(file.readline, limits.RECORD_CHARACTERS), ""):
        if len(line) >= limits.RECORD_CHARACTERS:
            limit = limits.size(limits.RECORD_CHARACTERS)
            raise refusal(name, f"has a line longer than {limit}, the limit for one row.")
        yield line


def sheet_grids(path: Path, name: str) -> list[Grid]:
    try:
        with zipfile.ZipFile(path) as package:
            unpacked = sum(member.file_size for member in package.infolist())
        if unpacked > max(limits.ARCHIVE_ALLOWANCE, limits.ARCHIVE_RATIO * path.stat().st_size):
            raise ValueError(f"it unpacks to {limits.size(unpacked)}, which is past the limit")
        with path.open("rb") as file:
            titles = [sheet.title for sheet in _workbook(file).worksheets]
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise refusal(name, f"is not a readable xlsx workbook: {error}.") from None
    return [Grid(partial(_sheet_rows, path, name, title), sheet=title) for title in titles]


def _workbook(file: Any) -> Any:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):
        return openpyxl.load_workbook(file, read_only=True, data_only=True)


def _sheet_rows(path: Path, name: str, title: str, report: Report) -> Rows:
    with path.open("rb") as file:
        try:
            sheet = _workbook(file)[title]
            # Many programs write a wrong size, which would cut the table short.
            sheet.reset_dimensions()
            for number, cells in enumerate(sheet.iter_rows(), 1):
                yield number, [_shown(cell) for cell in cells]
        except Exception as error:
            raise refusal(name, f"is not a readable xlsx workbook: {error}.") from None


def _shown(cell: Any) -> Any:
    """A cell's value, with the leading zeros of its format: the id 007 is often stored as 7."""
    if cell.value is None:
        return ""
    if type(cell.value) is int and set(cell.number_format or "") == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value
