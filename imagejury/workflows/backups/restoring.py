"""Checks a backup, and loads it into an empty install."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from django.apps import apps
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from benchmarks.images import originals
from imagejury import install
from imagejury.core import bulk_rows, locks
from imagejury.core.errors import UserError
from imagejury.webhooks import outbox
from imagejury.workflows.backups import (
    DAMAGE,
    FORMAT,
    MANIFEST,
    Progress,
    next_ids,
    tables,
)

BYTES_AT_ONCE = 1 << 20


def check(path: Path, progress: Progress) -> dict[str, Any]:
    """Verify every byte of a backup, and return its manifest."""
    with _opened(path) as archive:
        manifest: dict[str, Any] = json.loads(archive.read(MANIFEST))
        unknown = set(map(tuple, manifest["migrations"])) - set(MigrationLoader(None).graph.nodes)
        if manifest["format"] > FORMAT or unknown:
            raise UserError(f"{path.name} is from a later release. Upgrade imagejury first.")
        for name, facts in manifest["tables"].items():
            with archive.open(f"tables/{name}.jsonl") as file:
                count = sum(
                    part.count(b"\n") for part in iter(partial(file.read, BYTES_AT_ONCE), b"")
                )
                if count != facts["rows"]:
                    raise ValueError(f"{name} has {count} rows of {facts['rows']}")
        media = _media(archive)
        if len(media) != manifest["files"]:
            raise ValueError(f"it has {len(media)} files of {manifest['files']}")
        for done, (name, entry) in enumerate(media.items(), 1):
            with archive.open(entry) as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
            if name.startswith("originals/") and name != originals.original_name(sha256):
                raise ValueError(f"the image {name} has changed")
            progress("Checking", done, len(media))
    return manifest


def restore(path: Path, progress: Progress) -> dict[str, Any]:
    """Load a backup into an empty install, and return its manifest.

    All rows go in one transaction, and last, so a restore that was cut off can be run again.
    """
    manifest = check(path, progress)
    if any(model._base_manager.exists() for model in tables(apps).values()):
        raise UserError(
            "This install holds data. Restore into an empty IMAGEJURY_HOME or database."
        )
    with _opened(path) as archive:
        media = _media(archive)
        for done, (name, entry) in enumerate(media.items(), 1):
            if name.startswith("originals/"):
                originals.put(name, archive.read(entry))
            else:
                default_storage.delete(name)
                with archive.open(entry) as file:
                    default_storage.save(name, File(file))
            progress("Files", done, len(media))
        with locks.held("migrate"):
            models = _schema_of([(app, name) for app, name in manifest["migrations"]])
            with transaction.atomic():
                for done, (name, facts) in enumerate(manifest["tables"].items(), 1):
                    _load(archive, name, models[name], facts["columns"])
                    progress("Tables", done, len(manifest["tables"]))
                for sql in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
                    _execute(sql)
                next_ids.write(manifest.get("next_ids", {}))
    install.migrate()
    outbox.pause_restored()
    _execute("ANALYZE")
    return manifest


def _execute(statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise UserError(f"{path}: there is no such file.")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except DAMAGE as error:
        raise UserError(f"{path.name} is damaged, or is no backup: {error}") from None


def _media(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    found = {
        entry.filename.removeprefix("media/"): entry
        for entry in archive.infolist()
        if entry.filename.startswith("media/") and not entry.is_dir()
    }
    for name in found:
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise ValueError(f"the name {name} leads outside the store")
    return found


def _schema_of(migrations: list[tuple[str, str]]) -> dict[str, type[Model]]:
    """Makes the empty database that of the backup's release, and returns that release's models."""
    if set(MigrationLoader(connection).applied_migrations) != set(migrations):
        cascade = "CASCADE" if connection.vendor == "postgresql" else ""
        ours = {each._meta.db_table for each in apps.get_models(include_auto_created=True)}
        with connection.constraint_checks_disabled(), transaction.atomic():
            for table in (*ours, "django_migrations"):
                _execute(f'DROP TABLE "{table}" {cascade}')
        executor = MigrationExecutor(connection)
        plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
        executor.migrate(
            [], [step for step in plan if (step[0].app_label, step[0].name) in migrations]
        )
    return tables(MigrationLoader(None).project_state(migrations).apps)


def _load(archive: zipfile.ZipFile, table: str, model: type[Model], columns: list[str]) -> None:
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    with io.BufferedReader(archive.open(f"tables/{table}.jsonl")) as file:  # type: ignore[type-var]
        while lines := file.readlines(BYTES_AT_ONCE):
            values = zip(*json.loads(b"[" + b",".join(lines) + b"]"), strict=True)
            given: dict[str, Sequence[Any]] = dict(zip(columns, values, strict=True))
            for name in (each for each in columns if not bulk_rows.is_plain(by_name[each])):
                given[name] = list(map(by_name[name].to_python, given[name]))
            bulk_rows.insert_columns(model, given)
