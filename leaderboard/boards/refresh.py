"""Keeps the stored boards up to date with their observations."""

import math
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice, product
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from annotation.review import consensus_boards
from benchmarks import permissions
from benchmarks.models import Benchmark, Source, StaleMark
from benchmarks.observations import mark_changed
from imagejury.core import queue
from imagejury.core.errors import UserError
from imagejury.core.live import announcements
from imagejury.core.models import QueueEntry
from leaderboard.boards import (
    catalogue,
    computing,
    sharpening,
    steering,
)
from leaderboard.boards.computing import Boards, Computation
from leaderboard.boards.observation_arrays import ObservationArrays
from leaderboard.boards.selection import FILTERS, Selection
from leaderboard.models import Board

#: Every combination of filters is kept ready if there are at most this many, else single ones.
READY_COMBINATIONS = 64
READY_SINGLES = 150
ON_DEMAND = 200
#: After this long on filtered boards, a worker looks for new observations again.
TURN_SECONDS = 0.5
#: From one refresh of a source to the next, so that a stream of votes does not fill a core.
LEAST_GAP_SECONDS = 1.4
TIMELINE_POINTS = 200


def turn(lease: queue.Lease, entry: QueueEntry) -> bool:
    """Refresh a source. Its entry then stays for one more turn, which keeps the least gap."""
    if not StaleMark.objects.filter(source=entry.subject).exists():
        return False
    lease.postpone(entry, LEAST_GAP_SECONDS)
    refresh(entry.subject)
    return True


def settle(benchmark: Benchmark, seen: Callable[[Computation], None] = lambda _: None) -> None:
    """Refresh all boards now. Metrics go first, since other boards may use their scores."""
    consensus_boards.settle(benchmark)
    boards = Board.objects.filter(source__benchmark=benchmark)
    outdated = boards.exclude(visibility=catalogue.visibility(benchmark))
    mark_changed(set(outdated.values_list("source", flat=True)))
    for source in sorted(benchmark.sources.all(), key=lambda s: s.kind != Source.Kind.METRIC):
        for whole in refresh(source.pk, hurry=False):
            seen(whole)


def refresh(source_id: int, *, hurry: bool = True) -> list[Computation]:
    """Store the source's boards if it has changes. In a hurry, filtered ones may have to wait."""
    changes = list(StaleMark.objects.filter(source=source_id).values_list("pk", flat=True))
    source = Source.objects.select_related("benchmark").filter(pk=source_id).first()
    if not changes or source is None:
        return []
    steering.prepare(source)
    # Read before the observations, so that the stamp never claims more than the board holds.
    stamp = {"as_of": timezone.now(), "visibility": catalogue.visibility(source.benchmark)}
    started = time.monotonic()
    every = list(map(Boards, ObservationArrays.together(catalogue.entries_of(source))))
    turn = max(TURN_SECONDS, 2 * (time.monotonic() - started)) if hurry else math.inf

    wholes = [boards.select(Selection()) for boards in every]
    changed = [whole for whole in wholes if _store(whole, stamp)]
    announcements.announce(source.benchmark_id)
    for whole in changed:
        _store_details(whole, stamp)
    if wholes:
        steering.steer(wholes[0])
    for whole in wholes:
        sharpening.update(whole)
    source.boards.exclude(dimension__in=[boards.entry.dimension for boards in every]).delete()

    deadline, finished = time.monotonic() + turn, True
    for computation in _filtered(source, wholes):
        if _store(computation, stamp):
            _store_details(computation, stamp)
            if time.monotonic() > deadline:
                finished = False
                break
    with transaction.atomic():
        # Not "up to the highest id": on Postgres a lower one may have been committed since.
        for start in range(0, len(changes), 10_000):
            StaleMark.objects.filter(pk__in=changes[start : start + 10_000]).delete()
        mark_changed([] if finished else [source_id])
        if changed and source.kind == Source.Kind.METRIC:
            mark_changed(_leaning_on(source))
    announcements.announce(source.benchmark_id)
    return wholes


def _leaning_on(metric: Source) -> set[int]:
    """People's sources that use the metric, or have yet to see what it would add."""
    people = Board.objects.filter(source__benchmark=metric.benchmark_id).exclude(
        source__kind=Source.Kind.METRIC
    )
    using = people.filter(selection__contains="metric=").values_list("source", flat=True)
    return {*using, *sharpening.outdated(metric.benchmark_id)}


