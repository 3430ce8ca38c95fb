"""Takes back an import, or finishes an undo, that died between its batches. See `write_lock.py`."""

from contextlib import suppress

from filelock import Timeout

from benchmarks.models import ImportRecord
from imagejury.workflows import write_lock
from imagejury.workflows.corrections import deleting, undoing


def clear() -> None:
    """Undo every unfinished import, unless one is still at work."""
    unfinished = ImportRecord.objects.exclude(unfinished="")
    if not unfinished.exists():
        return
    with suppress(Timeout), write_lock.exclusive(wait=False):
        for record in unfinished.order_by("-pk"):
            if record.unfinished == ImportRecord.Unfinished.NEW:
                deleting.delete_benchmark(record.benchmark)
                continue
            was_whole = record.unfinished == undoing.UNDOING
            if not record.undone:
                undoing.undo(record, record.undone_by, confirmed=True)
            if not was_whole:
                record.delete()
