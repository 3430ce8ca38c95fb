"""Pieces of SQL, as the database in use spells them."""

import json
from collections.abc import Collection, Iterable
from typing import Any

from imagejury.core.sql.statements import current_connection


def marks(values: Collection[Any]) -> str:
    return ", ".join(["%s"] * len(values))


def among(column: str, values: Iterable[int | str]) -> tuple[str, str]:
    """Build `column IN values` with one parameter, so that any length shares a prepared statement.

    Text must be printable ASCII, which JSON and Postgres's arrays quote alike.
    """
    listed = json.dumps(list(values))
    if current_connection().vendor == "postgresql":
        return f"{column} = ANY(%s)", f"{{{listed[1:-1]}}}"
    return f"{column} IN (SELECT value FROM json_each(%s))", listed


def locking(*, wait: bool) -> str:
    """What ends a SELECT that locks its rows. Without `wait`, it leaves out those that are locked.

    A transaction of SQLite's has everything locked already.
    """
    if current_connection().vendor != "postgresql":
        return ""
    return " FOR NO KEY UPDATE" if wait else " FOR NO KEY UPDATE SKIP LOCKED"
