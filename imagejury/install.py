"""Brings an install, empty or from an earlier release, to where a command can use it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django
from django.apps import apps
from django.db import OperationalError, connection
from django.db.migrations import Migration
from django.db.migrations.recorder import MigrationRecorder

from imagejury.core.errors import UserError


def start_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "imagejury.settings")
    try:
        django.setup()
    except ValueError as error:
        raise UserError(
            f"A setting cannot be read (DATABASE_URL or IMAGEJURY_*): {error}"
        ) from None


def migrate() -> None:
    """Its files' names show at once that there is nothing to do, as is usual."""
    applied = MigrationRecorder(connection).applied_migrations()
    files = ((a, Path(a.path, "migrations").glob("[0-9]*.py")) for a in apps.get_app_configs())
    if all((app.label, path.stem) in applied for app, own in files for path in own):
        return
    from django.core.management import call_command
    from django.db.migrations.executor import MigrationExecutor

    from imagejury.core import locks

    with locks.held("migrate"):
        executor = MigrationExecutor(connection)
        plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
        if len(plan) == len(executor.loader.graph.nodes) and connection.vendor == "sqlite":
            _create_tables(executor.recorder, [migration for migration, _ in plan])
        elif plan:
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _create_tables(recorder: MigrationRecorder, migrations: list[Migration]) -> None:
    """Make a new database as it is today. SQLite would rebuild a table for each past change."""
    from django.core.management.sql import emit_post_migrate_signal

    recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            editor.create_model(model)
        for each in migrations:
            recorder.record_applied(each.app_label, each.name)
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)


@contextmanager
def plain_database_errors() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"The database cannot be used: {cause}") from None
