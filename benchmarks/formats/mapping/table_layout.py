"""Which column of a table holds what, and its rows as one label each."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmarks.files import cells
from benchmarks.files.blocks import Block
from benchmarks.files.findings import Report, listed, quoted
from benchmarks.files.rows import Row
from benchmarks.files.tables import Table
from benchmarks.formats.base.answers import flag_spelled
from benchmarks.formats.base.prompt_index import text_key


@dataclass
class Part:
    """One of the labels in each row: its own columns by field, and what its header says of it."""

    columns: dict[str, str] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Layout:
    """A file or a sheet. `columns` has each field's header; `constants` what the path says."""

    path: Path
    name: str
    sheet: str | None
    aliases: dict[str, Sequence[str]]
    header: list[str]
    # The first cells of each column, empty ones too.
    sample: dict[str, list[Any]]
    columns: dict[str, str]
    constants: dict[str, Any] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=lambda: [Part()])
    from_zero: bool = False
    # The columns that another table's layout has used.
    also_read: set[str] = field(default_factory=set)
    is_key: bool = False
    # A row is a person, who has a name even if the table gives none.
    rows_are_people: bool = False
    # The questions that have a column for each choice: by question, each column's choice.
    choices: dict[str, dict[str, str]] = field(default_factory=dict)
    # By column, the values of the rows to read.
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Why it cannot be read, if that is known already.
    faults: list[str] = field(default_factory=list)

    @property
    def has(self) -> set[str]:
        """The fields that its rows will have."""
        own = (name for part in self.parts for name in (*part.columns, *part.constants))
        return {*self.columns, *self.constants, *own, *["rater"] * self.rows_are_people}

    @property
    def compares(self) -> bool:
        return self.has >= {"model_a", "model_b"} or self.has >= {"image_a", "image_b"}

    @property
    def has_labels(self) -> bool:
        return self.compares or bool(self.has & {"value", "ranking"})

    @property
    def unused(self) -> list[str]:
        own = (name for part in self.parts for name in part.columns.values())
        used = {*self.columns.values(), *own, *self.also_read}
        return [name for name in self.header if name and name not in used]

    def cells_of(self, name: str) -> list[Any]:
        return self.sample.get(self.columns.get(name, ""), [])

    def columns_of(self, name: str) -> list[str]:
        """The columns that hold a field, in any part."""
        every = (self.columns, *(part.columns for part in self.parts))
        return [each[name] for each in every if name in each]

    def open(self, report: Report) -> Table:
        return open_table(self.path, self.name, self.sheet, self.aliases, report)

    def in_blocks(self, table: Table) -> Iterator[Block | Row]:
        """As `rows`, with blocks of them where a row has one part and needs no more than that."""
        if self.where or self.choices or self.rows_are_people or len(self.parts) > 1:
            yield from self.rows(table)
            return
        for kind, items in groupby(table.in_blocks(), type):
            some: Any = items
            if kind is Block:
                (columns,), constants = self._plans(table.header, {})
                yield from (replace(each, columns=columns, constants=constants) for each in some)
            else:
                yield from self.rows(table, some)

    def rows(self, table: Table, some: Iterable[Row] | None = None) -> Iterator[Row]:
        """Yield a row for each part of each row, whose columns are the fields."""
        own: Sequence[str] | None = None
        people, has = _People(self), self.has
        for row in some or table:
            if row.header is not own:
                own, header = row.header, [*row.header, *self.choices]
                # A JSON record far down may bring a field that the first ones lack.
                late = {o: own[i] for o, i in row.columns.items() if own[i] not in table.header}
                late = {ours: theirs for ours, theirs in late.items() if ours not in has}
                self.also_read.update(late.values())
                plans, constants = self._plans(header, late)
            values = row.values
            if self.where or self.choices or self.rows_are_people:
                named = dict(zip(own, values, strict=True))
                if not is_chosen(named, self.where):
                    kind = f"rows with another {listed(self.where)}"
                    table.report.leave_row(table.name, kind, row.line)
                    continue
                ticked = [
                    _one_choice(row, name, each, named) for name, each in self.choices.items()
                ]
                values = [*values, *ticked, *constants, people.name(row, named)]
            elif constants:
                values = [*values, *constants]
            if row.line == table.cut_row[0] and not self._is_whole(row, plans):
                continue
            for columns in plans:
                yield Row(table, row.line, values, columns, header)

    def _plans(
        self, header: Sequence[str], late: dict[str, str]
    ) -> tuple[list[dict[str, int]], list[Any]]:
        """Each part's places in a row's cells, which are followed by all the parts' constants."""
        places = {cells.header_key(name): index for index, name in enumerate(header)}
        places |= {name: index for index, name in enumerate(header)}
        plans, constants = [], list[Any]()
        for part in self.parts:
            columns = {
                ours: index
                for ours, theirs in (late | self.columns | part.columns).items()
                if (index := places.get(theirs, places.get(cells.header_key(theirs)))) is not None
            }
            for name, value in (self.constants | part.constants).items():
                columns[name] = len(header) + len(constants)
                constants.append(value)
            plans.append(columns)
        for columns in plans if self.rows_are_people else ():
            columns["rater"] = len(header) + len(constants)
        return plans, constants

    def _is_whole(self, row: Row, plans: list[dict[str, int]]) -> bool:
        """A row may leave off its empty cells at the end, but not its only label."""
        length = row.table.cut_row[1]
        labels = [each[name] for each in plans for name in ("value", "winner") if name in each]
        if labels and length <= min(labels) < len(row.header):
            row.problem(
                f"is cut short: it has {length} cells of {len(row.header)}. If a cell holds a "
                "line break, put quotes around it."
            )
        return not row.faulty


