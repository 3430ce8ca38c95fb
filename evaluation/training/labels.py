"""Score boards, read as things to learn."""

from dataclasses import dataclass

from django.db.models import QuerySet

from benchmarks import permissions
from benchmarks.models import Benchmark, Score, Source


@dataclass(frozen=True)
class Scores:
    source: Source
    dimension: str

    @property
    def by_people(self) -> bool:
        return self.source.kind != Source.Kind.METRIC

    def of_outputs(self, *, public: bool = False) -> QuerySet[Score]:
        return self._values(public).filter(dimension=self.dimension, element=None)

    def of_elements(self, *, public: bool = False) -> QuerySet[Score]:
        """The source's, whatever it calls their dimension."""
        return self._values(public).exclude(element=None)

    def _values(self, public: bool) -> QuerySet[Score]:
        return permissions.scores(self.source, public=public).filter(state=Score.State.OK)


def boards(benchmark: Benchmark) -> dict[str, Scores]:
    """By name, those that score whole outputs."""
    found = {}
    for source in benchmark.sources.order_by("pk"):
        whole = source.scores.filter(active=True, element=None, state=Score.State.OK)
        for dimension in whole.order_by("dimension").values_list("dimension", flat=True).distinct():
            found[source.board_name(dimension)] = Scores(source, dimension)
    return found
