"""Does around a command what the workers would, since none may be running.

Its imports are late, so that a command with nothing to catch up on loads none of them.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks import observations
from benchmarks.images import trash
from benchmarks.models import Benchmark, ImportRecord, Source, StaleMark
from benchmarks.totals import totals

#: Boards are computed in memory. Past this many observations, that is left to a worker or `board`.
MOST_SETTLED = 500_000


@contextmanager
def standing_in() -> Iterator[None]:
    clear_up()
    with observations.noting_changes() as sources:
        yield
    stale = StaleMark.objects.filter(source__in=sources)
    # A study that has just opened has nothing to show.
    stale = stale.exclude(source__kind=Source.Kind.STUDY, source__boards=None)
    for benchmark in Benchmark.objects.filter(pk__in=stale.values("source__benchmark")):
        if totals(benchmark)["observations"] <= MOST_SETTLED:
            from leaderboard.boards import refresh

            refresh.settle(benchmark)


def clear_up() -> None:
    """Finish what a process that was killed left undone."""
    if ImportRecord.objects.exclude(unfinished="").exists():
        from imagejury.workflows.corrections import unfinished

        unfinished.clear()
    trash.empty()
