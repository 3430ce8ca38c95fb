"""When a rater's answers to control tasks are reason to stop them, or to trust them.

A bare threshold, checked after every answer, stops many honest raters for an early slip. So a
verdict needs a margin, which narrows with each control and is gone at the deciding one: a
triangular sequential test.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from annotation.quality.agreement import cohen_kappa

DECIDING_CONTROL = 40
FEWEST_CONTROLS = 4  # No early verdict is given on fewer.
FEWEST_LABELS = 12  # The bare threshold needs this many, in a study with few controls.
CLEARLY_BELOW = 3.0  # The margins, in standard errors, before they narrow.
CLEARLY_ABOVE = 2.0
ONE_SIDED_VOTES = 20
ONE_SIDED_SHARE = 0.95


class Verdict(StrEnum):
    STOP = "stop"
    DOUBT = "doubt"
    TRUST = "trust"


@dataclass(frozen=True)
class Comparison:
    """A rater's labels beside one expert's."""

    given: Sequence[float]
    known: Sequence[float]
    tolerance: Sequence[float]

    def accuracy(self) -> float:
        triples = zip(self.given, self.known, self.tolerance, strict=True)
        return sum(abs(given - known) <= near for given, known, near in triples) / len(self.given)

    def kappa(self) -> float | None:
        """Compute Cohen's κ, or None if the known labels are all alike and κ means nothing."""
        return cohen_kappa(self.given, self.known) if len(set(self.known)) > 1 else None


def verdict(
    score: float, threshold: float, *, kappa: bool, labels: int, controls: int, available: int
) -> Verdict:
    """Decide whether to stop a rater, trust them, or go on checking.

    `score` is the κ or accuracy over `labels` labels from `controls` of `available` tasks.
    """
    deciding = min(DECIDING_CONTROL, available)
    if controls == deciding and labels >= FEWEST_LABELS:
        return Verdict.STOP if score < threshold else Verdict.TRUST
    if controls < FEWEST_CONTROLS:
        return Verdict.DOUBT
    # The variance of one label for a rater right at the threshold; for κ, with even chances.
    variance = 1 - threshold**2 if kappa else threshold * (1 - threshold)
    error = math.sqrt(variance / labels)
    if controls < deciding:
        error *= 1 - controls / DECIDING_CONTROL
    if score < threshold - CLEARLY_BELOW * error:
        return Verdict.STOP
    clear = score >= threshold + CLEARLY_ABOVE * error
    return Verdict.TRUST if clear or controls > deciding else Verdict.DOUBT


def one_sided(left: int, right: int) -> bool:
    """Tell whether nearly all votes went to one side, as about 1 honest rater's in 25,000 do."""
    return left + right >= ONE_SIDED_VOTES and max(left, right) >= ONE_SIDED_SHARE * (left + right)
