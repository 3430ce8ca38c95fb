"""Whole columns of a table at Arrow's speed, for commands that read a million rows."""

from array import array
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

    Values are distinct, and "" is an empty cell.
    """

    codes: NDArray[np.int32]
    values: list[str]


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
