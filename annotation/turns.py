"""A rater's turn: one answer stored, and the next task leased.

Nearly always that is one transaction of three trips: to read the rater, to store the answer and
claim a task, and to write what follows from both. Several raters' turns can share all three.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

from annotation import (
    answers,
    consensus_boards,
    leases,
    raters,
    replies,
    screening,
    seats,
    subjects,
)
from annotation.models import Assignment, Rater, Study
from annotation.protocols.base import JSON
from benchmarks import quick

# Well under Postgres's `deadlock_timeout`, so that in a deadlock it is the group that gives way.
GROUP_WAITS_SECONDS = 0.25


class Sent(NamedTuple):
    token: str
    assignment: UUID
    body: dict[str, Any]  # The other arguments of `Turn.answer`.


class Turn:
    """Call `answer` in the `quick.atomic` in which it began, and `reply` after the commit."""

    def __init__(self, rater: Rater, unanswered: list[Assignment]) -> None:
        self.rater, self.unanswered = rater, unanswered
        self.hand, self.due = leases.Hand([]), False
        self.said: JSON | None = None

    def holds(self, pk: UUID) -> Assignment | None:
        return next((each for each in self.unanswered if each.pk == pk), None)

    def answer(self, pk: UUID, answer: JSON, seconds: float | None = None, ahead: int = 0) -> None:
        rater = self.rater
        self.assignment, self.ahead = self.holds(pk) or answers.assignment_of(rater, pk), ahead
        with answers.storing(rater, self.assignment, answer, seconds):
            self.due = screening.is_due(rater, self.assignment)
            if not self.due:
                self.hand = leases.top_up(rater, self.unanswered, ahead=ahead)
        raters.save(rater)

    @property
    def is_over(self) -> bool:
        """Whether `reply` has no need of the database."""
        return (
            self.said is not None
            and not consensus_boards.is_kept(self.rater.study)
            and not replies.tells_about_answer(self.rater, self.assignment)
        )

    def reply(self) -> JSON:
        """A review and the search for a last seat wait for other tasks' locks.

        That must not happen while the answered task is held.
        """
        if self.due:
            screening.review(self.rater, self.assignment)
        consensus_boards.mark_stale(self.rater.study)
        told = replies.about_answer(self.rater, self.assignment)
        return (self.said or replies.what_next(self.rater, self.ahead)) | told


def begin(token: str) -> Turn:
    """In `quick.atomic`. Raises `Rater.DoesNotExist`."""
    for turn in _begin([token], wait=True).values():
        return turn
    raise Rater.DoesNotExist


def end(turns: Iterable[Turn]) -> None:
    """The last thing in the transaction: reads what the raters' next tasks show."""
    by_study = defaultdict(list)
    for turn in turns:
        if turn.hand.assignments:
            by_study[turn.rater.study].append(turn)
    quick.only_reads_follow()
    for study, own in by_study.items():
        shown = iter(subjects.payloads(study, [each for t in own for each in t.hand.assignments]))
        for turn in own:
            payloads = list(islice(shown, len(turn.hand.assignments)))
            turn.said = replies.about_hand(turn.rater, turn.hand, payloads)


def take_together(group: Sequence[Sent]) -> list[Turn | None]:
    """Stores invited raters' answers to their unanswered leases, all or none, in one transaction.

    Gives None for any other answer, and for a rater who is busy. That one must go alone.
    """
    with quick.atomic():
        quick.give_up_waiting_after(GROUP_WAITS_SECONDS)
        begun = _begin([sent.token for sent in group], wait=False)
        turns: list[Turn | None] = []
        tasks, works = set(), []
        for sent in group:
            # One transaction's locks do not keep a rater's two answers apart.
            turn = begun.pop(raters.digest(sent.token), None)
            lease = turn and turn.rater.role == Rater.Role.INVITED and turn.holds(sent.assignment)
            if turn and lease:
                tasks.add(lease.task_id)
                works.append(partial(turn.answer, sent.assignment, **sent.body))
            turns.append(turn if lease else None)
        if len(works) > 1:  # Or one would wait for its task while another holds a claimed one.
            seats.lock(tasks)
        quick.together(works)
        end(filter(None, turns))
    return turns


def _begin(tokens: Iterable[str], *, wait: bool) -> dict[str, Turn]:
    """By the token's digest. Locks the raters."""
    among, digests = quick.among("token_hash", map(raters.digest, tokens))
    theirs = f"FROM annotation_rater WHERE {among}"
    found = quick.select_later(Rater, among + quick.locking(wait=wait), digests)
    studies = quick.select_later(Study, quick.within("id", f"SELECT study_id {theirs}"), digests)
    where = quick.within("rater_id", f"SELECT id {theirs}") + f" AND {leases.UNANSWERED}"
    unanswered = defaultdict(list)
    for lease in quick.select(Assignment, where, digests):
        unanswered[lease.rater_id].append(lease)
    by_id, turns = {study.pk: study for study in studies()}, {}
    for rater in found():
        rater.study = by_id[rater.study_id]
        turns[rater.token_hash] = Turn(rater, unanswered[rater.pk])
    return turns
