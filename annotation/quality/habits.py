"""Signs that a rater is not looking."""

import math
from collections.abc import Hashable, Sequence
from itertools import groupby

SUSPICIOUS_RUN = 12
HASTY_SECONDS = 1.0
_ERRORS = 3  # An honest rater is flagged about once in 370.


def longest_run(answers: Sequence[Hashable]) -> int:
    """Straight-lining: the most times in a row that the very same answer was given."""
    return max((sum(1 for _ in run) for _, run in groupby(answers)), default=0)


def favours_a_side(left: int, right: int) -> bool:
    """Sides are drawn at random, so each vote is a fair coin for a rater who looks."""
    return abs(left - right) > _ERRORS * math.sqrt(left + right)
