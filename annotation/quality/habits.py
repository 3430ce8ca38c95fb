"""Signs that a rater is not looking."""

import math
from collections.abc import Hashable, Sequence
from itertools import groupby

SUSPICIOUS_RUN = 12
HASTY_SECONDS = 1.0
_ERRORS = 3  # Standard errors. An honest rater is flagged about once in 370.


def longest_run(answers: Sequence[Hashable]) -> int:
    """Count the most times in a row that the same answer was given (straight-lining)."""
    return max((sum(1 for _ in run) for _, run in groupby(answers)), default=0)


def favours_a_side(left: int, right: int) -> bool:
    """Tell whether votes lean to a side more than a fair coin would. Sides are drawn at random."""
    return abs(left - right) > _ERRORS * math.sqrt(left + right)
