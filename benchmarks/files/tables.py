"""The one reader of tables as people save them, and the one CSV writer.

    table = Table(path, required=["item", "label"], optional=["rater"])
    for row in table:
        row.text("item"), row.need("label"), row.number("label")

A table is CSV under any separator and encoding, xlsx, Parquet, a JSON list or JSON Lines, told
apart by content. A fault in a row is noted and the pass goes on; when it ends, one InputError
lists them all. Pass a `report` to gather the faults of several files instead.

`Table.columnar()` reads whole columns, through Arrow where the file is clean.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, dropwhile, islice
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from benchmarks.files import cells, limits, nesting
from benchmarks.files.broken_rows import rejoined
from benchmarks.files.encodings import detect_encoding, open_text
from benchmarks.files.findings import Report, listed, quoted, refusal
from benchmarks.files.grids import Grid, Rows, csv_grids, sheet_grids
from benchmarks.files.json_files import json_records, looks_like_json
from benchmarks.files.rows import Row
from imagejury.core.errors import InputError
from imagejury.core.plurals import first_few

if TYPE_CHECKING:
    from benchmarks.files.blocks import Block
    from benchmarks.files.columns import Column

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".ndjson", ".json", ".txt")

_HEADER_WITHIN = 50
TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt|average|mean", re.IGNORECASE)
_UNIT = re.compile(r"[-–]?|\[.{0,12}\]|\(.{0,12}\)")
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Excel file. Save it as xlsx or CSV.",
    b"\x1f\x8b": "is compressed with gzip. Unpack it first.",
    **{
        bytes([0x80, version]): "is a pickle, which can run code when read. Save it as Parquet."
        for version in range(2, 6)
    },
}


class Table:
    """A table in a file, whose rows are read by column name. Case and spacing never matter.

    `aliases` gives a column's other names, best first. A workbook's rows are those of all sheets
    that have the same columns, unless `sheet` picks one. With `flatten`, nested objects become
    columns, and an object that is keyed by item becomes a row an item.
    """

    def __init__(
        self,
        path: Path,
        required: Sequence[str] = (),
        optional: Sequence[str] = (),
        *,
        aliases: Mapping[str, Sequence[str]] | None = None,
        name: str | None = None,
        report: Report | None = None,
        sheet: str | None = None,
        flatten: bool = False,
    ) -> None:
        self.path = path
        self.name = name or path.name
        self.report = report or Report()
        self.required = tuple(required)
        self.header: list[str] = []
        self.header_row = 0
        self.grid: Grid | None = None
        self.encoding = ""
        # The titles of a workbook's sheets that are not empty.
        self.sheets: list[str] = []
        # The columns that a reader took by other means than `columns`.
        self.also_read: set[str] = set()
        # Qualtrics puts each question's text, and then its id, in two more rows of headers.
        self.is_qualtrics = False
        # The number and the length of the last row that was much shorter than those before.
        self.cut_row = (0, 0)
        self._sheet, self._flatten = sheet, flatten
        # The fields of JSON records as they are met, and whether each is one of `columns`.
        self._fields: dict[str, bool] = {}
        self._fills_unnamed_column = False
        # The first row of several names under each separator, or on each sheet.
        self._other_headers: list[str] = []
        self._raises = report is None
        self._wanted = {
            column: [cells.header_key(n) for n in (aliases or {}).get(column, ())]
            for column in (*required, *optional)
        }
        for column, keys in self._wanted.items():
            if cells.header_key(column) not in keys:
                keys.insert(0, cells.header_key(column))
        try:
            self.kind = self._open()
        except OSError as error:
            raise refusal(self.name, f"cannot be read: {error.strerror or error}.") from None
        self.columns = self._locate(self.header)
        self._check_header()
        self._written_header = self.header
        if self.grid and flatten:
            self.header = _numbered(self.header)

    def __iter__(self) -> Iterator[Row]:
        if self.grid:
            yield from self._grid_rows(self.grid, self.report)
            for table in self.like_sheets:
                yield from table
        elif self.kind == "json":
            yield from self._json_rows()
        else:
            flat = partial(_parquet().parquet_rows, flatten=self._flatten)
            read = _parquet().arrow_rows if self.kind == "arrow" else flat
            for number, values in enumerate(read(self.path, self.name), 1):
                yield Row(self, number, values, self.columns, self.header)
        if self._raises:
            self.report.raise_problems()

    def in_blocks(self) -> "Iterator[Block | Row]":
        """Its rows in blocks, as long as none of them needs a closer look, and then one by one."""
        from benchmarks.files.blocks import ROWS, Block

        rows: Rows
        if self.kind == "csv" and self.grid and not self.is_qualtrics:
            below = self.grid.rows(_BelowHeaderReport(self.report, self.header_row))
            rows = dropwhile(lambda row: row[0] <= self.header_row, below)
        elif self.kind == "parquet" and _parquet().is_flat(self.path, self.name):
            rows = enumerate(_parquet().parquet_rows(self.path, self.name), 1)
        else:
            yield from self
            return
        # The last row is held back, since a short one that follows is told by its pattern.
        waiting = list(islice(rows, ROWS))
        while len(filled := list(filter(itemgetter(1), waiting))) > 1:
            lines, values = zip(*filled, strict=True)
            if waiting[-1][0] - waiting[0][0] >= len(waiting):
                break  # A row could not be read.
            if self.grid and not self._are_ordinary(lines[0], values):
                break
            yield Block(self, lines[:-1], values[:-1], self.columns, self.header)
            waiting = [*waiting[lines[-1] - waiting[0][0] :], *islice(rows, ROWS)]
        rest = chain(waiting, rows)
        if self.grid:
            yield from self._grid_rows(self.grid, self.report, rest)
        else:
            yield from (Row(self, *row, self.columns, self.header) for row in rest)
        if self._raises:
            self.report.raise_problems()

    def _are_ordinary(self, first_line: int, rows: Sequence[Sequence[str]]) -> bool:
        """Whether `_grid_rows` would pass each on as it is."""
        lead = next(index for index, name in enumerate(self.header) if name)
        if set(map(len, rows)) != {len(self.header)}:
            return False
        leading = set(map(itemgetter(lead), rows))
        if any(TOTAL.fullmatch(text) for text in map(cells.text, leading)):
            return False
        doubted = {x for x in leading if cells.text(x) in ("", "```", "\x1a", self.header[lead])}
        some = [(0, row) for row in rows if row[lead] in doubted] if doubted else []
        for number, row in [(first_line, rows[0]), *some]:
            if self._is_not_data([cells.text(each) for each in row], number):
                return False
        unnamed = (index for index, name in enumerate(self.header) if not name)
        self._fills_unnamed_column |= any(any(map(itemgetter(at), rows)) for at in unnamed)
        return True

    def columnar(self) -> "dict[str, Column]":
        """Each named column that the file has, as codes into its distinct texts."""
        from benchmarks.files.columns import read_columns

        return read_columns(self)

    def columns_read(self) -> dict[str, bool]:
        """Tell of each column that has been met whether it was read. An unnamed one is ""."""
        located = set(self.columns.values())
        found = {name: index in located for index, name in enumerate(self.header) if name}
        found |= {name: read or found.get(name, False) for name, read in self._fields.items()}
        found |= {"": False} if self._fills_unnamed_column else {}
        return {name: read or name in self.also_read for name, read in found.items()}

    @cached_property
    def like_sheets(self) -> "list[Table]":
        """The workbook's other sheets with this one's columns. The rest are named as unread."""
        own = self.grid.sheet if self.grid else None
        found = []
        for title in (title for title in self.sheets if title != own):
            try:
                table = Table(
                    self.path,
                    self.required,
                    [column for column in self._wanted if column not in self.required],
                    aliases=self._wanted,
                    name=sheet_name(self.name, title),
                    report=self.report,
                    sheet=title,
                )
            except InputError:
                self.report.leave(self.name, f"the sheet {quoted(title)}")
                continue
            if table.header == self.header or (
                self.required and table.columns.keys() == self.columns.keys()
            ):
                found.append(table)
            else:
                self.report.leave(self.name, f"the sheet {quoted(title)}")
                if self.required:
                    self.report.warn(self.name, f"its sheet {quoted(title)} was not read.")
        if found:
            titles = listed([own, *(table.sheets[0] for table in found)])
            self.report.warn(self.name, f"its sheets {titles} were read as one table.")
        return found

    def row_of(self, record: Mapping[str, Any], line: int) -> Row:
        """Wrap as a row a JSON object that a format found inside the file's one record."""
        return Row(self, line, list(record.values()), self._locate(list(record)), list(record))

    def likely_names(self) -> set[str]:
        """Keys that may be column names, for a caller who does not yet know what to ask for."""
        names = [*self.header, *self._other_headers]
        for _, values in islice(self.grid.rows(Report()), self.header_row + 1) if self.grid else ():
            names += values
        return set(map(cells.header_key, names))

    def mark_in_use(self, index: int) -> str | None:
        """The decimal mark that a column uses or, if it does not show one, the whole file."""
        marks = self._marks.get(index) or set().union(*self._marks.values())
        return next(iter(marks)) if len(marks) == 1 else None

    @cached_property
    def _marks(self) -> dict[int, set[str]]:
        marks: dict[int, set[str]] = {}
        for row in islice(self._grid_rows(self.grid, Report()), 20_000) if self.grid else ():
            for index, value in enumerate(row.values):
                if mark := cells.decimal_mark(cells.text(value)):
                    marks.setdefault(index, set()).add(mark)
        return marks

    def _open(self) -> str:
        if self.path.stat().st_size > limits.TABLE_BYTES:
            raise refusal(self.name, f"is over {limits.size(limits.TABLE_BYTES)}, the limit.")
        with self.path.open("rb") as file:
            start = file.read(8)
        for magic, cause in _REFUSED.items():
            if start.startswith(magic):
                raise refusal(self.name, cause)
        if start.startswith(b"PAR1"):
            self.header = _parquet().parquet_header(self.path, self.name, self._flatten)
            return "parquet"
        if start.startswith(b"\xff" * 4):
            with _parquet().open_arrow(self.path, self.name) as batches:
                self.header = batches.schema.names
            return "arrow"
        if start.startswith(b"PK\x03\x04"):
            grids = sheet_grids(self.path, self.name)
            self._find_header([grid for grid in grids if self._sheet in {None, grid.sheet}])
            return "xlsx"
        self.encoding = detect_encoding(self.path, self.name, self.report)
        with open_text(self.path, self.name, self.encoding) as file:
            opening = file.read(4096)
        if looks_like_json(opening) or self.path.suffix.lower() in {".json", ".jsonl"}:
            first = (record for _, record in islice(self._json_records(), _HEADER_WITHIN))
            self.header = list({key: 0 for r in first if isinstance(r, dict) for key in r})
            return "json"
        self._find_header(csv_grids(self.path, self.name, self.encoding))
        return "csv"

    def _locate(self, header: Sequence[str]) -> dict[str, int]:
        keys = {cells.header_key(name): index for index, name in reversed(list(enumerate(header)))}
        located: dict[str, int] = {}
        for column, name in self._by_preference:
            if name in keys and column not in located:
                located[column] = keys.pop(name)
        return located

    @cached_property
    def _by_preference(self) -> list[tuple[str, str]]:
        """Each column's names. A first name beats another's alias, so none is taken twice."""
        names = [(d, c, name) for c, each in self._wanted.items() for d, name in enumerate(each)]
        return [(column, name) for _, column, name in sorted(names, key=lambda each: each[0])]

    def _find_header(self, grids: list[Grid]) -> None:
        """Take as header the first row with the most wanted names, or else the first full one."""
        best: tuple[int, int, int] | None = None
        for grid in grids:
            rows = [
                (number, [cells.unescape(cells.text(value)) for value in values])
                for number, values in islice(grid.rows(Report()), _HEADER_WITHIN)
            ]
            self.sheets += [grid.sheet] if grid.sheet and any(any(r) for _, r in rows) else []
            self._other_headers += next((row for _, row in rows if _filled(row) > 1), [])
            for place, (number, names) in enumerate(rows):
                located = self._locate(names)
                found = sum(column in located for column in self.required)
                named = sum(bool(re.search(r"[^\W\d]", name)) for name in names)
                if not self._wanted and any(len(r) < len(names) for _, r in rows[place:] if any(r)):
                    named = min(named, 1) if grid.separator not in {None, ","} else named
                qualtrics = {"startdate", "responseid"} <= {name.lower() for name in names}
                rank = (found, len(located) + 100 * qualtrics, named)
                self.is_qualtrics |= qualtrics
                if any(names) and (best is None or rank > best):
                    best, self.grid, self.header, self.header_row = rank, grid, names, number
                if self.required and found == len(self.required):
                    break
                if not self._wanted and named > 1 and named >= max(_filled(r) for _, r in rows):
                    break
        if self.grid is None:
            raise refusal(self.name, "is empty.")
        while not self.header[-1]:
            self.header.pop()

    def _check_header(self) -> None:
        row = self.header_row or None
        if missing := [column for column in self.required if column not in self.columns]:
            if not self.header:
                if self._raises:
                    self.report.raise_problems()
                raise refusal(self.name, "holds no records.")
            raise refusal(
                self.name,
                f"has no column {' or '.join(map(quoted, missing))}. "
                f"Its columns are {', '.join(map(quoted, self.header[:30]))}.",
                row,
            )
        keys = [cells.header_key(name) for name in self.header]
        for index in self.columns.values() if self.grid else ():
            if keys.count(keys[index]) > 1:
                twice = quoted(self.header[index])
                raise refusal(self.name, f"has two columns named {twice}. Remove one.", row)

    def _grid_rows(self, grid: Grid, report: Report, rest: Rows | None = None) -> Iterator[Row]:
        header, columns, width = self.header, self.columns, len(self.header)
        lead = next(index for index, name in enumerate(header) if name)
        unnamed = [index for index, name in enumerate(header) if not name]
        totals: Row | None = None
        rows, longest = rest or grid.rows(_BelowHeaderReport(report, self.header_row)), 0
        if grid.separator:
            cause = "was joined with the next, since a cell without quotes holds a line break."
            rows = rejoined(rows, self.header_row, partial(report.warn, self.name, cause))
        for number, values in rows:
            if number <= self.header_row or (self.is_qualtrics and _is_more_header(values)):
                continue
            if len(values) > longest:
                longest = len(values)
            if len(values) + 1 < (longest if number > self.header_row + 1 else width):
                self.cut_row = (number, len(values)) if grid.separator else (0, 0)
            ordinary = len(values) == width and "" not in values and values[lead] != header[lead]
            if not ordinary or number == self.header_row + 1:
                texts = [cells.text(value) for value in values]
                if self._is_not_data(texts, number):
                    continue
                if any(texts[width:]):
                    report.problem(self.name, self._too_wide(texts, grid), number)
                    continue
                values = [*values[:width], *[""] * (width - len(values))]
            if unnamed and any(values[index] != "" for index in unnamed):
                self._fills_unnamed_column = True
            if totals:
                yield totals
                totals = None
            row = Row(self, number, values, columns, header)
            if not ordinary and TOTAL.fullmatch(cells.text(values[lead])) and _is_numeric_row(row):
                totals = row
            else:
                yield row
        if totals:
            report.warn(self.name, "was left out as a row of totals.", totals.line)
            report.leave(self.name, f"the totals in row {totals.line}")

    def _is_not_data(self, texts: list[str], number: int) -> bool:
        """Is this an empty row, a Markdown fence, the header again, or a row of units under it?"""
        return (
            "".join(texts) in {"", "```", "\x1a"}
            or texts[: len(self.header)] == self._written_header
            or (number == self.header_row + 1 and all(map(_UNIT.fullmatch, texts)))
        )

    def _too_wide(self, texts: list[str], grid: Grid) -> str:
        cause = f"has {len(texts)} cells, and the header has {len(self.header)}."
        if grid.separator:
            return f"{cause} Put quotes around a cell that holds {quoted(grid.separator)}."
        return f"{cause} Name the last column, or clear it."

    def _json_records(self) -> Iterator[tuple[int, Any]]:
        records = self._unwrapped_records()
        if not self._flatten:
            return records
        return ((n, nesting.flattened(r) if isinstance(r, dict) else r) for n, r in records)

    def _unwrapped_records(self) -> Iterator[tuple[int, Any]]:
        records = json_records(self.path, self.name, self.report)
        first = list(islice(records, 2))
        document = first[0][1] if len(first) == 1 and isinstance(first[0][1], dict) else {}
        lists = [name for name, value in document.items() if _holds_records(value)]
        # An object that wraps a list, as {"rows": [...]} does, stands for that list.
        if (rows := nesting.listed_records(document)) is not None:
            yield from enumerate(rows, 1)
        elif len(document) == 1 and isinstance(only := next(iter(document.values())), list):
            yield from enumerate(only, 1)
        elif not (self._flatten and document) or self._is_record(document):
            yield from chain(first, records)
        elif len(lists) == 1:
            self._fields |= {name: False for name in document if name not in lists}
            yield from enumerate(document[lists[0]], 1)
        else:
            yield from enumerate(nesting.keyed_records(document), 1)

    def _is_record(self, document: dict[str, Any]) -> bool:
        """Is a file's one object a row, rather than keyed by item?"""
        if self.path.suffix.lower() in {".jsonl", ".ndjson"}:
            return True
        plain = [name for name, value in document.items() if not isinstance(value, dict)]
        return bool(self._locate([name for name in plain if not _holds_records(document[name])]))

    def _json_rows(self) -> Iterator[Row]:
        keys: list[str] = []
        columns: dict[str, int] = {}
        for number, record in self._json_records():
            if not isinstance(record, dict):
                self.report.problem(self.name, "is not a JSON object with named fields.", number)
                continue
            if list(record) != keys:
                keys = list(record)
                columns = self._locate(keys)
                located = {keys[index] for index in columns.values()}
                self._fields |= {
                    key: key in located or self._fields.get(key, False) for key in keys
                }
            yield Row(self, number, list(record.values()), columns, keys)


