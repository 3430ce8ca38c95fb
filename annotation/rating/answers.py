"""Stores a rater's answers, skips and undos. Sending any of them twice changes nothing."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext

from annotation import events
from annotation.models import Assignment, Judgment, Rater, Study, Task
from annotation.protocols.base import Subject
from annotation.protocols.labels import Label
from annotation.rating import languages, leases, payloads
from annotation.review import adjudication, consensus_boards, controls, screening
from annotation.seating import raters, recording, seats, work_days
from benchmarks import code_names, observations
from benchmarks.models import Model, StaleMark
from imagejury.core import sql
from imagejury.core.errors import UserError
from imagejury.core.json_values import JSON
from imagejury.core.throttle import Limit

ARENA_VOTES = Limit("arena votes", 30, 60)
_OUTPUTS = "SELECT id, prompt_id, model_id FROM benchmarks_output WHERE "


class Answered(NamedTuple):
    """Who answered what, and what they are to rate next."""

    rater: Rater
    assignment: Assignment
    leased: leases.OpenAssignments
    payloads: list[JSON]


class _Stored(NamedTuple):
    """A judgment whose statements are queued, with the rows that will come back from them."""

    labels: list[Label]
    id: sql.Rows
    task: sql.Rows
    compared: sql.Rows
    set_aside: str


def store_answer(
    token: str,
    assignment_id: UUID,
    answer: JSON,
    *,
    seconds: float | None = None,
    edition: int | None = None,
    ahead: int = 0,
    address: str = "",
) -> Answered:
    """Store an answer and lease the rater's next task, in one transaction.

    Sending an answer again keeps the first. `seconds` is the browser's time on the task, and
    `edition` the one that it showed.

    All code that locks raters and tasks does so in this order, which rules out deadlocks:

    1. The rater's row, so that one rater's requests take turns.
    2. Tasks that it waits for: here only the answered one. Code that needs several, as excluding a
       rater does, takes them in the order of their ids.
    3. Any further task, or a prompt to draw tasks for, only if it is free (SKIP LOCKED).

    So whatever might wait for a second task comes after the commit.
    """
    with sql.atomic():
        rater, held = raters.lock_by_token(token)
        limit_arena_votes(rater, address)
        study = rater.study
        assignment = next((each for each in held if each.pk == assignment_id), None)
        assignment = assignment or _assignment_of(rater, assignment_id)
        is_new = assignment.state != Assignment.State.ANSWERED
        if is_new and _may_know_the_models(rater, assignment):
            raise UserError(gettext("This prompt has left the voting. That vote does not count."))
        stored = _store_judgment(rater, assignment, answer, seconds, edition) if is_new else None
        # The next task is claimed before those rows are read, so both share one round trip.
        needs_review = screening.needs_review(rater, assignment)
        leased = leases.NONE if needs_review else leases.top_up(rater, held, ahead=ahead)
        if stored:
            _record_observations(rater, assignment, stored)
        raters.save(rater)
        sql.only_reads_follow()
        shown = payloads.of_assignments(study, leased.assignments)

    if needs_review:
        screening.review(rater)
    consensus_boards.mark_stale(study)
    if not leased.assignments:
        leased = leases.lease_next(rater, ahead=ahead)
        shown = payloads.of_assignments(study, leased.assignments)
    return Answered(rater, assignment, leased, shown)


def limit_arena_votes(rater: Rater, address: str) -> None:
    if address and rater.role == Rater.Role.ARENA:
        ARENA_VOTES.insist(address)


def skip(rater: Rater, pk: UUID, reason: str, note: str = "") -> None:
    """Give the task up. It goes to other raters, and does not come back to this one.

    A report does not say which image offends, so its reporter is spared the whole prompt.
    """
    with transaction.atomic():
        assignment = _lock_assignment(rater, pk)
        if assignment.state in (Assignment.State.ANSWERED, Assignment.State.SKIPPED):
            return
        if assignment.seated:
            seats.release(assignment.task_id)
        skipped = {"state": Assignment.State.SKIPPED, "seated": False, "reviewed": False}
        _update(assignment, reason=reason, note=note, **skipped)
        rater.last = assignment.pk
        work_days.add_time(rater, assignment.created)
        raters.save(rater)
        if reason == Assignment.Reason.OFFENSIVE:
            rater.avoided = [*(rater.avoided or ()), assignment.task.prompt_id]
            rater.save(update_fields=["avoided"])
        if reason != Assignment.Reason.SKIP:
            events.image_reported.send_robust(None, assignment=assignment)
    if reason == Assignment.Reason.OFFENSIVE:
        held = rater.assignments.filter(state=Assignment.State.OPEN)
        seats.recall(held.filter(task__prompt__in=rater.avoided or ()))


@transaction.atomic
def undo(rater: Rater, pk: UUID) -> None:
    """Open the rater's last assignment again. Its judgment stays, superseded."""
    assignment = _lock_assignment(rater, pk)
    if assignment.state == Assignment.State.OPEN:
        return
    if rater.last != assignment.pk:
        raise UserError(gettext("Only your last answer can be undone."))
    study, in_crowd = rater.study, rater.role in Rater.CROWD
    if study.state == Study.State.PAUSED and in_crowd:
        raise UserError(gettext("This study is paused, so your last answer stays as it is."))
    stands = _is_late(rater) or rater.excluded or rater.role == Rater.Role.ARENA
    # Over their share, they would not be given the task again.
    if (
        stands
        or assignment.task.withdrawn
        or (in_crowd and rater.answered > (study.max_tasks or inf))
    ):
        raise UserError(gettext("This answer can no longer be undone."))
    if assignment.kind == Assignment.Kind.QUALIFICATION:
        raise UserError(gettext("An answer in the qualification round cannot be undone."))
    if judgment := assignment.judgments.filter(superseded=False).first():
        judgment.superseded = True
        judgment.save(update_fields=["superseded"])
        _retract(rater, assignment, judgment)
        work_days.add(rater, judgment.created, -1)
        _count_for_rater(rater, [Label(*row) for row in judgment.labels], -1)
    else:
        _seat_late(rater, assignment)
    if assignment.reason == Assignment.Reason.OFFENSIVE:
        rater.avoided = [pk for pk in rater.avoided or () if pk != assignment.task.prompt_id]
        rater.save(update_fields=["avoided"])
    _update(assignment, state=Assignment.State.OPEN, seated=assignment.seated, reason="", note="")
    rater.last = None
    raters.save(rater)
    transaction.on_commit(lambda: consensus_boards.mark_stale(rater.study))


