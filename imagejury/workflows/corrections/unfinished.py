"""Takes back an import, or finishes an undo, that died between its batches. See `write_lock.py`."""

from contextlib import suppress

from filelock import Timeout

from benchmarks.models import Benchmark, ImportRecord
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
            if was_whole:
                ImportRecord.objects.filter(pk=record.pk).update(undo_interrupted=True)
            else:
                record.delete()


def interrupted_undo(benchmark: Benchmark, *, forget: bool) -> ImportRecord | None:
    """The import whose undo died and was finished here, if nothing has been imported since.

    Whoever asks again to undo "the last" means that one, and not the one before it.
    """
    record = (marked := benchmark.history.filter(undo_interrupted=True)).order_by("undone").last()
    if record and forget:
        marked.update(undo_interrupted=False)
    return None if record and benchmark.history.filter(created__gt=record.undone) else record