def _parquet() -> Any:
    from benchmarks.files import parquet  # Arrow takes long to load.

    return parquet


class _BelowHeaderReport(Report):
    """Passes on the faults below the header. A title above it may be any text."""

    def __init__(self, report: Report, header_row: int) -> None:
        self.report, self.header_row = report, header_row

    def problem(self, file: str, cause: str, row: int | None = None) -> None:
        if row is None or row > self.header_row:
            self.report.problem(file, cause, row)


def leave_unread_columns(tables: Iterable[Table], report: Report) -> None:
    """Name the columns that no pass over a file has read."""
    files: dict[str, dict[str, bool]] = {}
    for table in (each for first in tables for each in (first, *first.like_sheets)):
        columns = files.setdefault(table.name, {})
        columns |= {
            name: read or columns.get(name, False) for name, read in table.columns_read().items()
        }
    for file, columns in files.items():
        leave_columns(report, file, [name for name, read in columns.items() if not read])


def leave_columns(report: Report, file: str, names: Sequence[str]) -> None:
    if named := list(filter(None, names)):
        some = first_few(map(quoted, named), most=200)
        report.leave(file, f"the column{'s' * (len(named) > 1)} {some}")
    if "" in names:
        report.leave(file, "a column that has no name")


def sheet_name(file: str, title: str) -> str:
    """How messages name one of a workbook's sheets."""
    return f"{file}, sheet {quoted(title)}"


def repeated_name(name: str, occurrence: int) -> str:
    """How the second and later columns under one header are called."""
    return f"{name} ({occurrence})" if occurrence > 1 else name


def _numbered(header: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for name in header:
        seen[name] += bool(name)
        names.append(repeated_name(name, seen[name]))
    return names


def _is_more_header(values: Sequence[Any]) -> bool:
    return any(str(each).startswith(("Start Date", '{"ImportId"')) for each in values)


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _filled(texts: list[str]) -> int:
    return sum(map(bool, texts))


def _is_numeric_row(row: Row) -> bool:
    """Are all cells after the first numbers or empty?"""
    filled = [text for text in map(cells.text, row.values) if text]
    return not any(re.search(r"[^\W\deE]", text) for text in filled[1:])


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write cells that no spreadsheet runs as formulas, and that `Table` reads back unchanged."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(cells.escape, header))
    writer.writerows(map(cells.escape, row) for row in rows)
