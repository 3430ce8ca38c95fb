"""Stores what a rater says of an assignment. Each function may be called twice to the same end."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from annotation import adjudication, consensus_boards, controls, raters, recording, seats, subjects
from annotation.labels import Label
from annotation.models import Assignment, Judgment, Rater, Task
from annotation.protocols.base import JSON, Subject
from benchmarks import observations, quick
from benchmarks.errors import UserError


@contextmanager
def storing(
    rater: Rater, assignment: Assignment, answer: JSON, seconds: float | None
) -> Iterator[None]:
    """Sending an answer again keeps the first. `seconds` is the browser's time on task.

    Use it in `quick.atomic` with the rater locked, and save them afterwards. The block's first
    query shares a trip with the answer's. It must wait for no task, since the answered one is held.
    """
    study = rater.study
    if assignment.state == Assignment.State.ANSWERED:
        yield
        return
    subject = Subject("", assignment.shown)
    if study.rules.reads_prompt:
        (subject,) = subjects.subjects(study, [assignment])
    answer = study.rules.validate(subject, answer)
    labels = study.rules.labels(subject, answer)
    _seat_late(rater, assignment)
    worked = _clock(rater, assignment)
    judgment = quick.new(
        Judgment,
        study_id=study.pk,
        assignment_id=assignment.pk,
        rater_id=rater.pk,
        task_id=assignment.task_id,
        answer=answer,
        labels=labels,
        seated=assignment.seated,
        seconds=worked if seconds is None else seconds,
    )
    origin = quick.insert_later(judgment)
    _update(assignment, state=Assignment.State.ANSWERED, seated=assignment.seated, reason="")
    _tally(rater, labels, 1)
    if rater.role == Rater.Role.EXPERT:
        controls.set_known(assignment.task, rater.name, labels)
    is_active, observed = _count(rater, assignment), recording.observations_later(study, labels)
    yield
    if is_active:
        facts = {"source_id": study.source_id, "judge_id": rater.judge_id, "origin": origin()}
        observations.record(observed(active=is_active(), **facts))


@transaction.atomic
def skip(rater: Rater, pk: UUID, reason: str, note: str = "") -> None:
    """The task goes to other raters, and does not come back to this one."""
    assignment = _locked(rater, pk)
    if assignment.state in (Assignment.State.ANSWERED, Assignment.State.SKIPPED):
        return
    if assignment.seated:
        seats.release(assignment.task_id)
    _update(assignment, state=Assignment.State.SKIPPED, seated=False, reason=reason, note=note)
    _clock(rater, assignment)
    raters.save(rater)


@transaction.atomic
def undo(rater: Rater, pk: UUID) -> None:
    """Open the rater's last assignment again. Its judgment stays, superseded."""
    assignment = _locked(rater, pk)
    if assignment.state == Assignment.State.OPEN:
        return
    if rater.last != assignment.pk:
        raise UserError("Only your last answer can be undone.")
    if rater.excluded or rater.role == Rater.Role.ARENA:
        raise UserError("This answer can no longer be undone.")
    if assignment.kind == Assignment.Kind.QUALIFICATION:
        raise UserError("An answer in the qualification round cannot be undone.")
    if judgment := assignment.judgments.filter(superseded=False).first():
        judgment.superseded = True
        judgment.save(update_fields=["superseded"])
        _retract(rater, assignment, judgment)
        _tally(rater, [Label(*row) for row in judgment.labels], -1)
    else:
        _seat_late(rater, assignment)
    _update(assignment, state=Assignment.State.OPEN, seated=assignment.seated, reason="", note="")
    rater.last = None
    raters.save(rater)
    transaction.on_commit(lambda: consensus_boards.mark_stale(rater.study))


def assignment_of(rater: Rater, pk: UUID) -> Assignment:
    for assignment in quick.select(Assignment, "id = %s", pk.hex):
        if assignment.rater_id == rater.pk:
            return assignment
    raise Assignment.DoesNotExist


def _count(rater: Rater, assignment: Assignment) -> Callable[[], bool] | None:
    """None if the answer gives no observations. Else what tells whether they are active."""
    study, task = rater.study, assignment.task_id
    if rater.role == Rater.Role.ADJUDICATOR:
        first = adjudication.settle(study, task)
        return lambda: first
    if not assignment.seated:
        return (lambda: True) if rater.role == Rater.Role.ARENA else None
    counted = seats.count_judged(task, 1)

    def examined() -> bool:
        ((full, dispute),) = counted()
        if (active := dispute != Task.Dispute.SETTLED) and full:
            adjudication.examine(study, task, dispute)
        return bool(active)

    return examined


def _retract(rater: Rater, assignment: Assignment, judgment: Judgment) -> None:
    study = rater.study
    if rater.role == Rater.Role.EXPERT:
        controls.forget(assignment.task, rater.name)
    elif rater.role == Rater.Role.ADJUDICATOR:
        adjudication.unsettle(study, judgment)
    elif assignment.seated:
        seats.count_judged(assignment.task_id, -1)
        adjudication.reconsider(study, [assignment.task_id])
    observations.set_active(study.source_id, [judgment.pk], False)


def _locked(rater: Rater, pk: UUID) -> Assignment:
    raters.lock(rater)
    return assignment_of(rater, pk)


def _seat_late(rater: Rater, assignment: Assignment) -> None:
    """A lease without a seat, such as one that ran out, takes one if the task still has room."""
    wants = rater.role == Rater.Role.INVITED and assignment.kind != Assignment.Kind.REPEAT
    if wants and not assignment.seated and not rater.excluded:
        assignment.seated = seats.take(assignment.task_id, wait=True)


def _update(assignment: Assignment, **fields: object) -> None:
    vars(assignment).update(fields)
    quick.update(assignment, *fields)


def _clock(rater: Rater, assignment: Assignment) -> float:
    """Add the time since the rater's last sign of life. More than a lease's length is a break."""
    now = timezone.now()
    spent = (now - max(rater.seen, assignment.created)).total_seconds()
    spent = min(max(spent, 0), 60 * rater.study.lease_minutes)
    rater.seen, rater.last = now, assignment.pk
    rater.seconds += spent
    return spent


def _tally(rater: Rater, labels: Sequence[Label], change: int) -> None:
    rater.answered += change
    if rater.study.rules.has_sides:
        rater.left += change * (labels[0].value == "a")
        rater.right += change * (labels[0].value == "b")
