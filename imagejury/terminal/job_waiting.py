"""Lets a command wait for a job, with a progress bar."""

from imagejury.core import jobs
from imagejury.core.errors import UserError
from imagejury.core.models import Job
from imagejury.terminal import progress_bars


def wait_for(job: Job, label: str) -> None:
    """Does the work here unless a worker has it, and raises if it does not end well."""
    with progress_bars.ProgressBars() as bars:
        jobs.finish(job, lambda done, total: bars(f"{label}, {total:,} steps", done, total))
    if job.state != Job.State.DONE:
        raise UserError(job.error or "It was cancelled.")
