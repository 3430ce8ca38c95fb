"""The staged images: hashed, decoded and stored on all cores.

Threads are enough, because hashing and Pillow's decoders release the interpreter's lock, and a
Celery worker's process may not start processes of its own.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks import images
from benchmarks.errors import UserError
from benchmarks.formats import limits, pixels
from benchmarks.importing.stage import Stage
from benchmarks.models import Image

_BATCH = 256

Progress = Callable[[int, int], None]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check(stage: Stage, progress: Progress) -> None:
    with ThreadPoolExecutor(cores()) as pool:
        for batch in _batches(stage, "path, name, file, row", progress):
            results = pool.map(_examine, [_path(row[1]) for row in batch])
            for (number, _, name, file, row), result in zip(batch, results, strict=True):
                if isinstance(result, tuple):
                    stage.db.execute(
                        "UPDATE pictures SET sha256 = ?, format = ?, width = ?, height = ?,"
                        " size = ? WHERE number = ?",
                        (*result, number),
                    )
                elif file is None:
                    stage.report.problem(name, result)
                else:
                    stage.problem(file, row, f"{name} {result}")


def store(stage: Stage, progress: Progress) -> None:
    """No page can reach a stored file until a committed row names it."""
    with ThreadPoolExecutor(cores()) as pool:
        for batch in _batches(stage, "path, name, sha256", progress):
            list(pool.map(lambda row: _store(_path(row[1]), *row[2:]), batch))


def register(stage: Stage) -> None:
    """Give each image its row. Call it inside the transaction."""
    for batch in _batches(stage, "sha256, format, width, height, size", lambda *_: None):
        rows = [
            Image(sha256=sha256, format=format, width=width, height=height, size=size)
            # In one order everywhere, so that two imports of the same images queue up.
            for sha256, format, width, height, size in sorted({row[1:] for row in batch})
        ]
        Image.objects.bulk_create(rows, ignore_conflicts=True)
        stored = Image.objects.filter(sha256__in=[row.sha256 for row in rows])
        ids = dict(stored.values_list("sha256", "pk"))
        stage.db.executemany(
            "UPDATE pictures SET id = ? WHERE number = ?", [(ids[row[1]], row[0]) for row in batch]
        )


def _batches(stage: Stage, columns: str, progress: Progress) -> Iterator[list[Any]]:
    total = stage.count("pictures")
    query = f"SELECT number, {columns} FROM pictures WHERE number > ? ORDER BY number LIMIT ?"
    done = last = 0
    while batch := stage.db.execute(query, (last, _BATCH)).fetchall():
        progress(done, total)
        yield batch
        done, last = done + len(batch), batch[-1][0]
        progress(done, total)


def _path(raw: bytes) -> Path:
    return Path(os.fsdecode(raw))


def _examine(path: Path) -> tuple[str, str, int, int, int] | str:
    """An image's facts, or what is wrong with it."""
    try:
        if path.stat().st_size > limits.IMAGE_BYTES:
            return f"is over {limits.size(limits.IMAGE_BYTES)}, the limit for an image."
        data = path.read_bytes()
        facts = pixels.check(data)
    except pixels.BadImage as error:
        return str(error)
    except OSError as error:
        return f"cannot be read: {error.strerror}."
    return hashlib.sha256(data).hexdigest(), facts.extension, facts.width, facts.height, len(data)


def _store(path: Path, name: str, sha256: str) -> None:
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != sha256:
        raise UserError(f"{name}: changed while it was being imported. Import it again.")
    images.put(images.original_name(sha256), data)
