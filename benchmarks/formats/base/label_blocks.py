"""Reads a table of labels by columns where its rows are ordinary, and elsewhere row by row.

Both ways call the same functions on a cell, so they differ only in speed.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.files.blocks import Block, Distinct
from benchmarks.files.columns import Column
from benchmarks.files.rows import Row
from benchmarks.formats.base import row_records, vote_tables
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import (
    RATINGS,
    Labels,
    Record,
    ScoreRecord,
    VoteRecord,
    split_element,
)

#: So few ordinary rows in a run are read sooner one by one.
SHORTEST_RUN = 32
_SERIES = ("rater", "dimension", "metric", "version", "board")
_OF_BOTH = {*_SERIES, "id", "prompt", "split", "category"}
#: A table with any other field is read row by row.
OF_SCORES = {*_OF_BOTH, "model", "sample", "value", "state", "element"}
OF_VOTES = {*_OF_BOTH, "model_a", "model_b", "sample_a", "sample_b", "winner", *vote_tables.FLAGS}
OF_VOTES |= {"blind", "not_blind"}

Read = Callable[[Row], Any]
#: It yields the records that a row brings, and returns the value of a label's field.
Introduce = Callable[[Row], Generator[Record, None, Any]]


@dataclass
class ByColumns:
    kind: type[ScoreRecord] | type[VoteRecord]
    #: By a label's field, how it is read. None marks a row that is not ordinary.
    fields: dict[str, tuple[Distinct, Read]]
    #: These are asked of ordinary rows alone.
    subjects: dict[str, tuple[Distinct, Introduce]] = field(default_factory=dict)

    def only_where(self, column: str, is_ordinary: Callable[[Row, str], object]) -> None:
        self.fields[f"ordinary {column}"] = _each(column, lambda *at: is_ordinary(*at) or None)

    def read(
        self, items: Iterable[Block | Row], by_row: Callable[[Iterable[Row]], Iterator[Record]]
    ) -> Iterator[Record]:
        for kind, some in groupby(items, type):
            if kind is not Block:
                yield from by_row(some)  # type: ignore[arg-type]
                continue
            for block in some:
                assert isinstance(block, Block)
                yield from self._block(block, by_row)

    def _block(
        self, block: Block, by_row: Callable[[Iterable[Row]], Iterator[Record]]
    ) -> Iterator[Record]:
        columns = {name: each.tried(block, read) for name, (each, read) in self.fields.items()}
        odd = np.any([each.is_none() for each in columns.values()], axis=0)
        if self.kind is VoteRecord:
            odd |= _ambiguous(columns)
        ends = [0, *(np.flatnonzero(np.diff(odd)) + 1).tolist(), len(odd)]
        for span in (slice(*each) for each in pairwise(ends)):
            run, subjects = block.part(span), None
            if not odd[span.start] and len(run.lines) >= SHORTEST_RUN:
                subjects = yield from self._subjects(run)
            if subjects is None:
                yield from by_row(run.rows())
            else:
                own = {name: each.take(span) for name, each in columns.items()} | subjects
                yield Labels.in_file(self.kind, own, block.table.name, run.lines)

    def _subjects(self, run: Block) -> Generator[Record, None, dict[str, Column] | None]:
        found = {}
        for name, (each, introduce) in self.subjects.items():
            found[name], rows = each.unread(run)
            for row in rows:
                value = yield from introduce(row)
                each.values.append(None if row.faulty else value)
            if found[name].is_none().any():
                return None
        return found


def _ambiguous(columns: dict[str, Column]) -> NDArray[np.bool_]:
    """Votes of an output against itself, and those whose winner may be a model's name."""
    a, b, first, second, written = (
        columns[name].as_array()
        for name in ("model_a", "model_b", "sample_a", "sample_b", "written")
    )
    return np.asarray((a == b) & (first == second) | (written == a) | (written == b))


def _each(field: str, read: Callable[[Row, str], Any]) -> tuple[Distinct, Read]:
    return Distinct(field), lambda row: read(row, field)


def votes(
    reading: Reading, model: Callable[[Row, str], str], winner: Callable[[Row], str]
) -> ByColumns:
    """`winner` is asked only of an answer that means the same whichever models met."""

    def usual_winner(row: Row) -> str | None:
        written = row.text("winner")
        if "winner" in row.columns and not vote_tables.winner_of(written, "", "", reading.meanings):
            return None
        return found if (found := winner(row)) in vote_tables.WINNERS else None

    fields = {name: _each(name, model) for name in ("model_a", "model_b")}
    fields |= {name: _each(name, Row.whole) for name in ("sample_a", "sample_b")}
    fields |= {"category": _each("category", Row.text), "written": _each("winner", Row.text)}
    fields["winner"] = Distinct("winner", *vote_tables.FLAGS), usual_winner
    series = Distinct(*_SERIES, "blind", "not_blind")
    fields["series"] = series, lambda row: row_records.series_of_vote(reading, row)
    return ByColumns(VoteRecord, fields)


def scores(reading: Reading, model: Callable[[Row, str], str]) -> ByColumns:
    fields = {"model": _each("model", model), "sample": _each("sample", Row.whole)}
    fields["series"] = Distinct(*_SERIES), lambda r: row_records.series_in(reading, r, RATINGS)
    fields["value"] = Distinct("value"), lambda row: row_records.value_in(reading, row)
    fields["element"] = _each("element", lambda r, n: r.text(n) and split_element(r.text(n)))
    fields["applicable"] = _each("state", lambda row, name: row.text(name) != "not-applicable")
    return ByColumns(ScoreRecord, fields)
