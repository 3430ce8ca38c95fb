"""Works out what each answer is found by, and what it adds to its rater's scores of the day.

Whatever changes a task's answers marks the task as `untallied`. So no answer waits for this, and
no page has to read a large study's answers.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from annotation.models import (
    IS_COMPLETE,
    Control,
    DayScore,
    Facet,
    Judgment,
    Rater,
    Scope,
    Study,
    Task,
    TaskScore,
)
from annotation.protocols.base import Protocol
from annotation.protocols.labels import Item, by_item
from annotation.review import counting, facets
from benchmarks.models import Output
from imagejury.core import bulk_rows, queue
from imagejury.core.bulk_delete import batches
from imagejury.core.json_values import JSON
from imagejury.core.models import QueueEntry

TALLY = queue.Kind("tally answers")
QUIET_SECONDS = 30
TASKS_AT_ONCE, TASKS_FOR_A_PAGE = 300, 40
SECONDS_FOR_A_PAGE, SECONDS_A_TURN = 0.05, 2
SCORES = ("compared", "agreed", "controls", "passed")

Tolerances = Mapping[str, float]


class _Answer(NamedTuple):
    pk: int
    task: int
    assignment: UUID
    rater: int
    answer: JSON
    labels: list[list[Any]]
    seated: bool
    superseded: bool
    revised: bool
    original: int | None
    set_aside: str
    review: str
    waiting: bool
    created: datetime
    has_labels: bool
    assignment__kind: str
    assignment__created: datetime
    rater__role: str
    rater__excluded: str
    rater__invite: int | None


def keep_up(study: Study) -> None:
    """Have a worker follow a study that has named people, or whose answers somebody has read."""
    if study.invites.exists() or study.facets.exists():
        TALLY.add([study.pk], after=QUIET_SECONDS)


def catch_up(studies: Iterable[Study]) -> int:
    """Tally what there is time for in a request. Returns how many tasks are left to a worker."""
    ends, left = time.monotonic() + SECONDS_FOR_A_PAGE, 0
    for study in studies:
        while time.monotonic() < ends and _some(study, TASKS_FOR_A_PAGE):
            pass
        if waiting := study.tasks.filter(untallied=True).count():
            TALLY.add([study.pk])
        left += waiting
    return left


def turn(lease: queue.Lease, entry: QueueEntry) -> bool:
    ends = time.monotonic() + SECONDS_A_TURN
    for study in Study.objects.filter(pk=entry.subject):
        while _some(study, TASKS_AT_ONCE):
            if time.monotonic() > ends:
                return True
            time.sleep(0.02)  # SQLite's lock goes to whoever asks next, which should be a rater.
    return False


def misses(given: Mapping[Item, float], known: Sequence[Any], near: Tolerances) -> int:
    """Count a control's labels that an answer has too far off."""
    labels = by_item(known, every=True).items()
    return sum(abs(given.get(item, value) - value) > near[item[0]] for item, value in labels)


def tolerances(protocol: Protocol) -> Tolerances:
    return defaultdict(float, {each.name: each.tolerance for each in protocol.dimensions})


def _some(study: Study, most: int) -> bool:
    """Tally the newest tasks that need it. It never waits for a lock, so it is in no deadlock."""
    due = study.tasks.filter(untallied=True).order_by("-pk")
    if not due.exists():
        return False
    with transaction.atomic():
        free: Any = {"no_key": True, "skip_locked": True}
        # Two tallies take turns by the study's scope, which no answer has to lock.
        if not Scope.objects.filter(study=study).select_for_update(**free).values("pk"):
            return False
        tasks = list(due.select_for_update(**free).values_list("pk", flat=True)[:most])
        _tally(Study.objects.select_related("source").get(pk=study.pk), tasks)
        Task.objects.filter(pk__in=tasks).update(untallied=False)
    return bool(tasks)


def _tally(study: Study, ids: list[int]) -> None:
    judgments = Judgment.objects.filter(task__in=ids, rater__observer__isnull=False)
    judgments = judgments.annotate(has_labels=counting.has_active_labels(study))
    given, known = defaultdict(list), defaultdict(list)
    for row in map(_Answer._make, judgments.values_list(*_Answer._fields)):
        given[row.task].append(row)
    for task, labels in Control.objects.filter(task__in=ids).values_list("task", "labels"):
        known[task].append(labels)
    tasks = Task.objects.filter(pk__in=ids)
    outputs = Output.objects.filter(prompt__in=tasks.values("prompt"))
    models = dict(outputs.values_list("pk", "model"))
    tasks = tasks.annotate(done=IS_COMPLETE)
    found: set[tuple[str, int]] = set()
    scores, near = {}, tolerances(study.configured_protocol)
    for task, shown, done, since in tasks.values_list("pk", "outputs", "done", "control_since"):
        shared = [facets.of_model(models[pk]) for pk in shown if pk in models]
        shared += [facets.COMPLETE] * done
        now = [each for each in given[task] if not each.superseded]
        first = [e for e in given[task] if not e.original and (e.revised or not e.superseded)]
        first = [each for each in first if each.assignment__kind != "repeat"]
        held_to_it = [each for each in first if not since or each.assignment__created > since]
        passed = _passed(held_to_it, known[task], near)
        agreed, agreed_at_first = (_agreement(each, near) for each in (now, first))
        for row in now:
            keys = [*shared, *_facets(study, row, models)]
            keys += [facets.DISAGREES] * (agreed.get(row.pk, 1) < 1)
            keys += [facets.MISSED] * (passed.get(row.original or row.pk) is False)
            found.update((key, row.pk) for key in keys)
        scores[task] = [
            [
                *(row.rater, timezone.localdate(row.created).isoformat()),
                *(int(row.pk in agreed_at_first), agreed_at_first.get(row.pk, 0)),
                *(int(row.pk in passed), int(passed.get(row.pk, 0))),
            ]
            for row in first
            if row.rater__invite and (row.pk in agreed_at_first or row.pk in passed)
        ]
    _store_facets(study, ids, found)
    _store_scores(scores)


