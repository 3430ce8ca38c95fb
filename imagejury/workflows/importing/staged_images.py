"""The staged images: hashed, decoded and stored on all cores.

Threads are enough, because hashing and Pillow's decoders release the interpreter's lock, and a
Celery worker's process may not start processes of its own.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from django.core.files.storage import default_storage

from benchmarks.files.findings import quoted
from benchmarks.images import originals, trash
from benchmarks.models import Image
from imagejury.core.plurals import counted, first_few
from imagejury.core.processors import cores
from imagejury.workflows.importing.stage import Stage

_BATCH = 256
_FACTS = ("sha256", "format", "width", "height", "size")

Progress = Callable[[int, int], None]


def check(stage: Stage, progress: Progress) -> None:
    with ThreadPoolExecutor(cores()) as pool:
        for batch in _batches(stage, "path, name, file, row", progress):
            results = pool.map(originals.examine, [_path(row[1]) for row in batch])
            for (number, _, name, file, row), result in zip(batch, results, strict=True):
                if not isinstance(result, str):
                    image, looks = result
                    stage.db.execute(
                        "UPDATE pictures SET sha256 = ?, format = ?, width = ?, height = ?,"
                        " size = ?, looks = ? WHERE number = ?",
                        (*(getattr(image, name) for name in _FACTS), looks, number),
                    )
                elif file is None:
                    stage.report.problem(name, result)
                else:
                    stage.problem(file, row, f"{name} {result}")


def account_for_blanks(stage: Stage) -> None:
    """Name the outputs that are all black or white or, if asked, mark them as refused."""
    blank = "state = 'ok' AND picture IN (SELECT number FROM pictures WHERE looks = 'blank')"
    query = (
        f"SELECT model, pictures.name FROM outputs JOIN pictures ON number = picture WHERE {blank}"
    )
    marking, by_model = stage.reading.options.blank_is_refused, defaultdict(list)
    for model, name in stage.db.execute(query):
        by_model[model].append(name)
    advice = "If a safety filter left them so, mark them as refused"
    advice = (
        "They count as refused" if marking else f"{advice} (in an import, with --blank-is-refused)"
    )
    for model, names in by_model.items():
        stage.report.warn(
            stage.reading.source_name,
            f"{quoted(model)} has {counted(len(names), 'blank image')}: "
            f"{first_few(map(quoted, names), most=20)}. {advice}.",
        )
    if marking:
        stage.db.execute(f"UPDATE outputs SET state = 'refused' WHERE {blank}")


def store(stage: Stage, progress: Progress) -> None:
    with ThreadPoolExecutor(cores()) as pool:
        for batch in _batches(stage, "path, name, sha256", progress):
            list(pool.map(lambda row: originals.store(_path(row[1]), *row[2:]), batch))


def register(stage: Stage, *, stored: bool) -> None:
    """Give each image its row. Call it inside the transaction.

    If they were `stored`, it stores again any that a deletion has freed meanwhile.
    """
    for batch in _batches(stage, ", ".join((*_FACTS, "path", "name")), lambda *_: None):
        files = {row[1]: (_path(row[-2]), row[-1]) for row in batch}
        known = Image.objects.filter(sha256__in=files).values_list("sha256", flat=True)
        new = {originals.original_name(each): each for each in files.keys() - set(known)}
        trash.rescue(new)
        for name, sha256 in new.items() if stored else ():
            if not default_storage.exists(name):
                originals.store(*files[sha256], sha256)
        saved = originals.register(
            Image(**dict(zip(_FACTS, row[1:-2], strict=True))) for row in batch
        )
        ids = [(saved[sha256].pk, number) for number, sha256, *_ in batch]
        stage.db.executemany("UPDATE pictures SET id = ? WHERE number = ?", ids)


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
