"""Stores what a rater says of an assignment. Each function may be called twice to the same end."""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from annotation import adjudication, consensus_boards, controls, raters, screening, seats, subjects
from annotation.labels import Label
from annotation.models import Assignment, Judgment, Rater, Task
from annotation.protocols.base import JSON, Subject
from annotation.recording import as_observations
from benchmarks import observations, quick
from benchmarks.errors import UserError

_PROGRESS = ("answered", "seconds", "seen", "last", "left", "right")


def submit(rater: Rater, pk: UUID, answer: JSON, seconds: float | None = None) -> Assignment:
    """Sending an answer again keeps the first. `seconds` is the browser's time on task."""
    assignment = _store(rater, pk, answer, seconds)
    # After the commit: an exclusion locks many tasks, which must not happen while one is held.
    screening.review(rater, assignment)
    consensus_boards.mark_stale(rater.study)
    return assignment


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
    quick.update(rater, *_PROGRESS)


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
    quick.update(rater, *_PROGRESS)
    transaction.on_commit(lambda: consensus_boards.mark_stale(rater.study))


@transaction.atomic
def _store(rater: Rater, pk: UUID, answer: JSON, seconds: float | None) -> Assignment:
    assignment, study = _locked(rater, pk), rater.study
    if assignment.state == Assignment.State.ANSWERED:
        return assignment
    subject = Subject("", assignment.shown)
    if study.rules.reads_prompt:
        (subject,) = subjects.subjects(study, [assignment])
    answer = study.rules.validate(subject, answer)
    labels = study.rules.labels(subject, answer)
    _seat_late(rater, assignment)
    worked = _clock(rater, assignment)
    judgment = Judgment(
        study_id=study.pk,
        assignment_id=assignment.pk,
        rater_id=rater.pk,
        task_id=assignment.task_id,
        answer=answer,
        labels=labels,
        seated=assignment.seated,
        seconds=worked if seconds is None else seconds,
    )
    quick.insert(judgment)
    _update(assignment, state=Assignment.State.ANSWERED, seated=assignment.seated, reason="")
    _apply(rater, assignment, judgment, labels)
    _tally(rater, labels, 1)
    quick.update(rater, *_PROGRESS)
    return assignment


def _apply(rater: Rater, assignment: Assignment, judgment: Judgment, labels: list[Label]) -> None:
    study, active = rater.study, True
    if rater.role == Rater.Role.EXPERT:
        controls.set_known(assignment.task, rater.name, labels)
        return
    if rater.role == Rater.Role.ADJUDICATOR:
        active = adjudication.settle(study, assignment.task_id)
    elif assignment.seated:
        full, dispute = seats.count_judged(assignment.task_id, 1)
        active = dispute != Task.Dispute.SETTLED
        if full and active:
            adjudication.examine(study, assignment.task_id, dispute)
    elif rater.role != Rater.Role.ARENA:
        return
    facts = {"source_id": study.source_id, "judge_id": rater.judge_id, "origin": judgment.pk}
    observations.record(as_observations(study, labels, active=active, **facts))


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
    for assignment in quick.select(Assignment, "id = %s AND rater_id = %s", pk.hex, rater.pk):
        return assignment
    raise Assignment.DoesNotExist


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