def _filtered(source: Source, wholes: list[Computation]) -> Iterator[Computation]:
    """Yield the filtered boards: first those that a visitor waits for, then the oldest."""
    by_dimension = {whole.boards.entry.dimension: whole for whole in wholes}
    known = set(source.boards.values_list("key", flat=True))
    Board.objects.bulk_create(
        (
            Board(source=source, dimension=boards.entry.dimension, selection=ready.query, key=key)
            for boards in (whole.boards for whole in wholes)
            for ready in _kept_ready(boards.options(Selection()))
            if (key := boards.entry.key(ready)) not in known
        ),
        ignore_conflicts=True,
    )
    asked = source.boards.filter(on_demand=True).order_by("-pk").values_list("pk", flat=True)
    source.boards.filter(pk__in=list(asked[ON_DEMAND:])).delete()
    waiting = source.boards.exclude(selection="").order_by(
        F("as_of").asc(nulls_first=True), "-on_demand"
    )
    for pk, dimension, query in waiting.values_list("pk", "dimension", "selection"):
        try:
            filtered = (whole := by_dimension[dimension]).boards.select(Selection.parse(query))
            filtered.borrow_from(whole)
            yield filtered
        except (UserError, KeyError):  # Its category, or its whole dimension, is gone.
            Board.objects.filter(pk=pk).delete()


def _kept_ready(options: dict[str, list[str]]) -> Iterator[Selection]:
    yield from (Selection(version=each) for each in options.get("version", []))
    values = [["", *options.get(name, ())] for name in FILTERS]
    if math.prod(map(len, values)) <= READY_COMBINATIONS:
        yield from islice((Selection(*chosen) for chosen in product(*values)), 1, None)
        return
    singles = (Selection.of({name: v}) for name in reversed(FILTERS) for v in options.get(name, ()))
    yield from islice(singles, READY_SINGLES)


def _store(computation: Computation, stamp: dict[str, Any]) -> bool:
    """Store the board if it has changed, and return whether it had."""
    entry, selection = computation.boards.entry, computation.selection
    board, _ = Board.objects.only("fingerprint", "visibility", "timeline").get_or_create(
        source=entry.source,
        key=entry.key(selection),
        defaults={"dimension": entry.dimension, "selection": selection.query},
    )
    fingerprint = computation.fingerprint
    if (board.fingerprint, board.visibility) == (fingerprint, stamp["visibility"]):
        return False
    summary = computation.summary
    # Another process may be at the same board. The one that read last wins.
    older = Q(as_of__isnull=True) | Q(as_of__lte=stamp["as_of"])
    Board.objects.filter(older, pk=board.pk).update(
        summary=summary.json,
        timeline=_extended(board.timeline, summary.counts.observations, stamp["as_of"]),
        pairs=computation.ranking.pairs,
        # Details follow in a moment. Should that fail, the blank has the next refresh try again.
        fingerprint="",
        **({} if board.visibility == stamp["visibility"] else {"details": {}}),
        **stamp,
    )
    return True


def _store_details(computation: Computation, stamp: dict[str, Any]) -> None:
    entry = computation.boards.entry
    Board.objects.filter(source=entry.source, key=entry.key(computation.selection), **stamp).update(
        details=computation.details, fingerprint=computation.fingerprint
    )


def _extended(timeline: list[list[Any]], count: int, now: datetime) -> list[list[Any]]:
    """When the board first had each number of observations, thinned evenly as it grows."""
    kept = [point for point in timeline if point[0] <= count]
    if kept and kept[-1][0] == count:
        return kept
    if len(kept) > 1 and kept[-1][0] - kept[-2][0] < count / TIMELINE_POINTS:
        kept.pop()
    if len(kept) >= TIMELINE_POINTS:
        kept = kept[::2]
    return [*kept, [count, now.isoformat(timespec="seconds")]]


def settled_entry(slug: str, name: str | None) -> catalogue.Entry:
    """Find a board for a command, and first do what a worker may not have done yet."""
    benchmark = permissions.benchmark_named(slug)
    settle(benchmark)
    return catalogue.named(benchmark, name)


def settled_board(benchmark: Benchmark, name: str | None, selection: Selection) -> Computation:
    """As `settled_entry`, and computed from the labels that were read for that."""
    consensus_boards.settle(benchmark)
    entry, own = catalogue.named(benchmark, name), list[Computation]()
    settle(benchmark, lambda whole: own.extend([whole] * (whole.boards.entry == entry)))
    if not own:
        return computing.fresh(entry, selection)
    return own[0] if own[0].selection == selection else own[0].boards.select(selection)