def _validate(rater: Rater, assignment: Assignment, answer: JSON) -> tuple[JSON, list[Label]]:
    """Check an answer against the protocol, and return it as it is stored, with its labels."""
    protocol, subject = rater.study.configured_protocol, Subject("", assignment.shown)
    if protocol.reads_prompt:
        (subject,) = payloads.subjects(rater.study, [assignment])
    answer = protocol.validate(subject, answer)
    return answer, protocol.labels(subject, answer)


def _may_know_the_models(rater: Rater, assignment: Assignment) -> bool:
    """Whether a visitor's screen is from before its prompt left the voting, and was named."""
    if rater.role != Rater.Role.ARENA or assignment.state == Assignment.State.OPEN:
        return False
    return rater.study.source.undealt.filter(pk=assignment.task.prompt_id).exists()


def _is_late(rater: Rater) -> bool:
    return rater.study.state == Study.State.CLOSED and rater.role in Rater.CROWD


def _take_place(rater: Rater, assignment: Assignment) -> str:
    """Settle the answer's seat. Returns why its judgment is set aside, if it is."""
    if rater.role == Rater.Role.ADJUDICATOR:
        first = adjudication.settle(rater.study, assignment.task_id)
        return Judgment.SetAside.NO if first else Judgment.SetAside.OVERRULED
    if not _is_late(rater):
        _seat_late(rater, assignment)
        rater.spent += assignment.state == Assignment.State.EXPIRED and not assignment.seated
        return Judgment.SetAside.NO
    if assignment.seated:
        seats.release(assignment.task_id)
    assignment.seated = False
    return Judgment.SetAside.LATE


