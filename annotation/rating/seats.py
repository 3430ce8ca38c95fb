"""Takes and releases seats. A task has `quota` of them, and an answer counts only from a seat.

Every change is one conditional UPDATE, and a check constraint holds `judged <= taken <= quota`.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Greatest
from django.utils import timezone

from annotation.models import Assignment, Rater, Study, Task, counted_judgments
from imagejury.core import sql


class Claimed(NamedTuple):
    task: int
    prompt: int
    outputs: list[int]
    position: int


# The scalar subquery is always one probe of a unique index. Postgres may plan NOT EXISTS as a hash
# of all the rater's assignments instead.
_CLAIM = """
UPDATE annotation_task SET taken = taken + 1 WHERE id = (
  SELECT id FROM annotation_task t
  WHERE study_id = %s AND taken < quota AND NOT withdrawn AND {where} AND (
    SELECT 1 FROM annotation_assignment a
    WHERE a.task_id = t.id AND a.rater_id = %s AND NOT (a.kind = 'repeat')
  ) IS NULL
  ORDER BY {order} LIMIT 1{lock}
) RETURNING id, prompt_id, CAST(outputs AS TEXT), position
"""


def claim(rater: Rater, *, after: int = -1, pair: str = "", wait: bool = False) -> Claimed | None:
    """Take a seat in the first task past `after` that the rater has not had.

    With a `pair` of models, in its least taken task instead. Tasks that another request is
    touching are passed over, unless `wait`. Call it in `sql.atomic`.
    """
    query = _CLAIM.format(
        where="pair = %s" if pair else "position > %s",
        order="taken, position" if pair else "position",
        lock=sql.locking(wait=wait),
    )
    for task, prompt, outputs, position in sql.rows(query, rater.study_id, pair or after, rater.pk):
        return Claimed(task, prompt, json.loads(outputs), position)
    return None


def any_free(study: Study) -> bool:
    return study.tasks.filter(taken__lt=F("quota"), withdrawn=False).exists()


def take(task_id: int, *, wait: bool) -> bool:
    """Take a seat in this task if one is free. Without `wait`, a locked task counts as full."""
    free = Task.objects.filter(pk=task_id, taken__lt=F("quota"), withdrawn=False)
    if not wait and not free.select_for_update(no_key=True, skip_locked=True).values("pk"):
        return False
    return bool(free.update(taken=F("taken") + 1))


def release(task_id: int) -> None:
    Task.objects.filter(pk=task_id).update(taken=F("taken") - 1)


def count_judged(task_id: int, change: int) -> Callable[[], sql.Rows]:
    """Change a task's count of judgments. The result tells whether it is full, and its dispute."""
    query = "UPDATE annotation_task SET judged = judged + %s WHERE id = %s"
    return sql.rows_later(query + " RETURNING judged >= quota, dispute", change, task_id)


def expire_leases(study: Study) -> int:
    """Free the seats of leases that ran out. Needed only once no other seat is free."""
    late = study.assignments.filter(state=Assignment.State.OPEN, expires__lt=timezone.now())
    expired = 0
    for pk, rater in late.filter(seated=True).values_list("pk", "rater")[:200]:
        with transaction.atomic():
            # Lock the rater and check again, since an answer to this lease may be arriving.
            list(Rater.objects.select_for_update(no_key=True).filter(pk=rater).values("pk"))
            if lease := late.filter(pk=pk, seated=True).first():
                late.filter(pk=pk).update(state=Assignment.State.EXPIRED, seated=False)
                release(lease.task_id)
                expired += 1
    return expired


def vacate(rater: Rater) -> list[int]:
    """Give up all the rater's seats, before they are marked excluded. Returns the tasks."""
    leases = rater.assignments.filter(state=Assignment.State.OPEN)
    taken = Counter(leases.filter(seated=True).values_list("task", flat=True))
    leases.update(state=Assignment.State.EXPIRED, seated=False)
    judged = Counter(counted_judgments(rater.judgments.all()).values_list("task", flat=True))
    tasks = in_lock_order(taken + judged)
    for task in tasks:
        Task.objects.filter(pk=task).update(
            taken=F("taken") - taken[task] - judged[task], judged=F("judged") - judged[task]
        )
    return tasks


def reseat(rater: Rater) -> list[int]:
    """Undo `vacate`. A task that has filled up meanwhile gains a seat."""
    tasks = in_lock_order(counted_judgments(rater.judgments.all()).values_list("task", flat=True))
    for task in tasks:
        Task.objects.filter(pk=task).update(
            quota=Greatest("quota", F("taken") + 1), taken=F("taken") + 1, judged=F("judged") + 1
        )
    return tasks


def in_lock_order(tasks: Iterable[int]) -> list[int]:
    """Sort tasks into the order in which they must be locked. See `answers.store_answer`."""
    return list(Task.objects.filter(pk__in=tasks).order_by("position").values_list("pk", flat=True))
