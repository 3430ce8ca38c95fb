"""Moves many rows in and out of the database, by the fastest way that each one has."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection, models

Rows = Sequence[Sequence[Any]]
AT_ONCE = 20_000
_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})


def read(query: models.QuerySet[Any, Any], at_once: int = AT_ONCE) -> Iterator[Rows]:
    """The rows of a `values_list` of numbers and texts, as the database gives them."""
    with suppress(EmptyResultSet):
        statement, parameters = query.query.sql_with_params()
        streams = not connection.settings_dict.get("DISABLE_SERVER_SIDE_CURSORS")
        with connection.chunked_cursor() if streams else connection.cursor() as cursor:
            cursor.execute(statement, parameters)
            while rows := cursor.fetchmany(at_once):
                yield rows


def is_plain(field: "models.Field[Any, Any]") -> bool:
    """Whether the database and JSON both take its values as they are."""
    plain = (models.IntegerField, models.FloatField, models.BooleanField, models.CharField)
    return isinstance(getattr(field, "target_field", field), (*plain, models.TextField))


def insert(model: type[models.Model], names: Sequence[str], rows: Rows) -> None:
    """Call it in a transaction, after writing all that they refer to."""
    if rows:
        insert_columns(model, dict(zip(names, zip(*rows, strict=True), strict=True)))
        check_keys()


def insert_columns(model: type[models.Model], columns: dict[str, Sequence[Any]]) -> None:
    """Insert fields' values, by `attname`. On PostgreSQL, call `check_keys` when they can hold."""
    # SQLite is slow to bind None, and a column that is left out is null too.
    columns = {name: own for name, own in columns.items() if own.count(None) < len(own)}
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    fields, quote = [by_name[name] for name in columns], connection.ops.quote_name
    table = f"{quote(model._meta.db_table)} ({', '.join(quote(f'{e.column}') for e in fields)})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            texts = zip(*map(_as_copied, fields, columns.values()), strict=True)
            lines = io.StringIO("\n".join([*map("\t".join, texts), ""]))
            with connection.wrap_database_errors:
                cursor.copy_expert(f"COPY {table} FROM STDIN", lines)
            return
        values = (
            column if is_plain(field) else [field.get_db_prep_save(x, cursor.db) for x in column]
            for field, column in zip(fields, columns.values(), strict=True)
        )
        statement = f"INSERT INTO {table} VALUES ({', '.join('?' * len(fields))})"
        with connection.wrap_database_errors:
            connection.connection.executemany(statement, zip(*values, strict=True))


def _as_copied(field: "models.Field[Any, Any]", column: Sequence[Any]) -> list[str]:
    def text(value: Any) -> str:
        if value is None:
            return r"\N"
        if isinstance(field, models.JSONField):
            value = json.dumps(value, cls=field.encoder)
        elif isinstance(field, models.BinaryField):
            value = rf"\x{value.hex()}"
        return str(value).translate(_ESCAPES)

    if not is_plain(field):
        return list(map(text, column))
    if field.primary_key:
        return list(map(str, column))
    return list(map({value: text(value) for value in set(column)}.__getitem__, column))


def look_up(model: type[models.Model], by: str, column: str, numbers: Mapping[int, int]) -> None:
    """In one statement, set `column` to `numbers[by]` in the rows that have such a key."""
    quote = connection.ops.quote_name
    each = "json_each_text(%s::json)" if connection.vendor == "postgresql" else "json_each(%s)"
    table = quote(model._meta.db_table)
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {table} SET {quote(column)} = CAST(given.value AS BIGINT) FROM {each} AS given"
            f" WHERE {table}.{quote(by)} = CAST(given.key AS BIGINT)",
            [json.dumps(numbers)],
        )


def check_keys() -> None:
    """Check foreign keys now. Left to the commit, the checks pile up in the server's memory."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            # A plan cached while a table was small, or made from what a vacuum saw of it before
            # this transaction, would read the whole table for every row.
            cursor.execute("DISCARD PLANS; SET LOCAL enable_seqscan = off")
            connection.check_constraints()
            cursor.execute("SET LOCAL enable_seqscan TO DEFAULT")


def analyse(*tables: type[models.Model]) -> None:
    """Refresh Postgres's statistics, or its plans ignore the new rows until autovacuum runs."""
    if connection.vendor == "postgresql":
        names = ", ".join(connection.ops.quote_name(table._meta.db_table) for table in tables)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {names}")
