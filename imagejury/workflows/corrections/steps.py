"""The steps that corrections share. Each calls the apps in turn."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet

from annotation.studies import corrections as studies
from benchmarks import observations
from benchmarks.corrections.consequences import Consequences
from benchmarks.corrections.removal import Removal
from benchmarks.models import Benchmark
from evaluation import corrections as runs
from evaluation import new_outputs
from evaluation.curation import unused_images
from imagejury.core import bulk_rows
from imagejury.core.errors import UserError
from imagejury.webhooks.models import Webhook
from imagejury.workflows import write_lock
from leaderboard import corrections as boards


@contextmanager
def planning(benchmark: Benchmark) -> Iterator[None]:
    """Keep imports and other corrections out, and let raters go on. `correcting` may follow."""
    if connection.vendor == "sqlite":
        with write_lock.exclusive():
            yield
        return
    with transaction.atomic():
        Benchmark.objects.filter(pk=benchmark.pk).select_for_update(no_key=True).exists()
        yield


@contextmanager
def correcting(benchmark: Benchmark, *, dry_run: bool = False) -> Iterator[None]:
    """A transaction that takes turns with imports, and has the boards made anew.

    A dry run is taken back at the end.
    """
    row = Benchmark.objects.filter(pk=benchmark.pk)
    # `bulk_delete` follows every key. SQLite's own check would read all votes for each model.
    with write_lock.exclusive(), connection.constraint_checks_disabled(), transaction.atomic():
        if not row.select_for_update(no_key=True).values("pk"):
            raise UserError(f"{benchmark.slug} has just been deleted.")
        yield
        if dry_run:
            transaction.set_rollback(True)
        elif row.exists():
            studies.start_afresh(benchmark)
            runs.prune_predictors(benchmark)
            boards.withhold(benchmark)
            observations.mark_all_changed(benchmark)
    if not dry_run and row.exists():
        # Studies plan their tasks again, and a run that listed the old outputs starts afresh.
        new_outputs.take_in(benchmark)


def describe(removal: Removal, labels: Sequence[QuerySet[Any]] = ()) -> Consequences:
    """Count what would go. `labels` are all the observations, if the caller deletes more."""
    found = removal.describe(labels)
    studies.describe(removal, found)
    runs.describe(removal, found)
    boards.describe(removal, found)
    if removal.whole:
        found.lose(Webhook.objects.filter(benchmark=removal.benchmark).count(), "webhook")
    return found


def carry_out(removal: Removal) -> None:
    """Delete the rows. Call `tidy` afterwards, in the same transaction.

    What refers to them by a foreign key goes with them. The apps see to ids in JSON and to files.
    """
    studies.remove(removal)
    runs.remove(removal)
    removal.delete_rows()


def tidy(removal: Removal) -> None:
    removal.delete_leftovers()
    unused_images.free(removal.images)
    bulk_rows.check_keys()