def _facets(study: Study, row: _Answer, models: Mapping[int, int]) -> Iterator[str]:
    protocol, invited = study.configured_protocol, row.rater__role == Rater.Role.INVITED
    yield from facets.of_labels(row.labels, models, len(protocol.dimensions) > 1)
    yield from map(facets.of_flag, row.answer.get("flags", ()) if protocol.flags else ())
    drawn = invited and not row.review and _is_drawn(row.assignment, study.review_share)
    marks = {
        facets.WAITING: row.waiting or (drawn and row.seated and not row.rater__excluded),
        facets.WRITTEN: protocol.written(row.answer),
        facets.UNCOUNTED: row.rater__excluded or not row.has_labels,
        facets.LATE: row.set_aside == Judgment.SetAside.LATE,
        facets.ARENA: row.rater__role == Rater.Role.ARENA,
        facets.VERDICT: row.rater__role == Rater.Role.ADJUDICATOR,
        facets.CHANGED: row.original,
        row.review: row.review,
    }
    yield from (key for key, holds in marks.items() if holds)


def _is_drawn(assignment: UUID, share: float) -> bool:
    """By the site's secret, since raters know their assignments' ids."""
    if not share:
        return False
    return int(salted_hmac("review", assignment.bytes).hexdigest()[:8], 16) < share * 16**8


def _passed(rows: list[_Answer], known: list[Any], near: Tolerances) -> dict[int, bool]:
    """By judgment, whether it is some expert's answer to the control."""
    return {
        row.pk: any(not misses(by_item(row.labels, every=True), each, near) for each in known)
        for row in rows
        if known and row.rater__role == Rater.Role.INVITED
    }


def _agreement(rows: list[_Answer], near: Tolerances) -> dict[int, float]:
    """By judgment, the share of the other raters' labels that agree with it, if there are any."""
    own = {row.pk: by_item(row.labels) for row in rows if row.seated}
    counts = {row.pk for row in rows if not row.rater__excluded}
    said: dict[Item, Counter[float]] = defaultdict(Counter)
    for pk in own.keys() & counts:
        for item, value in own[pk].items():
            said[item][value] += 1
    found = {}
    for pk, labels in own.items():
        same = others = -len(labels) * (pk in counts)
        for item, value in labels.items():
            for theirs, times in said[item].items():
                others += times
                same += times * (abs(theirs - value) <= near[item[0]])
        if others:
            found[pk] = same / others
    return found


def _store_facets(study: Study, tasks: list[int], found: set[tuple[str, int]]) -> None:
    rows = Facet.objects.filter(judgment__in=Judgment.objects.filter(task__in=tasks).values("pk"))
    had = {(key, judgment): pk for pk, key, judgment in rows.values_list("pk", "key", "judgment")}
    for some in batches(had[each] for each in had.keys() - found):
        Facet.objects.filter(pk__in=some).delete()
    new = [(study.pk, *each) for each in sorted(found - had.keys())]
    bulk_rows.insert(Facet, ("study_id", "key", "judgment_id"), new)


def _store_scores(scores: dict[int, list[list[Any]]]) -> None:
    had = dict(TaskScore.objects.filter(task__in=scores).values_list("task", "rows"))
    changed = {task: rows for task, rows in scores.items() if rows != had.get(task, [])}
    change: dict[tuple[int, date], Counter[str]] = defaultdict(Counter)
    for task, now in changed.items():
        for sign, rows in ((-1, had.get(task, ())), (1, now)):
            for rater, day, *figures in rows:
                signed = {name: sign * each for name, each in zip(SCORES, figures, strict=True)}
                change[rater, date.fromisoformat(day)].update(signed)
    for some in batches(change, 400):
        near = DayScore.objects.filter(rater__in={r for r, _ in some}, day__in={d for _, d in some})
        stored = {
            (each.pop("rater"), each.pop("day")): each
            for each in near.values("rater", "day", *SCORES)
        }
        for key in stored.keys() & some:
            change[key].update(stored[key])
    DayScore.objects.bulk_create(
        (DayScore(rater_id=rater, day=day, **sums) for (rater, day), sums in change.items()),
        update_conflicts=True,
        unique_fields=["rater", "day"],
        update_fields=SCORES,
    )
    TaskScore.objects.bulk_create(
        (TaskScore(task_id=task, rows=rows) for task, rows in changed.items()),
        update_conflicts=True,
        unique_fields=["task"],
        update_fields=["rows"],
    )
