"""Reads and writes rows with SQL that is put together once.

For the requests that raters make all day. There the ORM spends three times as long on building
each query as the database does on running it. No signals are sent. Use the ORM anywhere else.

The `…_later` functions return what gives the result. In `atomic`, all that was asked or written
before the first such call makes one trip to the database.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import DateTimeField, DecimalField, Field, JSONField, Model, UUIDField
from django.db.models.base import ModelState

if TYPE_CHECKING:
    from benchmarks.postgres.pipeline import Pipeline

M = TypeVar("M", bound=Model)
Rows = list[tuple[Any, ...]]

_PLAIN = frozenset({int, str, bool, float, type(None)})


def atomic() -> AbstractContextManager[None]:
    """A transaction in which a statement may be sent, and so fail, with a later one.

    Every query in it should have an index to walk. It is not to be nested.
    """
    pipelined = getattr(connections[DEFAULT_DB_ALIAS], "pipelined", transaction.atomic)
    return pipelined()


def only_reads_follow() -> None:
    """In `atomic`: the commit may go with the next of them."""
    if pipeline := _pipeline():
        pipeline.ending = True


def marks(values: Collection[Any]) -> str:
    """For `IN (…)`."""
    return ", ".join(["%s"] * len(values)) or "NULL"


def rows(sql: str, *parameters: Any) -> Rows:
    return rows_later(sql, *parameters)()


def rows_later(sql: str, *parameters: Any) -> Callable[[], Rows]:
    """For columns of numbers, text and truth values, each with a name of its own."""
    if pipeline := _pipeline():
        return pipeline.ask(sql, parameters)
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, parameters)
        found = list(cursor.fetchall()) if cursor.description else []
    return lambda: found


def write(sql: str, *parameters: Any) -> None:
    if pipeline := _pipeline():
        pipeline.write(sql, parameters)
    else:
        rows(sql, *parameters)


def select(model: type[M], where: str, *parameters: Any, lock: bool = False) -> list[M]:
    return select_later(model, where, *parameters, lock=lock)()


def select_later(
    model: type[M], where: str, *parameters: Any, lock: bool = False
) -> Callable[[], list[M]]:
    """`where` is SQL. Give a UUID as its `hex`."""
    connection, reader = connections[DEFAULT_DB_ALIAS], _reader(model, bool(_pipeline()))
    locking = " FOR NO KEY UPDATE" if lock and connection.vendor == "postgresql" else ""
    asked = rows_later(f"{reader.sql} WHERE {where}{locking}", *parameters)

    def instance(row: list[Any]) -> M:
        for position, convert, column in reader.converters:
            row[position] = convert(row[position], column, connection)
        made = model.__new__(model)
        vars(made).update(zip(reader.names, row, strict=True), _state=ModelState())
        return _saved(made)

    return lambda: [instance(list(row)) for row in asked()]


def insert(row: M) -> M:
    """An id that the database chooses is not read back."""
    sql, fields = _inserter(type(row))
    write(sql, *_values(row, fields))
    return _saved(row)


def insert_later(row: Model) -> Callable[[], int]:
    """Gives the new id."""
    sql, fields = _inserter(type(row))
    asked = rows_later(f"{sql} RETURNING id", *_values(row, fields))
    return lambda: int(asked()[0][0])


def update(row: Model, *names: str) -> None:
    sql, fields = _updater(type(row), names)
    write(sql, *_values(row, fields))


def _pipeline() -> Pipeline | None:
    return getattr(connections[DEFAULT_DB_ALIAS], "pipeline", None)


def _saved(row: M) -> M:
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def _values(row: Model, fields: Sequence[Field[Any, Any]]) -> list[Any]:
    connection, held = connections[DEFAULT_DB_ALIAS], vars(row)
    return [
        value
        if type(value := held[each.attname]) in _PLAIN and not isinstance(each, JSONField)
        else each.get_db_prep_save(value, connection)
        for each in fields
    ]


class _Reader(NamedTuple):
    sql: str
    names: list[str]
    converters: list[tuple[int, Callable[..., Any], Any]]


@cache
def _reader(model: type[Model], from_json: bool) -> _Reader:
    compiler = model._base_manager.order_by().query.get_compiler(DEFAULT_DB_ALIAS)
    sql, _ = compiler.as_sql()
    columns = [column for column, _, _ in compiler.select]
    converters: list[tuple[int, Callable[..., Any], Any]]
    if from_json:
        converters = [
            (position, lambda value, field, _: field.to_python(value), column.target)
            for position, column in enumerate(columns)
            if isinstance(column.target, DateTimeField | DecimalField | UUIDField)
        ]
    else:
        converters = [
            (position, convert, column)
            for position, (steps, column) in compiler.get_converters(columns).items()
            for convert in steps
        ]
    return _Reader(sql, [column.target.attname for column in columns], converters)


@cache
def _inserter(model: type[Model]) -> tuple[str, list[Field[Any, Any]]]:
    meta = model._meta
    fields = [each for each in meta.concrete_fields if each is not meta.auto_field]
    columns = ", ".join(f'"{each.column}"' for each in fields)
    return f"INSERT INTO {meta.db_table} ({columns}) VALUES ({marks(fields)})", fields


@cache
def _updater(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[Field[Any, Any]]]:
    fields = [each for each in model._meta.concrete_fields if each.name in names]
    assert len(fields) == len(names), names
    changes = ", ".join(f'"{each.column}" = %s' for each in fields)
    return f"UPDATE {model._meta.db_table} SET {changes} WHERE id = %s", [*fields, model._meta.pk]
