"""How imports share SQLite's one write lock with raters.

On PostgreSQL an import is one transaction, and holds up nobody. On SQLite, many labels would keep
every answer waiting for seconds. So while a study is open they are written a batch at a time, not
yet counting, and a last transaction makes them count. If the import dies before that, it is undone.
An undo deletes them a batch at a time, and if it dies, the next command or a worker finishes it.
"""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django.conf import settings
from django.db import connection, transaction
from filelock import FileLock

from benchmarks.models import Source

#: Fewer labels than this are written in about a third of a second.
MANY_LABELS = 20_000
#: SQLite's writers wait by polling, at most this far apart.
POLL_SECONDS = 0.1


def exclusive(*, wait: bool = True) -> AbstractContextManager[object]:
    """Keep other imports and corrections out, also between transactions.

    Without `wait` it raises `filelock.Timeout` if another is at work.
    """
    if connection.vendor != "sqlite":
        return nullcontext()  # The lock on the benchmark's row is enough.
    lock = FileLock(settings.HOME / "imports.lock", is_singleton=True)
    return lock.acquire(blocking=wait)


def in_batches(labels: int, *, dry_run: bool) -> bool:
    """Whether an import of so many labels must leave the write lock free while it handles them."""
    if connection.vendor != "sqlite" or labels < MANY_LABELS:
        return False
    return dry_run or Source.objects.filter(kind=Source.Kind.STUDY, blind=True).exists()


@contextmanager
def short_transaction() -> Iterator[None]:
    """A transaction, after which whoever was waiting gets the lock."""
    with transaction.atomic():
        yield
    time.sleep(POLL_SECONDS)
