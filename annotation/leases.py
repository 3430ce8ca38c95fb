"""Hands a rater their assignments."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from django.utils import timezone

from annotation import choosing, raters, seats
from annotation.models import Assignment, Rater, Study
from benchmarks import quick

MOST_AHEAD = 4
# Seats held for tasks that are not on screen yet should not keep other raters waiting long.
AHEAD_LEASE = timedelta(minutes=2)
UNANSWERED = "state IN ('open', 'expired')"


class Ending(StrEnum):
    FINISHED = "finished"
    LIMIT = "limit"
    PAUSED = "paused"
    CLOSED = "closed"
    EXCLUDED = "excluded"


@dataclass(frozen=True)
class Hand:
    """The open assignments, oldest first; if there are none, the reason."""

    assignments: list[Assignment]
    ending: Ending | None = None


def deal(rater: Rater, *, ahead: int = 0) -> Hand:
    """The rater's open assignment and up to `ahead` more. Asking again gives the same ones."""
    hand = _deal(rater, ahead, wait=False)
    if hand.ending is Ending.FINISHED and rater.role == Rater.Role.INVITED:
        # Before sending anyone home, be sure. These steps wait on other raters' locks, so each
        # has a transaction of its own in which no other task is locked.
        seats.expire_leases(rater.study)
        hand = _deal(rater, 0, wait=True)
    return hand


def top_up(rater: Rater, unanswered: list[Assignment], *, ahead: int, wait: bool = False) -> Hand:
    """Call it in `quick.atomic`, with the rater locked, and save them afterwards.

    Unless `wait`, it waits for no task's lock.
    """
    held, ending = _fill(rater, sorted(unanswered, key=lambda each: each.number), 1 + ahead, wait)
    return Hand(held[: 1 + ahead], None if held else ending)


def _deal(rater: Rater, ahead: int, wait: bool) -> Hand:
    with quick.atomic():
        raters.lock(rater)
        unanswered = quick.select(Assignment, f"rater_id = %s AND {UNANSWERED}", rater.pk)
        hand = top_up(rater, unanswered, ahead=ahead, wait=wait)
        raters.save(rater)
    return hand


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
        quick.update(held[0], "expires")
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
    choice = choosing.last_seat(rater) if wait else choosing.choose(rater)
    if choice is None:
        return None
    rater.handed += 1
    lease = quick.new(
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
    return quick.insert(lease)


def _revive(lapsed: list[Assignment], expires: datetime) -> Assignment | None:
    """A lease that ran out, if its seat is still free. A claim would pass over its task."""
    for lease in lapsed:
        if lease.kind != Assignment.Kind.REPEAT and seats.take(lease.task_id, wait=False):
            lease.state, lease.seated, lease.expires = Assignment.State.OPEN, True, expires
            lease.save(update_fields=["state", "seated", "expires"])
            return lease
    return None
