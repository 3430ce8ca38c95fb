"""Transactions, and the statements that run in them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from django.db import DEFAULT_DB_ALIAS, connections, transaction

if TYPE_CHECKING:
    from benchmarks.postgres.pipeline import Pipeline

Rows = list[tuple[Any, ...]]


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
    if (pipeline := current_pipeline()) and len(works) > 1:
        pipeline.together(works)
    else:
        for work in works:
            work()


def give_up_waiting_after(seconds: float) -> None:
    """In `atomic`: a row that stays locked for longer then raises `OperationalError`."""
    if pipeline := current_pipeline():
        pipeline.write(f"SET LOCAL lock_timeout = {round(1000 * seconds)}", ())


def only_reads_follow() -> None:
    """In `atomic`: the commit may go with the next of them."""
    if pipeline := current_pipeline():
        pipeline.ending = True


def rows(sql: str, *parameters: Any) -> Rows:
    return rows_later(sql, *parameters)()


def rows_later(sql: str, *parameters: Any) -> Callable[[], Rows]:
    """For columns of numbers, text and truth values, each with a name of its own."""
    if pipeline := current_pipeline():
        return pipeline.ask(sql, parameters)
    with current_connection().cursor() as cursor:
        cursor.execute(sql, parameters)
        found = list(cursor.fetchall()) if cursor.description else []
    return lambda: found


def write(sql: str, *parameters: Any) -> None:
    if pipeline := current_pipeline():
        pipeline.write(sql, parameters)
    else:
        rows(sql, *parameters)


def write_once(sql: str, *parameters: Any) -> None:
    """May be left out if the transaction has made the same write already."""
    if pipeline := current_pipeline():
        pipeline.write_once(sql, parameters)
    else:
        rows(sql, *parameters)


def current_connection() -> Any:
    return _thread.connection or connections[DEFAULT_DB_ALIAS]


def current_pipeline() -> Pipeline | None:
    return getattr(_thread.connection, "pipeline", None)
