"""Makes a backup while people go on rating."""

import base64
import json
import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from django.utils import timezone

from benchmarks.images import originals, trash
from benchmarks.models import Image
from imagejury.core import bulk_rows, locks, output_files
from imagejury.core.bulk_delete import batches
from imagejury.core.errors import UserError
from imagejury.core.plurals import counted
from imagejury.ops.models import Install
from imagejury.workflows.backups import (
    DAMAGE,
    FORMAT,
    MANIFEST,
    ROWS_AT_ONCE,
    Progress,
    next_ids,
    tables,
)

#: A backup that names no install is known by when its people joined and its benchmarks were made.
_BIRTHDAYS = {"auth_user": "date_joined", "benchmarks_benchmark": "created"}


def write(path: Path, progress: Progress, *, overwrite: bool = False) -> dict[str, Any]:
    """Write a backup, whole or not at all. Returns its manifest.

    Unless `overwrite`, it refuses to back up nothing, or to replace a backup by a doubtful one.
    """
    if path.is_dir() or not path.parent.is_dir():
        raise UserError(f"{path}: name a file in a folder that exists.")
    earlier = _facts(path)
    with output_files.file(path, "backup", overwrite=overwrite or earlier is not None) as draft:
        draft.touch(mode=0o600)  # It holds password hashes and workers' ids.
        with draft.open("wb") as file, locks.held(trash.LOCK):
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
                manifest = _fill(archive, progress)
            file.flush()
            os.fsync(file.fileno())
        if not overwrite and (doubt := _doubt(_facts(draft), earlier, path)):
            raise UserError(f"{doubt} Nothing was written. If you are sure, add --overwrite.")
    return manifest


class _Facts(NamedTuple):
    birthdays: set[str]
    missing: set[str]
    install: str


def _facts(path: Path) -> _Facts | None:
    """What tells one backup from another, or None if the file is no backup."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest, birthdays = json.loads(archive.read(MANIFEST)), set[str]()
            for table, column in _BIRTHDAYS.items():
                at = manifest["tables"][table]["columns"].index(column)
                birthdays.update(
                    json.loads(row)[at] for row in archive.open(f"tables/{table}.jsonl")
                )
            return _Facts(birthdays, set(manifest["missing"]), manifest.get("install", ""))
    except (OSError, *DAMAGE):
        return None


def _doubt(new: _Facts | None, earlier: _Facts | None, path: Path) -> str:
    where = "DATABASE_URL's database" if connection.vendor == "postgresql" else settings.HOME
    if not (new and new.birthdays):
        return f"{where} holds nothing to back up. Check IMAGEJURY_HOME and DATABASE_URL."
    if earlier and earlier.birthdays and earlier.birthdays.isdisjoint(new.birthdays):
        return f"{path} has no person and no benchmark of {where}, so it is another install's."
    if earlier and earlier.install not in ("", new.install):
        return f"{path} is another install's, perhaps the one that {where} was restored from."
    if earlier and (lost := new.missing - earlier.missing):
        return f"The store lacks {counted(len(lost), 'image')} that {path} may be the last to hold."
    return ""


def _fill(archive: zipfile.ZipFile, progress: Progress) -> dict[str, Any]:
    manifest: dict[str, Any] = {"format": FORMAT, "made": timezone.now().isoformat(), "tables": {}}
    manifest["install"] = Install.objects.get_or_create(pk=1)[0].key.hex
    with _consistent_read():
        manifest["migrations"] = sorted(MigrationRecorder(connection).applied_migrations())
        known = tables(apps)
        for done, (name, model) in enumerate(known.items(), 1):
            manifest["tables"][name] = _write_table(archive, name, model)
            progress("Tables", done, len(known))
        manifest["next_ids"] = next_ids.read(known)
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
    everything, count = model._base_manager.order_by("pk").values_list(*columns), 0
    encode = json.JSONEncoder(default=_as_text, separators=(",", ":")).encode
    is_plain = all(map(bulk_rows.is_plain, model._meta.concrete_fields))
    parts = bulk_rows.read(everything) if is_plain else batches(everything.iterator(), ROWS_AT_ONCE)
    with archive.open(f"tables/{name}.jsonl", "w", force_zip64=True) as file:
        for rows in parts:
            file.write("\n".join([*map(encode, rows), ""]).encode())
            count += len(rows)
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
