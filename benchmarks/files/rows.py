"""One row of a table, and the ways to ask for its cells."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from benchmarks.files import cells
from benchmarks.files.findings import quoted
from benchmarks.files.json_files import parse_json

if TYPE_CHECKING:
    from benchmarks.files.tables import Table


class Row:
    """A table's row. Asking for a bad cell reports it, and sets `faulty`.

    `line` is the row's number as a spreadsheet shows it.
    """

    __slots__ = ("columns", "faulty", "header", "line", "table", "values")

    def __init__(
        self,
        table: "Table",
        line: int,
        values: Sequence[Any],
        columns: Mapping[str, int],
        header: Sequence[str],
    ) -> None:
        self.table = table
        self.line = line
        self.values = values
        self.columns = columns
        self.header = header
        self.faulty = False

    @property
    def where(self) -> tuple[str, int]:
        return self.table.name, self.line

    def with_cells(self, **cells: Any) -> "Row":
        """A copy in which these columns hold these values."""
        places = {column: len(self.values) + place for place, column in enumerate(cells)}
        values = [*self.values, *cells.values()]
        return Row(self.table, self.line, values, {**self.columns, **places}, self.header)

    def raw(self, column: str) -> Any:
        """The cell as the file has it. None if there is no such column."""
        index = self.columns.get(column)
        return None if index is None else self.values[index]

    def text(self, column: str) -> str:
        """The cell as text, so that 007, 1e5 and NA stay what they are."""
        index = self.columns.get(column)
        if index is None:
            return ""
        value = self.values[index]
        # Most cells are plain, and a large table has millions.
        if type(value) is str and value.isascii() and value.isprintable() and "'" not in value:
            return value.strip()
        return self._text(value)

    def texts(self) -> list[str]:
        """Every cell, in the order of `header`."""
        return [self._text(value) for value in self.values]

    def need(self, column: str) -> str:
        """The cell as text, which must not be empty."""
        if isinstance(self.raw(column), dict | list):
            self.problem(f"{column} holds a list or an object. It should be text.")
            return ""
        text = self.text(column)
        if not text:
            self.problem(f"{column} is empty.")
        return text

    def number(self, column: str) -> float | None:
        """The cell as a finite number. None if it is empty, or says NA or the like."""
        return self.as_number(self.raw(column), column)

    def as_number(self, value: Any, column: str) -> float | None:
        """A number from inside a cell, such as one of a list."""
        if type(value) is int and -100 < value < 100:
            return float(value)
        if type(value) is str and len(value) < 3 and value.isascii() and value.isdigit():
            return float(value)
        try:
            return cells.number(value, lambda: self.table.mark_in_use(self.columns.get(column, -1)))
        except ValueError as error:
            self.problem(f"{column} is {error}.")
            return None

    def nested(self, column: str) -> Any:
        """A list or an object, also where the cell holds it as JSON text. Else the cell."""
        value = self.raw(column)
        if not isinstance(value, str):
            return value
        if not value.lstrip().startswith(("[", "{")):
            return self.text(column) or None
        try:
            return parse_json(value)
        except ValueError:
            self.problem(f"{column} is {quoted(value)}, which is not valid JSON.")
            return None

    def whole(self, column: str) -> int:
        """A count from 0, which is also what an empty cell gives."""
        value = self.number(column) if column in self.columns else None
        if value is not None and not (value.is_integer() and 0 <= value < 2**31):
            self.problem(f"{column} is {quoted(self.text(column))}. Use a whole number from 0.")
            return 0
        return int(value or 0)

    def several(self, column: str) -> list[Any]:
        """A list, whether the cell holds one, holds one as JSON, or joins its items with |."""
        value = self.raw(column)
        if isinstance(value, str):
            text = self.text(column)
            listed = text.startswith(('["', "[]"))
            value = self.nested(column) if listed else [part for part in text.split("|") if part]
        return value if isinstance(value, list) else [] if value is None else [value]

    def labels(self, column: str) -> list[str]:
        return list(dict.fromkeys(filter(None, map(cells.text, self.several(column)))))

    def mapping(self, column: str) -> dict[str, Any]:
        """An object, as the database can store it. Anything else gives an empty one."""
        value = self.nested(column)
        return cells.storable(value) if isinstance(value, dict) else {}

    def problem(self, cause: str) -> None:
        self.faulty = True
        self.table.report.problem(self.table.name, cause, self.line)

    def _text(self, value: Any) -> str:
        text = cells.text(value)
        return cells.unescape(text) if text[:1] == "'" and self.table.kind == "csv" else text
