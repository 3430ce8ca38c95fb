"""Reads and writes rows with SQL that is put together once.

For the requests that raters make all day. There the ORM spends three times as long on building
each query as the database does on running it. No signals are sent. Use the ORM anywhere else.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model

M = TypeVar("M", bound=Model)


def marks(values: Collection[Any]) -> str:
    """For `IN (…)`."""
    return ", ".join(["%s"] * len(values)) or "NULL"


def rows(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall()) if cursor.description else []


def select(model: type[M], where: str, *parameters: Any, lock: bool = False) -> list[M]:
    """`where` is SQL, and may end in ORDER BY. Give a UUID as its `hex`."""
    connection = connections[DEFAULT_DB_ALIAS]
    sql, names, converters = _reader(model)
    locking = " FOR NO KEY UPDATE" if lock and connection.vendor == "postgresql" else ""
    found = []
    for row in map(list, rows(f"{sql} WHERE {where}{locking}", *parameters)):
        for position, convert, column in converters:
            row[position] = convert(row[position], column, connection)
        found.append(model.from_db(DEFAULT_DB_ALIAS, names, row))
    return found


def insert(row: M) -> M:
    sql, fields = _inserter(type(row))
    ((pk,),) = rows(sql, *_values(row, fields))
    row.pk = row.pk or pk
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: Model, *names: str) -> None:
    sql, fields = _updater(type(row), names)
    rows(sql, *_values(row, fields))


def _values(row: Model, fields: Sequence[Field[Any, Any]]) -> list[Any]:
    connection = connections[DEFAULT_DB_ALIAS]
    return [each.get_db_prep_save(getattr(row, each.attname), connection) for each in fields]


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
