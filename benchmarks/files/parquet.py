"""Parquet files and Arrow streams, read a few rows at a time because a row may hold images."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.files.findings import refusal
from benchmarks.files.nesting import is_whole

_BATCH_BYTES = 32 << 20


@contextmanager
def open_parquet(path: Path, name: str) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise refusal(name, f"is a damaged or cut-off Parquet file: {error}") from None


def parquet_header(path: Path, name: str, flatten: bool = False) -> list[str]:
    with open_parquet(path, name) as file:
        return [
            column for field in file.schema_arrow for column in _names(field, field.name, flatten)
        ]


def is_flat(path: Path, name: str) -> bool:
    """Whether each cell is one number or text."""
    tests = (pa.types.is_primitive, pa.types.is_string, pa.types.is_large_string)
    with open_parquet(path, name) as file:
        kinds = (e.value_type if pa.types.is_dictionary(e) else e for e in file.schema_arrow.types)
        return all(any(test(kind) for test in tests) for kind in kinds)


def parquet_rows(path: Path, name: str, flatten: bool = False) -> Iterator[tuple[Any, ...]]:
    with open_parquet(path, name) as file:
        for index in range(file.num_row_groups):
            group = file.metadata.row_group(index)
            size = _BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
            for batch in file.iter_batches(max(1, min(size, 8192)), row_groups=[index]):
                columns = [
                    column.to_pylist()
                    for field, array in zip(batch.schema, batch.columns, strict=True)
                    for column in _arrays(field, array, flatten)
                ]
                yield from zip(*columns, strict=True)


@contextmanager
def open_arrow(path: Path, name: str) -> Iterator[pa.RecordBatchReader]:
    """The `datasets` library saves to disk in this form."""
    try:
        with pa.memory_map(str(path)) as file:
            yield pa.ipc.open_stream(file)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise refusal(name, f"is a damaged or cut-off Arrow file: {error}") from None


def arrow_rows(path: Path, name: str) -> Iterator[tuple[Any, ...]]:
    with open_arrow(path, name) as batches:
        for few in (each.slice(at, 16) for each in batches for at in range(0, len(each), 16)):
            yield from zip(*(column.to_pylist() for column in few.columns), strict=True)


def _nests(field: pa.Field) -> bool:
    return pa.types.is_struct(field.type) and not is_whole(
        field.name, {inner.name: inner for inner in field.type}
    )


def _names(field: pa.Field, name: str, flatten: bool) -> list[str]:
    if not (flatten and _nests(field)):
        return [name]
    return [each for inner in field.type for each in _names(inner, f"{name}.{inner.name}", True)]


def _arrays(field: pa.Field, array: pa.Array, flatten: bool) -> list[pa.Array]:
    if not (flatten and _nests(field)):
        return [array]
    parts = zip(field.type, array.flatten(), strict=True)
    return [each for inner, part in parts for each in _arrays(inner, part, True)]
