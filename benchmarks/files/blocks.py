"""Rows of a large table, thousands at a time, so that each distinct cell is read only once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks.files.columns import Codes, Column
from benchmarks.files.rows import Row

if TYPE_CHECKING:
    from benchmarks.files.tables import Table

ROWS = 4096
_REMEMBERED = 100_000


@dataclass(frozen=True)
class Block:
    """Rows that are all as wide as the header. `constants` follow each one's cells."""

    table: "Table"
    lines: Sequence[int]
    cells: Sequence[Sequence[Any]]
    columns: Mapping[str, int]
    header: Sequence[str]
    constants: Sequence[Any] = ()

    def row(self, at: int, kind: type[Row] = Row) -> Row:
        values = [*self.cells[at], *self.constants]
        return kind(self.table, self.lines[at], values, self.columns, self.header)

    def rows(self) -> Iterator[Row]:
        return map(self.row, range(len(self.lines)))

    def part(self, span: slice) -> "Block":
        return replace(self, lines=self.lines[span], cells=self.cells[span])


class _Trial(Row):
    """Its faults are named later, when it is read as a whole."""

    __slots__ = ()

    def problem(self, cause: str) -> None:
        self.faulty = True


class Distinct:
    """What each distinct set of cells in some columns has been read as, over all blocks."""

    def __init__(self, *fields: str) -> None:
        self.fields, self._codes = fields, Codes()
        self.values: list[Any] = []

    def unread(self, block: Block, kind: type[Row] = Row) -> tuple[Column, Iterator[Row]]:
        """The block's column, and the first row with each new set. Append theirs to `values`."""
        if len(self.values) > _REMEMBERED:
            self._codes, self.values = Codes(), []
        places = [block.columns[name] for name in self.fields if name in block.columns]
        places = [at for at in places if at < len(block.header)]
        if places:
            codes = self._codes.of(map(itemgetter(*places), block.cells))
        else:
            codes = np.full(len(block.lines), self._codes[()], np.int32)
        highest = np.maximum.accumulate(np.append(len(self.values) - 1, codes))
        firsts = np.flatnonzero(np.diff(highest)).tolist()
        return Column(codes, self.values), (block.row(at, kind) for at in firsts)

    def tried(self, block: Block, read: Callable[[Row], Any]) -> Column:
        """None stands for cells that `read` finds faulty."""
        column, rows = self.unread(block, _Trial)
        for row in rows:
            value = read(row)
            self.values.append(None if row.faulty else value)
        return column
