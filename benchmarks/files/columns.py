"""Whole columns of a table at Arrow's speed, for commands that read a million rows."""

from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.files import cells

if TYPE_CHECKING:
    from benchmarks.files.tables import Table

# Below this, importing Arrow takes longer than reading row by row.
ARROW_FROM_BYTES = 1 << 20


@dataclass(frozen=True)
class Column:
    """A column in which row i holds `values[codes[i]]`.

    In one that `read_columns` gives, the values are distinct texts, and "" is an empty cell.
    """

    codes: NDArray[np.int32]
    values: list[Any]

    @classmethod
    def of(cls, values: Iterable[Any]) -> "Column":
        return cls((codes := Codes()).of(values), list(codes))

    def take(self, rows: Any) -> "Column":
        return Column(self.codes[rows], self.values)

    def compact(self) -> "Column":
        """With only the values that a row has, in the order of their codes."""
        flags = np.zeros(len(self.values), bool)
        flags[self.codes] = True
        if flags.all():
            return self
        values = list(map(self.values.__getitem__, np.flatnonzero(flags).tolist()))
        return Column((np.cumsum(flags, dtype=np.int32) - 1)[self.codes], values)

    def mapped(self, function: Callable[[Any], Any]) -> "Column":
        used = self.compact()
        return Column(used.codes, list(map(function, used.values)))

    def as_array(self) -> NDArray[np.object_]:
        used = self.compact()
        return np.fromiter(used.values, object, len(used.values))[used.codes]

    def as_list(self) -> list[Any]:
        return list(self.as_array().tolist())

    def is_none(self) -> NDArray[np.bool_]:
        used = self.compact()
        return np.array([each is None for each in used.values], bool)[used.codes]


class Codes(dict[Any, int]):
    """Numbers values from 0, in the order in which they are first asked for."""

    def __missing__(self, value: Any) -> int:
        code = self[value] = len(self)
        return code

    def of(self, values: Iterable[Any]) -> NDArray[np.int32]:
        return np.fromiter(map(self.__getitem__, values), np.int32)


def read_columns(table: "Table") -> dict[str, Column]:
    large = table.path.stat().st_size >= ARROW_FROM_BYTES
    return (large and _through_arrow(table)) or _row_by_row(table)


def _row_by_row(table: "Table") -> dict[str, Column]:
    found: dict[str, tuple[array[int], dict[str, int]]] = {
        column: (array("i"), {}) for column in table.columns
    }
    for row in table:
        for column, (codes, values) in found.items():
            text = row.need(column) if column in table.required else row.text(column)
            codes.append(values.setdefault(text, len(values)))
    return {
        column: Column(np.asarray(codes, np.int32), list(values))
        for column, (codes, values) in found.items()
    }


def _through_arrow(table: "Table") -> dict[str, Column] | None:
    """Read the columns with Arrow.

    Returns None if Arrow finds a fault, or might read the file otherwise than `Table` does.
    """
    import pyarrow as pa

    try:
        arrays = _arrow_arrays(table)
    except (pa.ArrowException, OSError):
        return None
    columns = {}
    for column, chunks in arrays.items():
        index: dict[str, int] = {}
        known: dict[Any, int] = {}
        parts = [np.empty(0, np.int32)]
        for chunk in chunks:
            raws = chunk.dictionary.to_pylist()
            for raw in raws:
                if raw not in known:
                    text = cells.text(raw)
                    if table.kind == "csv":
                        if "\n" in text or (text.startswith('"') and raw != text):
                            return None
                        text = cells.unescape(text)
                    known[raw] = index.setdefault(text, len(index))
            # Going through the buffer spares importing pandas, which `to_numpy` may do.
            codes = np.frombuffer(
                chunk.indices.buffers()[1], np.int32, len(chunk), chunk.offset * 4
            )
            parts.append(np.array([known[raw] for raw in raws], np.int32)[codes])
        title = table.header[table.columns[column]]
        if column in table.required and ("" in index or title in index):
            return None
        columns[column] = Column(np.concatenate(parts), list(index))
    return columns


def _arrow_arrays(table: "Table") -> dict[str, list[Any]]:
    import pyarrow as pa

    if table.kind == "parquet":
        import pyarrow.compute as pc
        import pyarrow.parquet as pq

        names = {column: table.header[index] for column, index in table.columns.items()}
        data = pq.ParquetFile(table.path).read(list(names.values()))
        return {
            column: pc.dictionary_encode(data[name].cast(pa.string()).fill_null("")).chunks
            for column, name in names.items()
        }
    if not (table.grid and table.grid.separator and table.encoding.startswith("utf-8")):
        return {}
    from pyarrow import csv

    names = {column: f"f{index}" for column, index in table.columns.items()}
    reader = csv.open_csv(
        table.path,
        csv.ReadOptions(
            skip_rows=table.header_row, column_names=[f"f{i}" for i in range(len(table.header))]
        ),
        csv.ParseOptions(
            delimiter=table.grid.separator,
            quote_char='"' if table.grid.quoting else False,
            newlines_in_values=True,
        ),
        csv.ConvertOptions(
            include_columns=list(names.values()),
            column_types=dict.fromkeys(names.values(), pa.dictionary(pa.int32(), pa.string())),
        ),
    )
    batches = [batch for batch in reader if batch.num_rows]
    return {column: [batch[name] for batch in batches] for column, name in names.items()}
