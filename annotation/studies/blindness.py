"""Tells `benchmarks.visibility` whether raters may yet be shown a benchmark's images."""

from typing import Any

from annotation.models import Assignment, Study
from annotation.rating import seats
from benchmarks.models import Benchmark


def is_being_judged(benchmark: Benchmark, **_: Any) -> bool:
    """True while a study that is not closed has tasks left, or is an arena."""
    return any(
        study.arena
        or seats.any_free(study)
        or study.assignments.filter(state=Assignment.State.OPEN, seated=True).exists()
        for study in benchmark.studies.exclude(state=Study.State.CLOSED)
    )
