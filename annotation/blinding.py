"""Keeps public pages from telling raters which model made an image that they may yet judge."""

from annotation.models import Assignment, Study
from annotation.rating import seats
from benchmarks import permissions
from benchmarks.models import Benchmark


def is_blind(benchmark: Benchmark, user: permissions.Visitor) -> bool:
    """True while a study has tasks left. Those who run the benchmark always see the names."""
    if benchmark.simulated or permissions.manages(user, benchmark):
        return False
    return any(
        study.arena
        or seats.any_free(study)
        or study.assignments.filter(state=Assignment.State.OPEN, seated=True).exists()
        for study in benchmark.studies.exclude(state=Study.State.CLOSED)
    )
