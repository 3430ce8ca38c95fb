"""Takes back an import that died between its batches. See `importing.turns`."""

from contextlib import suppress
from typing import Any

from filelock import Timeout

from benchmarks.corrections import deleting, undoing
from benchmarks.importing import turns
from benchmarks.models import ImportRecord


def clear(**_: Any) -> None:
    """Undo every unfinished import, unless one is still at work."""
    unfinished = ImportRecord.objects.exclude(unfinished="")
    if not unfinished.exists():
        return
    with suppress(Timeout), turns.alone(wait=False):
        for record in unfinished.order_by("-pk"):
            if record.unfinished == ImportRecord.Unfinished.NEW:
                deleting.delete_benchmark(record.benchmark)
                continue
            if not record.undone:
                undoing.undo(record, confirmed=True)
            record.delete()
