"""Leases tasks to a rater as assignments, and says why when there are none."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from django.utils import timezone

from annotation.models import Assignment, Rater, Study
from annotation.rating import next_task, raters, seats
from imagejury.core import sql

MOST_AHEAD = 4
# Seats held for tasks that are not on screen yet should not keep other raters waiting long.
AHEAD_LEASE = timedelta(minutes=2)


class Ending(StrEnum):
    """Why a rater is given no further task."""

    FINISHED = "finished"
    LIMIT = "limit"
    PAUSED = "paused"
    CLOSED = "closed"
    EXCLUDED = "excluded"


@dataclass(frozen=True)
class OpenAssignments:
    """The open assignments, oldest first; if there are none, the reason."""

    assignments: list[Assignment]
    ending: Ending | None = None


NONE = OpenAssignments([])


def lease_next(rater: Rater, *, ahead: int = 0) -> OpenAssignments:
    """Give the rater an open assignment and up to `ahead` more. Asking again gives the same."""
    leased = _lock_and_top_up(rater, ahead, wait=False)
    if leased.ending is Ending.FINISHED and rater.role == Rater.Role.INVITED:
        # Before telling a rater that nothing is left, free lapsed seats and wait for locked tasks.
        # Each step has its own transaction, so that it holds no other task while it waits.
        seats.expire_leases(rater.study)
        leased = _lock_and_top_up(rater, 0, wait=True)
    return leased


def top_up(
    rater: Rater, unanswered: list[Assignment], *, ahead: int, wait: bool = False
) -> OpenAssignments:
    """Lease tasks until the rater has `1 + ahead`. Only with `wait` does it wait for a locked task.

    Call it in `sql.atomic`, with the rater locked, and save the rater afterwards.
    """
    held, ending = _fill(rater, sorted(unanswered, key=lambda each: each.number), 1 + ahead, wait)
    return OpenAssignments(held[: 1 + ahead], None if held else ending)


def _lock_and_top_up(rater: Rater, ahead: int, wait: bool) -> OpenAssignments:
    with sql.atomic():
        raters.lock(rater)
        unanswered = sql.select(Assignment, f"rater_id = %s AND {raters.UNANSWERED}", rater.pk)
        leased = top_up(rater, unanswered, ahead=ahead, wait=wait)
        raters.save(rater)
    return leased


def _fill(
    rater: Rater, unanswered: list[Assignment], wanted: int, wait: bool
) -> tuple[list[Assignment], Ending | None]:
    if rater.excluded:
        return [], Ending.EXCLUDED
    study, now = rater.study, timezone.now()
    lapsed = [each for each in unanswered if each.state == Assignment.State.EXPIRED]
    held = [each for each in unanswered if each.state == Assignment.State.OPEN]
    if study.state != Study.State.OPEN and rater.role in Rater.CROWD:
        return held, Ending(study.state)
    if held and held[0].expires < _expiry(study, now) - timedelta(seconds=30):
        held[0].expires = _expiry(study, now)
        sql.update(held[0], "expires")
    ending = None
    # Feedback on a qualification task decides whether there is a next one.
    while len(held) < (wanted if rater.qualified else 1):
        if rater.role in Rater.CROWD and rater.answered + len(held) >= (study.max_tasks or 2**31):
            ending = Ending.LIMIT
            break
        expires = min(_expiry(study, now), now + AHEAD_LEASE) if held else _expiry(study, now)
        lease = _lease(rater, expires, wait) or (None if held else _revive(lapsed, expires))
        if lease is None:
            ending = Ending.FINISHED
            break
        held.append(lease)
    return held, ending


def _expiry(study: Study, now: datetime) -> datetime:
    return now + timedelta(minutes=study.lease_minutes)


def _lease(rater: Rater, expires: datetime, wait: bool) -> Assignment | None:
    choice = next_task.claim_waiting(rater) if wait else next_task.choose(rater)
    if choice is None:
        return None
    rater.handed += 1
    lease = sql.new(
        Assignment,
        study_id=rater.study_id,
        rater_id=rater.pk,
        task_id=choice.task,
        number=rater.handed - 1,
        kind=choice.kind,
        shown=choice.shown,
        seated=choice.seated,
        expires=expires,
    )
    return sql.insert(lease)


def _revive(lapsed: list[Assignment], expires: datetime) -> Assignment | None:
    """Reopen a lease that ran out, if its task has a free seat. `seats.claim` never finds it."""
    for lease in lapsed:
        if lease.kind != Assignment.Kind.REPEAT and seats.take(lease.task_id, wait=False):
            lease.state, lease.seated, lease.expires = Assignment.State.OPEN, True, expires
            lease.save(update_fields=["state", "seated", "expires"])
            return lease
    return None
