"""What a turn of each kind of queued work does, and how a worker or a command comes to take it.

Most imports here are late, so that a process loads only the libraries of the work that it does.
"""

import logging
import threading
import time
from itertools import count
from typing import Any

from django.apps import apps
from django.db import DatabaseError, InterfaceError, close_old_connections, connection
from django.db.models import Max, Q

from annotation.models import OwnPrompt
from annotation.review import consensus_boards, tally
from annotation.tasks import image_preparation
from benchmarks import observations
from benchmarks.models import Export, Import, StaleMark
from evaluation.curation.models import Collection
from evaluation.encoders import memory
from evaluation.models import BATCHES, Generation, Run, Split
from evaluation.predictors.models import Fit
from evaluation.retrieval.models import Search
from evaluation.training.models import Evaluator
from imagejury.celery import app
from imagejury.core import jobs, queue, wakeups
from imagejury.core.models import Job, Lane, QueueEntry
from imagejury.webhooks import outbox, sending
from imagejury.workflows import without_workers
from leaderboard.agreement.models import Comparison

logger = logging.getLogger(__name__)

TICK_SECONDS, TICKS_TO_CLEAR_UP = 0.5, 10
#: A job is often followed by another, as an import's check is by the import.
QUICK_TICK_SECONDS, QUICK_TICKS = 0.1, 20
WITH_WEIGHTS = [each._meta.label_lower for each in (Run, Generation, Evaluator, Search)]
_last_with_weights = 0


def turn(lease: queue.Lease, entry: QueueEntry) -> bool:
    """Do one turn of an entry's work. Returns whether there is more."""
    match entry.kind:
        case observations.REFRESH.name:
            from leaderboard.boards import refresh

            return refresh.turn(lease, entry)
        case BATCHES.name:
            from evaluation.runs import batches

            return batches.help_with(lease, entry, lambda job, time: _doer(job).join(job, time))
        case consensus_boards.CONSENSUS.name:
            return consensus_boards.turn(lease, entry)
        case tally.TALLY.name:
            return tally.turn(lease, entry)
        case image_preparation.PREPARATION.name:
            return image_preparation.turn(lease, entry)
        case outbox.MESSAGES.name:
            return sending.turn(lease, entry)
    job = apps.get_model(entry.kind).objects.filter(pk=entry.subject).first()
    return bool(job) and jobs.take_turn(job, steps, lease, entry, jobs.TURN_SECONDS)


def steps(job: Job) -> Any:
    return _doer(job).steps(job)


def _doer(job: Job) -> Any:
    module: Any
    match job:
        case Import():
            from imagejury.workflows.importing import background as module
        case Export():
            from imagejury.workflows.exporting import exports as module
        case Run():
            from evaluation.runs import runner as module
        case Split():
            from evaluation.runs import splitting as module
        case Collection():
            from evaluation.curation import pipeline as module
        case Generation():
            from evaluation.generation import runner as module
        case OwnPrompt():
            from evaluation.own_prompts import making as module
        case Evaluator():
            from evaluation.training import evaluators as module
        case Search():
            from evaluation.retrieval import searches as module
        case Fit():
            from evaluation.predictors import fits as module
        case Comparison():
            from leaderboard.agreement import stored as module
    return module


@app.task(name=wakeups.TASK)
def wake(lane: str, number: int) -> None:
    """Give the most urgent work of the lane one turn."""
    wakeups.received(number)
    lease = queue.Lease()
    if not (entry := _next(lease, lane)):
        return
    wakeups.send(lane)  # Another worker may be idle.
    if entry.kind == outbox.MESSAGES.name:  # A slow receiver must delay nothing else.
        threading.Thread(target=_in_thread, args=(lease, entry), daemon=True).start()
    else:
        lease.take_turn(entry, turn)
        wakeups.send(lane)


def _next(lease: queue.Lease, lane: str) -> QueueEntry | None:
    """Jobs take turns. But where their weights do not fit side by side, the one begun goes on."""
    global _last_with_weights
    due = queue.due(lane)
    if memory.crowded and due.filter(pk=_last_with_weights).exists():
        due = due.filter(~Q(kind__in=WITH_WEIGHTS) | Q(pk=_last_with_weights))
    if (entry := lease.claim(due)) and entry.kind in WITH_WEIGHTS:
        _last_with_weights = entry.pk
    return entry


def _in_thread(lease: queue.Lease, entry: QueueEntry) -> None:
    try:
        lease.take_turn(entry, turn)
    except (DatabaseError, InterfaceError) as error:
        logger.warning("The work %s waits for the database: %s", entry.kind, error)
    finally:
        connection.close()


class Watcher:
    """Looks in the database for a lane's work. So no request has to talk to the broker."""

    def __init__(self, lane: str) -> None:
        self.lane = lane
        #: By source, the last of its changes that has been queued.
        self.queued: dict[int, int] = {}
        self._changes = StaleMark.objects.values_list("source").annotate(Max("pk"))
        self._entries = QueueEntry.objects.filter(lane=lane)
        self._quick_ticks = 0

    def look(self) -> None:
        if self.lane == Lane.BOARDS:
            latest = dict(self._changes.all())
            if new := dict(latest.items() - self.queued.items()):
                observations.REFRESH.add(new, after=0)
            self.queued = latest
        self._quick_ticks = max(self._quick_ticks - 1, 0)
        if self._entries.exists():
            wakeups.send(self.lane)
            self._quick_ticks = QUICK_TICKS * (self.lane == Lane.JOBS)

    def forever(self) -> None:
        for tick in count():
            try:
                close_old_connections()
                self.look()
                if self.lane == Lane.BOARDS and tick % TICKS_TO_CLEAR_UP == 0:
                    without_workers.clear_up()
            except (DatabaseError, InterfaceError) as error:
                logger.warning("The database does not answer: %s", error)
            except Exception:
                logger.exception("Looking for work failed")
            time.sleep(QUICK_TICK_SECONDS if self._quick_ticks else TICK_SECONDS)