def _store_judgment(
    rater: Rater, assignment: Assignment, answer: JSON, seconds: float | None, edition: int | None
) -> _Stored:
    """Write the judgment, close its assignment, and count it for its rater and its task."""
    answer, labels = _validate(rater, assignment, answer)
    set_aside = _take_place(rater, assignment)
    rater.last = assignment.pk
    worked = work_days.add_time(rater, assignment.created, answers=1)
    judgment = sql.new(
        Judgment,
        study_id=rater.study_id,
        assignment_id=assignment.pk,
        rater_id=rater.pk,
        task_id=assignment.task_id,
        answer=answer,
        labels=labels,
        seated=assignment.seated,
        set_aside=str(set_aside),
        edition=min(edition or rater.study.edition, rater.study.edition),
        language=languages.translation_shown(rater.study),
        seconds=worked if seconds is None else seconds,
    )
    judgment_id = sql.insert_later(judgment)
    _update(assignment, state=Assignment.State.ANSWERED, seated=assignment.seated, reason="")
    _count_for_rater(rater, labels, 1)
    if rater.role == Rater.Role.EXPERT:
        controls.set_known(assignment.task, rater.name, labels)
    elif rater.role == Rater.Role.ARENA:
        code_names.note_vote(Model.objects.filter(outputs__in=assignment.shown))
    task = seats.count_judged(assignment.task_id, int(assignment.seated))
    compared: sql.Rows = []
    if outputs := recording.compared_outputs(labels):
        among, ids = sql.among("id", outputs)
        compared = sql.rows_later(_OUTPUTS + among, ids)
    return _Stored(labels, judgment_id, task, compared, set_aside)


def _record_observations(rater: Rater, assignment: Assignment, stored: _Stored) -> None:
    """Turn a judgment's labels into observations. Those that do not count are stored inactive."""
    study, active = rater.study, not stored.set_aside
    needs_no_seat = rater.role in (Rater.Role.ADJUDICATOR, Rater.Role.ARENA)
    if not (assignment.seated or needs_no_seat or stored.set_aside):
        return
    for judged, quota, dispute in stored.task if assignment.seated else ():
        if active := dispute != Task.Dispute.SETTLED:
            adjudication.check_for_dispute(study, assignment.task_id, judged, quota, dispute)
    facts = {"observer_id": rater.observer_id, "origin": stored.id[0][0], "active": active}
    new = recording.observations_of(
        study, stored.labels, stored.compared, source_id=study.source_id, **facts
    )
    recording.set_aside_uncounted(study, rater, new)
    for observation in new:
        sql.insert(observation)
    sql.insert(sql.new(StaleMark, source_id=study.source_id))


def _assignment_of(rater: Rater, pk: UUID) -> Assignment:
    for assignment in sql.select(Assignment, "id = %s", pk.hex):
        if assignment.rater_id == rater.pk:
            return assignment
    raise Assignment.DoesNotExist


def _retract(rater: Rater, assignment: Assignment, judgment: Judgment) -> None:
    study = rater.study
    seats.count_judged(assignment.task_id, -int(assignment.seated))
    if rater.role == Rater.Role.EXPERT:
        controls.forget(assignment.task, rater.name)
    elif rater.role == Rater.Role.ADJUDICATOR:
        adjudication.unsettle(study, judgment)
    elif assignment.seated:
        adjudication.recheck_disputes(study, [assignment.task_id])
    observations.set_active(study.source_id, [judgment.pk], False)


def _lock_assignment(rater: Rater, pk: UUID) -> Assignment:
    raters.lock(rater)
    return _assignment_of(rater, pk)


def _seat_late(rater: Rater, assignment: Assignment) -> None:
    """Give a seat to a lease that has none, such as one that ran out, if the task has room."""
    wants = rater.role == Rater.Role.INVITED and assignment.kind != Assignment.Kind.REPEAT
    if wants and not assignment.seated and not rater.excluded:
        assignment.seated = seats.take(assignment.task_id, wait=True)


def _update(assignment: Assignment, **fields: object) -> None:
    vars(assignment).update(fields)
    sql.update(assignment, *fields)


def _count_for_rater(rater: Rater, labels: Sequence[Label], change: int) -> None:
    rater.answered += change
    if rater.study.configured_protocol.has_sides:
        vote = next((each.value for each in labels if each.rival is not None), None)
        rater.left += change * (vote == "a")
        rater.right += change * (vote == "b")
