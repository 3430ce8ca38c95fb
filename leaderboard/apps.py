from typing import Any

from django.apps import AppConfig


class LeaderboardConfig(AppConfig):
    name = "leaderboard"

    def ready(self) -> None:
        from benchmarks import observations
        from benchmarks.corrections import signals
        from imagejury.core import jobs
        from leaderboard import corrections

        jobs.tick.connect(_queue_stale)
        observations.settle.connect(_settle)
        observations.outputs_added.connect(_steer_again)
        signals.describing.connect(corrections.describe)
        signals.hiding.connect(corrections.describe_hiding)
        signals.merging.connect(corrections.merge)
        signals.renamed.connect(corrections.rename)
        signals.corrected.connect(corrections.withhold)


def _steer_again(benchmark: Any, **_: Any) -> None:
    """The refresh that follows gives a new model its share of an adaptive study's votes."""
    from benchmarks.observations import mark_changed

    mark_changed(benchmark.studies.filter(sampling="adaptive").values_list("source", flat=True))


# These import late, so that a command which touches no board does not wait for SciPy to load.
def _queue_stale(**_: Any) -> None:
    from leaderboard.boards import refresh

    refresh.queue_stale()


def _settle(benchmark: Any, **_: Any) -> None:
    from leaderboard.boards import refresh

    refresh.settle(benchmark)
