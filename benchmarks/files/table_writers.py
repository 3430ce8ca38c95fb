"""Writes tables a record at a time, in the format that the file's suffix names."""

import csv
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from benchmarks.files import cells
from benchmarks.files.columns import Column

Columns = Mapping[str, str]
"""Each column's type: text, whole, number, texts, image or images."""

_ROW_GROUP_BYTES = 64 << 20
_ROW_GROUP_ROWS = 50_000


class TableWriter(Protocol):
    def add(self, record: Mapping[str, Any]) -> None: ...

    def close(self) -> None: ...


def open_writer(path: Path, columns: Columns) -> TableWriter:
    if path.suffix == ".parquet":
        return _ParquetWriter(path, columns)
    return CsvWriter(path, columns) if path.suffix == ".csv" else _TextWriter(path)


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def flattened(value: Any) -> Any:
    """A value as one cell of a CSV file holds it."""
    if isinstance(value, list) and not any("|" in v or v.startswith("[") for v in value):
        return "|".join(value)
    if isinstance(value, dict | list):
        return as_json(value) if value else ""
    whole = type(value) is float and value.is_integer() and abs(value) < 1e15
    return int(value) if whole else value


def _cell(value: Any) -> str:
    return cells.escape(flattened(value))


class CsvWriter:
    def __init__(self, path: Path, columns: Columns) -> None:
        self.columns = columns
        self.file = path.open("w", encoding="utf-8", newline="")
        self.writer = csv.writer(self.file, lineterminator="\n")
        self.writer.writerow(columns)

    def add(self, record: Mapping[str, Any]) -> None:
        self.writer.writerow([_cell(record.get(name)) for name in self.columns])

    def add_many(self, given: Mapping[str, Column]) -> None:
        texts = (given[name].mapped(_cell).as_list() for name in self.columns)
        self.writer.writerows(zip(*texts, strict=True))

    def close(self) -> None:
        self.file.close()


class _TextWriter:
    """Writes a JSON list, JSON Lines or, for any other suffix, each record's `line`."""

    def __init__(self, path: Path) -> None:
        self.suffix, self.empty = path.suffix, True
        self.file = path.open("w", encoding="utf-8", newline="")

    def add(self, record: Mapping[str, Any]) -> None:
        if self.suffix == ".json":
            self.file.write(("[\n" if self.empty else ",\n") + as_json(record))
        else:
            self.file.write((as_json(record) if self.suffix == ".jsonl" else record["line"]) + "\n")
        self.empty = False

    def close(self) -> None:
        self.file.write("\n]\n" if self.suffix == ".json" else "")
        self.file.close()


class _ParquetWriter:
    def __init__(self, path: Path, columns: Columns) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        image = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
        text = {"dtype": "string", "_type": "Value"}
        types = {
            "text": (pa.string(), text),
            "whole": (pa.int64(), {"dtype": "int64", "_type": "Value"}),
            "number": (pa.float64(), {"dtype": "float64", "_type": "Value"}),
            "texts": (pa.list_(pa.string()), [text]),
            "image": (image, {"_type": "Image"}),
            "images": (pa.list_(image), [{"_type": "Image"}]),
        }
        # The `datasets` library shows a column as images only if this says so.
        features = {name: types[kind][1] for name, kind in columns.items()}
        self.schema = pa.schema(
            [(name, types[kind][0]) for name, kind in columns.items()],
            {"huggingface": json.dumps({"info": {"features": features}})},
        )
        self.writer = pq.ParquetWriter(path, self.schema)
        self.columns, self.bytes = columns, 0
        self.rows: list[dict[str, Any]] = []

    def add(self, record: Mapping[str, Any]) -> None:
        row = dict(record)
        for name, kind in self.columns.items():
            if kind == "image" and row.get(name):
                row[name] = self._embedded(row[name])
            elif kind == "images":
                row[name] = [self._embedded(picture) for picture in row.get(name, ())]
        self.rows.append(row)
        if self.bytes > _ROW_GROUP_BYTES or len(self.rows) >= _ROW_GROUP_ROWS:
            self._flush()

    def close(self) -> None:
        self._flush()
        self.writer.close()

    def _embedded(self, picture: Any) -> dict[str, Any]:
        data = picture.read()
        self.bytes += len(data)
        return {"bytes": data, "path": picture.name}

    def _flush(self) -> None:
        import pyarrow as pa

        if self.rows:
            self.writer.write_table(pa.Table.from_pylist(self.rows, self.schema))
        self.rows, self.bytes = [], 0
