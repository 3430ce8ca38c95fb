"""Which boards a benchmark has."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.db.models import QuerySet

from benchmarks.files.findings import quoted
from benchmarks.former_names import FormerNames
from benchmarks.models import Benchmark, Preference, Score, Source
from benchmarks.visibility import Visible
from imagejury.core.errors import UserError
from leaderboard.boards.selection import Selection
from leaderboard.models import Board
from leaderboard.stats.recipe import UNRANKED

if TYPE_CHECKING:
    from evaluation.standards.registry import Official

_RETRIEVAL_MEASURES = {"p10": "Precision at 10", "rr": "Reciprocal rank"}


@dataclass(frozen=True)
class Entry:
    """One dimension of one source: a board, before any filter."""

    source: Source
    dimension: str

    @property
    def name(self) -> str:
        return self.source.board_name(self.dimension)

    @property
    def by_people(self) -> bool:
        return self.source.kind != Source.Kind.METRIC

    @property
    def retrieval_measure(self) -> str:
        """Its title, if its scores are computed from people's judgments of relevance."""
        is_imported = self.source.kind == Source.Kind.IMPORTED
        return _RETRIEVAL_MEASURES.get(self.name, "") * is_imported

    @property
    def better(self) -> str:
        return self.facts.get("better", "higher")

    @property
    def ranks(self) -> bool:
        return self.better != UNRANKED

    @property
    def facts(self) -> dict[str, str]:
        return dict(self.source.dimensions.get(self.dimension, {}))

    @property
    def about(self) -> str:
        return self.facts.get("about", "")

    @cached_property
    def official(self) -> "Official | None":
        """Set where its scores are those of the benchmark's standard's own scorer."""
        if not self.source.scorer:
            return None
        from evaluation.standards import registry  # Most boards do without all that it loads.

        return registry.of_source(self.source)

    @property
    def made_of(self) -> list[str]:
        """The dimensions whose observations it ranks."""
        is_main = self.official and self.dimension == self.source.main_dimension
        return list(self.official.scorer.pools if self.official and is_main else ()) or [
            self.dimension
        ]

    def has(self, table: type[Score] | type[Preference]) -> bool:
        return _rows(self.source, table).filter(dimension=self.dimension).exists()

    @property
    def of_whole_models(self) -> bool:
        """It has one figure a model, and no labels of outputs."""
        return not self.by_people and self.source.model_scores.exists() and not self.has(Score)

    @property
    def has_observations(self) -> bool:
        return self.has(Preference) or self.has(Score) or self.of_whole_models

    def key(self, selection: Selection) -> str:
        return digest(self.dimension, selection.query)


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def entries(benchmark: Benchmark) -> list[Entry]:
    """List the boards: people's first, then the metrics'."""
    return [entry for source in _sources(benchmark) for entry in entries_of(source)]


def listed(benchmark: Benchmark) -> list[Entry]:
    """List the boards as of the last refresh, which spares a page several queries a source."""
    stored = defaultdict(set)
    wholes = Board.objects.filter(source__benchmark=benchmark, selection="")
    for source_id, dimension in wholes.values_list("source", "dimension"):
        stored[source_id].add(dimension)
    return [
        entry
        for source in _sources(benchmark)
        for entry in _in_order(source, stored[source.pk]) or entries_of(source)
    ]


def entries_of(source: Source) -> list[Entry]:
    """List a source's boards. A study has them before its first answer, for pages to watch."""
    dimensions = {*_dimensions(source, Preference), *_dimensions(source, Score)}
    if source.kind == Source.Kind.STUDY or not dimensions:
        dimensions |= {source.main_dimension, *source.dimensions} - {""}
    if source.kind == Source.Kind.STUDY and not dimensions:
        dimensions = {source.main_dimension}
    return _in_order(source, dimensions)


def find(benchmark: Benchmark, name: str) -> Entry | None:
    for source in benchmark.sources.order_by("pk"):
        if name == source.name or name.startswith(f"{source.name}."):
            for entry in entries_of(source):
                # A form's first question may be a choice, whose options all have longer names.
                if entry.name == name or name == source.name:
                    return entry
    return None


def named(benchmark: Benchmark, name: str | None) -> Entry:
    """Find a board for a command. With no name, the official one or the first with observations."""
    known = entries(benchmark)
    if not known:
        raise UserError(
            f"{benchmark.slug} has no board yet. Import labels, open a study or run a metric."
        )
    if name is None:
        known.sort(key=lambda entry: not entry.official)
        return next((entry for entry in known if entry.has_observations), known[0])
    if entry := find(benchmark, FormerNames(benchmark).board(name)):
        return entry
    names = ", ".join(entry.name for entry in known)
    raise UserError(f"{benchmark.slug} has no board {quoted(name)}. Known: {names}.")


def visibility(benchmark: Benchmark) -> str:
    """A stamp of what is hidden, so that no board from before a change to that is served."""
    visible = Visible(benchmark)
    return digest(sorted(visible.hidden_splits), list(visible.hidden_models))


def _sources(benchmark: Benchmark) -> list[Source]:
    return sorted(benchmark.sources.all(), key=lambda s: (s.kind == Source.Kind.METRIC, s.pk))


def _in_order(source: Source, dimensions: set[str]) -> list[Entry]:
    def place(entry: Entry) -> tuple[bool, str, str]:
        return (
            entry.dimension != source.main_dimension,
            entry.facts.get("place", ""),
            entry.dimension,
        )

    return sorted((Entry(source, dimension) for dimension in dimensions), key=place)


def _rows(source: Source, table: type[Score] | type[Preference]) -> QuerySet[Any]:
    """A metric's other versions may have other dimensions, which give no board."""
    rows = table.objects.filter(source=source)
    return rows.filter(active=True) if source.kind == Source.Kind.METRIC else rows


def _dimensions(source: Source, table: type[Score] | type[Preference]) -> Iterator[str]:
    """Yield the dimensions by one step down the index each. DISTINCT would read every row."""
    names = _rows(source, table).order_by("dimension")
    name = names.values_list("dimension", flat=True).first()
    while name is not None:
        yield name
        name = names.filter(dimension__gt=name).values_list("dimension", flat=True).first()
