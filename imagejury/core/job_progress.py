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
    def __init__(self, job: Job) -> None:
        self.held = type(job)._default_manager.filter(pk=job.pk, holder=job.holder)
        self.phase, self.written = "", 0.0
        self.depth = len(connection.atomic_blocks)

    def __call__(self, phase: str, done: int, total: int) -> None:
        due = phase != self.phase or time.monotonic() - self.written > _GAP_SECONDS
        # From inside a transaction no page would see it, and the lease could not be renewed.
        if due and len(connection.atomic_blocks) == self.depth:
            self.phase, self.written = phase, time.monotonic()
            self.update(phase=phase, done=done, total=total)

    def update(self, **fields: Any) -> None:
        """Also renews the lease, which nothing else can while SQLite is in a long transaction."""
        due = timezone.now() + timedelta(seconds=jobs.LEASE_SECONDS)
        if not self.held.update(due=due, **fields):
            raise JobLost
