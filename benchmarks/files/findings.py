"""Collects the problems, the warnings and the unread parts of a user's files."""

from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.files import limits
from imagejury.core.errors import InputError, Problem

_ROWS_NAMED = 5


@dataclass(frozen=True)
class Unread:
    """A file, or a sheet, a column or some rows of one, that was not read."""

    file: str
    what: str

    def __str__(self) -> str:
        return f"{self.file}: {self.what}"


class Report:
    """The problems and warnings of one pass over a user's files.

    Problems stop the work once the pass is over. Warnings say what was assumed, and `unread`
    what was left out.
    """

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.unlisted = 0
        # A file may be read twice in one pass, and should complain once.
        self._reported: set[Problem] = set()
        self._unread: dict[Unread, None] = {}
        # By file and kind: how many were left out, and the first rows that had one.
        self._tallies: dict[tuple[str, str], tuple[int, list[int]]] = {}

    def problem(self, file: str, cause: str, row: int | None = None) -> None:
        if len(self.problems) >= limits.PROBLEMS_LISTED:
            self.unlisted += 1
        else:
            self._add(self.problems, Problem(file, cause, row))

    def warn(self, file: str, cause: str, row: int | None = None) -> None:
        if len(self.warnings) < limits.PROBLEMS_LISTED:
            self._add(self.warnings, Problem(file, cause, row))

    def leave(self, file: str, what: str) -> None:
        """Name a file, a sheet or a column as unread."""
        self._unread[Unread(file, what)] = None

    def leave_row(self, file: str, kind: str, row: int, times: int = 1) -> None:
        """Count a row's unread things of a kind, such as "votes that were not blind"."""
        count, rows = self._tallies.get((file, kind), (0, []))
        if len(rows) <= _ROWS_NAMED and row not in rows:
            rows.append(row)
        self._tallies[file, kind] = count + times, rows

    @property
    def unread(self) -> list[Unread]:
        found = list(self._unread)
        for (file, kind), (count, rows) in self._tallies.items():
            named = ", ".join(map(str, rows[:_ROWS_NAMED])) + ", …" * (len(rows) > _ROWS_NAMED)
            found.append(Unread(file, f"{kind}: {count:,} (row{'s' * (len(rows) > 1)} {named})"))
        if (more := len(found) - limits.PROBLEMS_LISTED) > 0:
            return [*found[: limits.PROBLEMS_LISTED], Unread("…", f"and {more:,} more")]
        return found

    def absorb(self, error: InputError) -> None:
        for problem in error.problems:
            self.problem(problem.file, problem.cause, problem.row)

    def listed(self) -> list[Problem]:
        problems = sorted(self.problems, key=lambda problem: (problem.file, problem.row or 0))
        if self.unlisted:
            problems.append(Problem("…", f"and {self.unlisted:,} more problems."))
        return problems

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(self.listed())

    def _add(self, to: list[Problem], problem: Problem) -> None:
        if problem not in self._reported:
            self._reported.add(problem)
            to.append(problem)


def refusal(file: str, cause: str, row: int | None = None) -> InputError:
    """Make the error for a fault after which the rest of a file cannot be read."""
    return InputError([Problem(file, cause, row)])


def quoted(value: object) -> str:
    """A user's value for a message: short, and with nothing that a terminal would obey."""
    text = str(value)
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:80])
    return f'"{shown}…"' if len(text) > 80 else f'"{shown}"'


def listed(values: Iterable[object]) -> str:
    return ", ".join(map(quoted, values))
