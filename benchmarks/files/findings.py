"""Collects the problems and warnings that reading a user's files turns up."""

from benchmarks.files import limits
from imagejury.core.errors import InputError, Problem


class Report:
    """The problems and warnings of one pass over a user's files.

    Problems stop the work once the pass is over. Warnings say what was assumed or left out.
    """

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.unlisted = 0
        # A file may be read twice in one pass, and should complain once.
        self._reported: set[Problem] = set()

    def problem(self, file: str, cause: str, row: int | None = None) -> None:
        if len(self.problems) >= limits.PROBLEMS_LISTED:
            self.unlisted += 1
        else:
            self._add(self.problems, Problem(file, cause, row))

    def warn(self, file: str, cause: str, row: int | None = None) -> None:
        if len(self.warnings) < limits.PROBLEMS_LISTED:
            self._add(self.warnings, Problem(file, cause, row))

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
