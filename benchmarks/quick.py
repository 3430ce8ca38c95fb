"""Reads and writes rows with SQL that is put together once.

For the requests that raters make all day. There the ORM spends three times as long on building
each query as the database does on running it. No signals are sent. Use the ORM anywhere else.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, JSONField, Model
from django.db.models.base import ModelState

M = TypeVar("M", bound=Model)

_PLAIN = frozenset({int, str, bool, float, type(None)})


def marks(values: Collection[Any]) -> str:
    """For `IN (…)`."""
    return ", ".join(["%s"] * len(values)) or "NULL"


def rows(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    return _run(connections[DEFAULT_DB_ALIAS], sql, parameters)


def select(model: type[M], where: str, *parameters: Any, lock: bool = False) -> list[M]:
    """`where` is SQL, and may end in ORDER BY. Give a UUID as its `hex`."""
    connection = connections[DEFAULT_DB_ALIAS]
    sql, names, converters = _reader(model)
    locking = " FOR NO KEY UPDATE" if lock and connection.vendor == "postgresql" else ""
    found = []
    for row in map(list, _run(connection, f"{sql} WHERE {where}{locking}", parameters)):
        for position, convert, column in converters:
            row[position] = convert(row[position], column, connection)
        found.append(instance := model.__new__(model))
        vars(instance).update(zip(names, row, strict=True), _state=ModelState())
        instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
    return found


def insert(row: M) -> M:
    sql, fields = _inserter(type(row))
    ((pk,),) = _write(sql, row, fields)
    row.pk = row.pk or pk
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: Model, *names: str) -> None:
    sql, fields = _updater(type(row), names)
    _write(sql, row, fields)


def _write(sql: str, row: Model, fields: Sequence[Field[Any, Any]]) -> list[tuple[Any, ...]]:
    connection, held = connections[DEFAULT_DB_ALIAS], vars(row)
    values = [
        value
        if type(value := held[each.attname]) in _PLAIN and not isinstance(each, JSONField)
        else each.get_db_prep_save(value, connection)
        for each in fields
    ]
    return _run(connection, sql, values)


def _run(connection: Any, sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
    # In a transaction the connection is open and checked, so the driver's own cursor will do.
    cursor = connection.create_cursor() if connection.in_atomic_block else connection.cursor()
    with connection.wrap_database_errors:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall()) if cursor.description else []


@cache
def _reader(model: type[Model]) -> tuple[str, list[str], list[tuple[int, Callable[..., Any], Any]]]:
    compiler = model._base_manager.order_by().query.get_compiler(DEFAULT_DB_ALIAS)
    sql, _ = compiler.as_sql()
    columns = [column for column, _, _ in compiler.select]
    converters = [
        (position, convert, column)
        for position, (steps, column) in compiler.get_converters(columns).items()
        for convert in steps
    ]
    return sql, [column.target.attname for column in columns], converters


@cache
def _inserter(model: type[Model]) -> tuple[str, list[Field[Any, Any]]]:
    meta = model._meta
    fields = [each for each in meta.concrete_fields if each is not meta.auto_field]
    columns = ", ".join(f'"{each.column}"' for each in fields)
    return f"INSERT INTO {meta.db_table} ({columns}) VALUES ({marks(fields)}) RETURNING id", fields


@cache
def _updater(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[Field[Any, Any]]]:
    fields = [each for each in model._meta.concrete_fields if each.name in names]
    assert len(fields) == len(names), names
    changes = ", ".join(f'"{each.column}" = %s' for each in fields)
    return f"UPDATE {model._meta.db_table} SET {changes} WHERE id = %s", [*fields, model._meta.pk]
