"""Score boards, read as things to learn."""

from dataclasses import dataclass

from django.db.models import QuerySet

from benchmarks.models import Benchmark, Score, Source
from benchmarks.visibility import Visible


@dataclass(frozen=True)
class Scores:
    visible: Visible
    source: Source
    dimension: str

    @property
    def by_people(self) -> bool:
        return self.source.kind != Source.Kind.METRIC

    def of_outputs(self) -> QuerySet[Score]:
        return self._values().filter(dimension=self.dimension, element=None)

    def of_elements(self) -> QuerySet[Score]:
        """The source's, whatever it calls their dimension."""
        return self._values().exclude(element=None)

    def _values(self) -> QuerySet[Score]:
        return self.visible.scores(self.source).filter(state=Score.State.OK)


def boards(benchmark: Benchmark) -> dict[str, Scores]:
    """By name, those that score whole outputs."""
    found = {}
    for source in benchmark.sources.order_by("pk"):
        whole = source.scores.filter(active=True, element=None, state=Score.State.OK)
        for dimension in whole.order_by("dimension").values_list("dimension", flat=True).distinct():
            found[source.board_name(dimension)] = Scores(
                Visible.everything(benchmark), source, dimension
            )
    return found
