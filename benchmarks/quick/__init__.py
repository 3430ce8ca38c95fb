"""Reads and writes rows with SQL that is put together once.

For the requests that raters make all day. There the ORM spends three times as long on building
each query as the database does on running it. No signals are sent. Use the ORM anywhere else.

The `…_later` functions return what gives the result. In `atomic`, all that was asked or written
before the first such call makes one trip to the database.
"""

from benchmarks.quick.clauses import among, locking, marks, within
from benchmarks.quick.instances import insert, insert_later, new, select, select_later, update
from benchmarks.quick.statements import (
    Rows,
    atomic,
    give_up_waiting_after,
    only_reads_follow,
    rows,
    rows_later,
    together,
    write,
    write_once,
)

__all__ = [
    "Rows",
    "among",
    "atomic",
    "give_up_waiting_after",
    "insert",
    "insert_later",
    "locking",
    "marks",
    "new",
    "only_reads_follow",
    "rows",
    "rows_later",
    "select",
    "select_later",
    "together",
    "update",
    "within",
    "write",
    "write_once",
]
