"""The progress of a job that is one long step, as an import or an export is."""

import time
from datetime import timedelta
from typing import Any

from django.db import connection
from django.utils import timezone

from imagejury.core import jobs
from imagejury.core.models import Job

_GAP_SECONDS = 0.5


class JobLost(Exception):
    """The job was cancelled, or another worker has it now."""


class JobProgress:
    """Writes a job's phase and counts to its row. Raises JobLost once the job is not ours."""

    def __init__(self, job: Job) -> None:
        self.held = type(job)._default_manager.filter(pk=job.pk, holder=job.holder)
        self.phase, self.written = "", 0.0
        self.depth = len(connection.atomic_blocks)

    def __call__(self, phase: str, done: int, total: int) -> None:
        due = phase != self.phase or time.monotonic() - self.written > _GAP_SECONDS
        # Inside a transaction, no page would see the write, and its lock would block the thread
        # that renews the lease.
        if due and len(connection.atomic_blocks) == self.depth:
            self.phase, self.written = phase, time.monotonic()
            self.update(phase=phase, done=done, total=total)

    def update(self, **fields: Any) -> None:
        """Write the fields and renew the lease.

        No other thread can renew it while SQLite is in a long transaction.
        """
        due = timezone.now() + timedelta(seconds=jobs.LEASE_SECONDS)
        if not self.held.update(due=due, **fields):
            raise JobLost
