"""A rater's turn: one answer stored, and the next task leased.

Nearly always that is one transaction of three trips: to read the rater, to store the answer and
claim a task, and to write what follows from both.
"""

from uuid import UUID

from annotation import answers, consensus_boards, leases, raters, replies, screening
from annotation.models import Assignment, Rater, Study
from annotation.protocols.base import JSON
from benchmarks import quick

_RATERS = "(SELECT {} FROM annotation_rater WHERE token_hash = %s)"


class Turn:
    """Make it and call `answer` in `quick.atomic`. Call `reply` after the commit."""

    def __init__(self, token: str) -> None:
        """Raises `Rater.DoesNotExist`."""
        digest = raters.digest(token)
        found = quick.select_later(Rater, "token_hash = %s", digest, lock=True)
        studies = quick.select_later(Study, f"id = {_RATERS.format('study_id')}", digest)
        where = f"rater_id = {_RATERS.format('id')} AND {leases.UNANSWERED}"
        self.unanswered = quick.select(Assignment, where, digest)
        if not (known := found()):
            raise Rater.DoesNotExist
        (self.rater,), (self.rater.study,) = known, studies()

    def answer(self, pk: UUID, answer: JSON, seconds: float | None = None, ahead: int = 0) -> None:
        rater, hand = self.rater, leases.Hand([])
        held = next((each for each in self.unanswered if each.pk == pk), None)
        self.assignment, self.ahead = held or answers.assignment_of(rater, pk), ahead
        with answers.storing(rater, self.assignment, answer, seconds):
            self.due = screening.is_due(rater, self.assignment)
            if not self.due:
                hand = leases.top_up(rater, self.unanswered, ahead=ahead)
        raters.save(rater)
        quick.only_reads_follow()
        self.said = replies.about_hand(rater, hand) if hand.assignments else None

    def reply(self) -> JSON:
        """A review and the search for a last seat wait for other tasks' locks.

        That must not happen while the answered task is held.
        """
        if self.due:
            screening.review(self.rater, self.assignment)
        consensus_boards.mark_stale(self.rater.study)
        told = replies.about_answer(self.rater, self.assignment)
        return (self.said or replies.what_next(self.rater, self.ahead)) | told
