"""Stores, withdraws and restores observations, and marks their boards as out of date."""

from collections.abc import Iterable, Sequence

from django.dispatch import Signal

from benchmarks.models import Benchmark, Change, Judge, Preference, Score

# Sent with `benchmark=` by a command that has finished writing and cannot count on a worker:
# receivers bring what they derive up to date before they return.
settle = Signal()

# Sent with `benchmark=` once new outputs, or new elements of prompts, are committed.
outputs_added = Signal()

# Sent with `outputs=`, a list of ids, in the transaction that gives them other images.
images_changed = Signal()


def record(observations: Sequence[Score | Preference]) -> None:
    """Store observations. Call it inside the transaction that stores what they came from."""
    Score.objects.bulk_create(row for row in observations if isinstance(row, Score))
    Preference.objects.bulk_create(row for row in observations if isinstance(row, Preference))
    mark_changed({each.source_id for each in observations})


def set_active(source_id: int, origins: Iterable[int], active: bool) -> None:
    """Withdraw, or bring back, the observations that came from these judgments or results."""
    origins = list(origins)
    for table in (Score, Preference):
        table.objects.filter(source_id=source_id, origin__in=origins).update(active=active)
    mark_changed([source_id])


def set_excluded(judge: Judge, excluded: bool) -> None:
    judge.excluded = excluded
    judge.save(update_fields=["excluded"])
    mark_all_changed(judge.benchmark)


def mark_changed(source_ids: Iterable[int]) -> None:
    """Ask the workers to compute these sources' boards again."""
    Change.objects.bulk_create(Change(source_id=pk) for pk in source_ids)


def mark_all_changed(benchmark: Benchmark) -> None:
    mark_changed(benchmark.sources.values_list("pk", flat=True))
