from typing import Any

from django.apps import AppConfig


class LeaderboardConfig(AppConfig):
    name = "leaderboard"

    def ready(self) -> None:
        from benchmarks import jobs, observations

        jobs.tick.connect(_queue_stale)
        observations.settle.connect(_settle)


# These import late, so that a command which touches no board does not wait for SciPy to load.
def _queue_stale(**_: Any) -> None:
    from leaderboard import refresh

    refresh.queue_stale()


def _settle(benchmark: Any, **_: Any) -> None:
    from leaderboard import refresh

    refresh.settle(benchmark)
