"""Reads and writes rows with SQL that is put together once.

For the requests that raters make all day. There the ORM spends three times as long on building
each query as the database does on running it. No signals are sent. Use the ORM anywhere else.

The `…_later` functions return what gives the result. In `atomic`, all that was asked or written
before the first such call makes one trip to the database.
"""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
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


class _Thread(threading.local):
    connection: Any = None  # In `atomic`. Django takes long to look it up.


_thread = _Thread()


@contextmanager
def atomic() -> Iterator[None]:
    """A transaction in which a statement may be sent, and so fail, with a later one.

    Every query in it should have an index to walk. It is not to be nested.
    """
    _thread.connection = connection = connections[DEFAULT_DB_ALIAS]
    try:
        with getattr(connection, "pipelined", transaction.atomic)():
            yield
    finally:
        _thread.connection = None


def together(works: Sequence[Callable[[], object]]) -> None:
    """In `atomic`: the works share their trips, so their statements may come in any mixture."""
    if (pipeline := _pipeline()) and len(works) > 1:
        pipeline.together(works)
    else:
        for work in works:
            work()


def give_up_waiting_after(seconds: float) -> None:
    """In `atomic`: a row that stays locked for longer then raises `OperationalError`."""
    if pipeline := _pipeline():
        pipeline.write(f"SET LOCAL lock_timeout = {round(1000 * seconds)}", ())


def only_reads_follow() -> None:
    """In `atomic`: the commit may go with the next of them."""
    if pipeline := _pipeline():
        pipeline.ending = True


def marks(values: Collection[Any]) -> str:
    """For `IN (…)`."""
    return ", ".join(["%s"] * len(values)) or "NULL"


def among(column: str, values: Iterable[int | str]) -> tuple[str, str]:
    """A condition and its one parameter, so that lists of any length share a prepared statement."""
    listed = json.dumps(list(values))
    if _connection().vendor == "postgresql":
        return f"{column} = ANY(%s)", f"{{{listed[1:-1]}}}"
    return f"{column} IN (SELECT value FROM json_each(%s))", listed


def within(column: str, query: str) -> str:
    """`IN (query)`, in a form that Postgres can only run by probing the column's index."""
    if _connection().vendor == "postgresql":
        return f"{column} = ANY(ARRAY({query}))"
    return f"{column} IN ({query})"


def locking(*, wait: bool) -> str:
    """What ends a SELECT that locks its rows. Without `wait`, it leaves out those that are locked.

    A transaction of SQLite's has everything locked already.
    """
    if _connection().vendor != "postgresql":
        return ""
    return " FOR NO KEY UPDATE" if wait else " FOR NO KEY UPDATE SKIP LOCKED"


def rows(sql: str, *parameters: Any) -> Rows:
    return rows_later(sql, *parameters)()


def rows_later(sql: str, *parameters: Any) -> Callable[[], Rows]:
    """For columns of numbers, text and truth values, each with a name of its own."""
    if pipeline := _pipeline():
        return pipeline.ask(sql, parameters)
    with _connection().cursor() as cursor:
        cursor.execute(sql, parameters)
        found = list(cursor.fetchall()) if cursor.description else []
    return lambda: found


def write(sql: str, *parameters: Any) -> None:
    if pipeline := _pipeline():
        pipeline.write(sql, parameters)
    else:
        rows(sql, *parameters)


def write_once(sql: str, *parameters: Any) -> None:
    """May be left out if the transaction has made the same write already."""
    if pipeline := _pipeline():
        pipeline.write_once(sql, parameters)
    else:
        rows(sql, *parameters)


def select(model: type[M], where: str, *parameters: Any) -> list[M]:
    return select_later(model, where, *parameters)()


def select_later(model: type[M], where: str, *parameters: Any) -> Callable[[], list[M]]:
    """`where` is SQL. Give a UUID as its `hex`."""
    connection, reader = _connection(), _reader(model, bool(_pipeline()))
    asked = rows_later(f"{reader.sql} WHERE {where}", *parameters)

    def instance(row: list[Any]) -> M:
        for position, convert, column in reader.converters:
            row[position] = convert(row[position], column, connection)
        made = model.__new__(model)
        vars(made).update(zip(reader.names, row, strict=True), _state=ModelState())
        return _saved(made)

    return lambda: [instance(list(row)) for row in asked()]


def new(model: type[M], **fields: Any) -> M:
    """As `model(**fields)`, in a quarter of the time. Name a foreign key by its column."""
    made = model.__new__(model)
    constant, drawn = _defaults(model)
    vars(made).update(constant, **fields, _state=ModelState())
    for name, draw in drawn:
        if name not in fields:
            vars(made)[name] = draw()
    if len(vars(made)) != len(constant) + len(drawn) + 1:
        raise TypeError(f"Not all of {sorted(fields)} are columns of {model.__name__}.")
    return made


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


def _connection() -> Any:
    return _thread.connection or connections[DEFAULT_DB_ALIAS]


def _pipeline() -> Pipeline | None:
    return getattr(_thread.connection, "pipeline", None)


def _saved(row: M) -> M:
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def _values(row: Model, fields: Sequence[Field[Any, Any]]) -> list[Any]:
    connection, held = _connection(), vars(row)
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
def _defaults(model: type[Model]) -> tuple[dict[str, Any], list[tuple[str, Callable[[], Any]]]]:
    fields = model._meta.concrete_fields
    drawn = [each for each in fields if each.has_default() and callable(each.default)]
    constant = {each.attname: each.get_default() for each in fields if each not in drawn}
    return constant, [(each.attname, each.default) for each in drawn]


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