class _People:
    """Names the person of a row: by their id, or else by what else the row says, such as when."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.others = layout, layout.unused if layout.rows_are_people else []
        self.seen: Counter[str] = Counter()

    def name(self, row: Row, named: Mapping[str, Any]) -> str:
        if not self.layout.rows_are_people:
            return ""
        if given := cells.text(named.get(self.layout.columns.get("rater", ""))):
            return given
        said = [cells.text(named.get(each)) for each in self.others]
        mark = text_key("\n".join(said if any(said) else [self.layout.name, *row.header]))[:8]
        self.seen[mark] += 1
        return f"person-{mark}-{self.seen[mark]}"


def chosen_of(columns: Mapping[str, str], named: Mapping[str, Any]) -> list[str]:
    return [choice for name, choice in columns.items() if flag_spelled(cells.text(named.get(name)))]


def _one_choice(row: Row, question: str, columns: dict[str, str], named: Mapping[str, Any]) -> str:
    if len(found := chosen_of(columns, named)) > 1:
        row.problem(f"{quoted(question)} has several choices ticked: {listed(found)}.")
    return "".join(found[:1])


def is_chosen(named: Mapping[str, Any], where: Mapping[str, Sequence[str]]) -> bool:
    for column, wanted in where.items():
        cell = cells.text(named.get(column)).lower()
        if not any(cell == each.lower() or fnmatchcase(cell, each.lower()) for each in wanted):
            return False
    return True


def open_table(
    path: Path, name: str, sheet: str | None, aliases: dict[str, Sequence[str]], report: Report
) -> Table:
    return Table(
        path,
        [],
        list(aliases),
        aliases=aliases,
        name=name,
        report=report,
        sheet=sheet,
        flatten=True,
    )


def columns_named(header: Sequence[str], name: str) -> list[str]:
    """The columns that a user's name stands for, which may have a `*` in it."""
    key = cells.header_key(name)
    if name in header:
        return [name]
    if "*" in name:
        return [each for each in header if fnmatchcase(each.lower(), name.lower())]
    return [each for each in header if key and cells.header_key(each) == key][:1]
