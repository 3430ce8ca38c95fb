"""Leases tasks to a rater as assignments, and says why when there are none."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from django.utils import timezone

from annotation.models import Assignment, Rater, Study, Task
from annotation.rating import next_task
from annotation.review import screening
from annotation.seating import raters, seats
from annotation.tasks import drawing
from benchmarks import code_names
from benchmarks.models import Output
from imagejury.core import sql

MOST_AHEAD = raters.LEASES_READ - 2
MOST_TRIES = 20


class Ending(StrEnum):
    """Why a rater is given no further task."""

    FINISHED = "finished"
    LIMIT = "limit"
    PAUSED = "paused"
    CLOSED = "closed"
    EXCLUDED = "excluded"
    SIGN_IN = "sign-in"


@dataclass(frozen=True)
class OpenAssignments:
    """The open assignments, oldest first; if there are none, the reason."""

    assignments: list[Assignment]
    ending: Ending | None = None


NONE = OpenAssignments([])


def lease_next(rater: Rater, *, ahead: int = 0) -> OpenAssignments:
    """Give the rater an open assignment and up to `ahead` more. Asking again gives the same."""
    leased = _lock_and_top_up(rater, ahead, wait=False)
    if rater.role != Rater.Role.INVITED:
        return leased
    if leased.ending is Ending.FINISHED and not rater.qualified:
        screening.end_qualification(rater)
        leased = _lock_and_top_up(rater, ahead, wait=False)
    if leased.ending is Ending.FINISHED:
        leased = _search_everywhere(rater)
    if leased.ending in (Ending.FINISHED, Ending.LIMIT, Ending.CLOSED):
        screening.finish(rater)
    return OpenAssignments([], Ending.EXCLUDED) if rater.excluded else leased


def _search_everywhere(rater: Rater) -> OpenAssignments:
    """Before sending a rater away, free lapsed seats, wait for locked ones and take held ones.

    Each step has its own transaction, so that it holds no other task while it waits.
    """
    seats.expire_leases(rater.study)
    for _ in range(MOST_TRIES):
        drew = drawing.draw(rater.study, without=rater.avoided or (), wait=True)
        leased = _lock_and_top_up(rater, 0, wait=True)
        if leased.ending is not Ending.FINISHED or not (drew or seats.take_back_for(rater)):
            break
    return leased


def top_up(
    rater: Rater, held: list[Assignment], *, ahead: int, wait: bool = False
) -> OpenAssignments:
    """Lease tasks until the rater has `1 + ahead`. Only with `wait` does it wait for a locked task.

    Call it in `sql.atomic`, with the rater locked, and save the rater afterwards.
    """
    study = rater.study
    if rater.excluded:
        return OpenAssignments([], Ending.EXCLUDED)
    if study.state != Study.State.OPEN and rater.role in Rater.CROWD:
        return OpenAssignments([], Ending(study.state))
    held = [each for each in held if each.state == Assignment.State.OPEN]
    if rater.role == Rater.Role.ARENA:
        if not (study.arena and study.benchmark.public):
            return OpenAssignments([], Ending.CLOSED)
        if study.sign_in and not rater.account_id:
            return OpenAssignments([], Ending.SIGN_IN)
        held = _without_private_models(study, held)
    expires = timezone.now() + timedelta(minutes=study.lease_minutes)
    if held and held[0].expires < expires - timedelta(seconds=30):
        held[0].expires = expires
        sql.update(held[0], "expires")
    cap = (study.max_tasks if rater.role in Rater.CROWD else None) or 2**31
    # Feedback on a qualification task decides whether there is a next one.
    while len(held) < (1 + ahead if rater.qualified else 1) and (
        (room := cap - rater.answered - len(held)) > 0
    ):
        new = [_lease(rater, each, expires) for each in next_task.choose(rater, room, wait=wait)]
        if not (new := new or ([] if held else _revive(rater, expires))):
            break
        held += new
    if held := held[: max(min(1 + ahead, cap - rater.answered), 0)]:
        return OpenAssignments(held)
    return OpenAssignments([], Ending.LIMIT if rater.answered >= cap else Ending.FINISHED)


def _without_private_models(study: Study, held: list[Assignment]) -> list[Assignment]:
    """End an arena's leases that show a model which has been made private since."""
    shown = Output.objects.filter(pk__in=[pk for each in held for pk in each.shown])
    barred = shown.filter(model__in=code_names.kept_out(study.benchmark))
    private = set(barred.values_list("pk", flat=True))
    ended = [each.pk for each in held if private.intersection(each.shown)]
    Assignment.objects.filter(pk__in=ended).update(state=Assignment.State.EXPIRED)
    return [each for each in held if each.pk not in ended]


def _lock_and_top_up(rater: Rater, ahead: int, wait: bool) -> OpenAssignments:
    with sql.atomic():
        raters.lock(rater)
        held = sql.select(Assignment, f"rater_id = %s AND {raters.HELD}", rater.pk)
        leased = top_up(rater, held, ahead=ahead, wait=wait)
        raters.save(rater)
    return leased


def _lease(rater: Rater, choice: next_task.Choice, expires: datetime) -> Assignment:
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


def _revive(rater: Rater, expires: datetime) -> list[Assignment]:
    """Reopen a lease that was taken back, if its task needs it. `seats.claim` never finds it."""
    if rater.role == Rater.Role.ARENA:
        return []
    lapsed = rater.assignments.filter(state=Assignment.State.EXPIRED, task__withdrawn=False)
    lapsed = lapsed.exclude(kind=Assignment.Kind.REPEAT).exclude(task__dispute=Task.Dispute.SETTLED)
    invited = rater.role == Rater.Role.INVITED
    for lease in lapsed.exclude(task__prompt__in=rater.avoided or ()).order_by("number"):
        if not invited or (rater.qualified and seats.take(lease.task_id, wait=False)):
            lease.state, lease.seated, lease.expires = Assignment.State.OPEN, invited, expires
            lease.save(update_fields=["state", "seated", "expires"])
            return [lease]
    return []
