"""Makes a backup while people go on rating."""

import base64
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from django.utils import timezone

from benchmarks.images import originals
from benchmarks.models import Image
from imagejury.core.errors import UserError
from imagejury.ops.backups import FORMAT, MANIFEST, ROWS_AT_ONCE, Progress, tables


def write(path: Path, progress: Progress) -> dict[str, Any]:
    """Write a backup, whole or not at all.

    Returns the manifest, whose `missing` lists lost images.
    """
    if path.is_dir() or not path.parent.is_dir():
        raise UserError(f"{path}: name a file in a folder that exists.")
    # mkstemp lets only the owner read the file, which holds password hashes and workers' ids.
    handle, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
                manifest = _fill(archive, progress)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    return manifest


def _fill(archive: zipfile.ZipFile, progress: Progress) -> dict[str, Any]:
    manifest: dict[str, Any] = {"format": FORMAT, "made": timezone.now().isoformat(), "tables": {}}
    with _consistent_read():
        manifest["migrations"] = sorted(MigrationRecorder(connection).applied_migrations())
        known = tables(apps)
        for done, (name, model) in enumerate(known.items(), 1):
            manifest["tables"][name] = _write_table(archive, name, model)
            progress("Tables", done, len(known))
        needed = set(map(originals.original_name, Image.objects.values_list("sha256", flat=True)))
    # A file is stored before the row that names it, so this list covers every row just written.
    names = list(_files(""))
    for done, name in enumerate(names, 1):
        try:
            stored = default_storage.open(name)
        except FileNotFoundError:
            continue  # An upload that has been imported since.
        entry = zipfile.ZipInfo(f"media/{name}")  # Not deflated: images do not shrink.
        with stored, archive.open(entry, "w", force_zip64=True) as file:
            shutil.copyfileobj(stored, file)
        needed.discard(name)
        progress("Files", done, len(names))
    manifest["missing"] = sorted(needed)
    manifest["files"] = len(archive.namelist()) - len(known)
    archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
    return manifest


@contextmanager
def _consistent_read() -> Iterator[None]:
    """Open a transaction that reads the database as of one moment.

    It is not `atomic`, which on SQLite would take the write lock and keep raters waiting.
    """
    postgres = connection.vendor == "postgresql"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if postgres else "BEGIN")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _write_table(archive: zipfile.ZipFile, name: str, model: type[Model]) -> dict[str, Any]:
    columns = [field.attname for field in model._meta.concrete_fields]
    everything, count = model._base_manager.order_by("pk").values_list("pk", *columns), 0
    encode = json.JSONEncoder(default=_as_text, separators=(",", ":")).encode
    with archive.open(f"tables/{name}.jsonl", "w", force_zip64=True) as file:
        rows = list(everything[:ROWS_AT_ONCE])
        while rows:
            file.write("".join(encode(row[1:]) + "\n" for row in rows).encode())
            count += len(rows)
            rows = list(everything.filter(pk__gt=rows[-1][0])[:ROWS_AT_ONCE])
    return {"columns": columns, "rows": count}


def _as_text(value: Any) -> str:
    """Turn a value that JSON lacks into the text that its field's `to_python` reads."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _files(folder: str) -> Iterator[str]:
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    # A name with a dot in front is a file still being written.
    yield from (folder + name for name in sorted(files) if not name.startswith("."))
    for name in sorted(folders):
        if folder + name != "renditions":
            yield from _files(f"{folder}{name}/")
