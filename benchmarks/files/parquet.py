"""Parquet files, read and written a few rows at a time because a row may hold images."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.files.findings import refusal

_BATCH_BYTES = 32 << 20


@contextmanager
def open_parquet(path: Path, name: str) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise refusal(name, f"is a damaged or cut-off Parquet file: {error}") from None


def parquet_header(path: Path, name: str) -> list[str]:
    with open_parquet(path, name) as file:
        return list(file.schema_arrow.names)


def parquet_rows(path: Path, name: str) -> Iterator[tuple[Any, ...]]:
    with open_parquet(path, name) as file:
        for index in range(file.num_row_groups):
            group = file.metadata.row_group(index)
            size = _BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
            for batch in file.iter_batches(max(1, min(size, 8192)), row_groups=[index]):
                yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
