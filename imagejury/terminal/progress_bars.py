"""Progress bars and warnings, which commands show on stderr."""

import sys
from collections.abc import Sequence
from typing import Any, Self

from tqdm import tqdm

WARNINGS_SHOWN = 20


class ProgressBars:
    """One progress bar for each phase of the work, where stderr is a terminal."""

    def __init__(self) -> None:
        self.phase = ""
        self.bar: Any = None

    def __call__(self, phase: str, done: int, total: int) -> None:
        if phase != self.phase:
            self.__exit__()
            self.phase = phase
            self.bar = tqdm(desc=phase, total=total or None, unit="", leave=False, disable=None)
        self.bar.update(done - self.bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar is not None:
            self.bar.close()


def print_warnings(warnings: Sequence[object]) -> None:
    for warning in warnings[:WARNINGS_SHOWN]:
        print(f"Warning: {warning}", file=sys.stderr)
    if len(warnings) > WARNINGS_SHOWN:
        print(f"… and {len(warnings) - WARNINGS_SHOWN:,} more warnings.", file=sys.stderr)
