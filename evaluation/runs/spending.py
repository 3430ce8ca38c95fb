"""Holds a job's calls to judges within its budget, and records what they cost."""

from collections.abc import Sequence

from django.db.models import F

from evaluation.judging import judges
from evaluation.judging.session import Session, Usage
from evaluation.models import Paying
from imagejury.core import jobs
from imagejury.core.errors import UserError


def session(job: Paying) -> Session:
    row = type(job)._default_manager.filter(pk=job.pk)
    holder = job.holder

    def paid(input_tokens: int, output_tokens: int) -> None:
        row.update(
            calls=F("calls") + 1,
            input_tokens=F("input_tokens") + input_tokens,
            output_tokens=F("output_tokens") + output_tokens,
        )
        # A cancelled job stops at once, since the rest of its batch would cost money.
        if not row.filter(holder=holder).exists():
            raise UserError("It was cancelled.")

    usage = Usage(job.calls, job.input_tokens, job.output_tokens)
    return Session(budget=job.budget, usage=usage, paid=paid, retry_before=job.retried)


def batch_size(names: Sequence[str]) -> int:
    """Size a batch to keep each judge busy, and to take the slowest about `jobs.TURN_SECONDS`."""
    sizes = [
        min(8 * each.concurrency, int(jobs.TURN_SECONDS / each.delay) if each.delay else 512)
        for each in map(judges.named, names)
    ]
    return max(min(sizes), 1)
