"""Keeps public pages from telling raters which model made an image that they may yet judge."""

from django.db.models import F

from annotation.models import Study, Task
from benchmarks import access
from benchmarks.models import Benchmark


def is_blind(benchmark: Benchmark, user: access.Visitor) -> bool:
    """True while a study has tasks left. Those who run the benchmark always see the names."""
    if benchmark.simulated or access.manages(user, benchmark):
        return False
    running = benchmark.studies.exclude(state=Study.State.CLOSED)
    return any(
        Task.objects.filter(study=study, judged__lt=F("quota")).exists() for study in running
    )
