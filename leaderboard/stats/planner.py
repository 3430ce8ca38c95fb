"""How much more it would take to tell two models apart, if their gap is what it now seems."""

import math
from dataclasses import dataclass

from scipy import special

from leaderboard.stats.uncertainty import ALPHA

POWER = 0.8
#: A study this many times the present one is no plan.
HOPELESS = 1000


@dataclass(frozen=True)
class Plan:
    """By what factor the study must grow, in three ways. None: that way cannot get there."""

    #: More observations, on the same prompts by the same raters.
    observations: float | None
    #: More prompts, with as many observations each as now, by the same raters.
    prompts: float | None
    #: More prompts, observations and raters, all in proportion.
    everything: float | None


def plan(gap: float, independent: float, prompts: float, raters: float, *, pairs: int = 1) -> Plan:
    """From a difference and the parts of its variance, for an 80% chance of separating the two.

    Each part shrinks in proportion to its own count, and only to that. `pairs` is the number of
    comparisons that the test is corrected for.
    """
    target = (gap / (special.ndtri(1 - ALPHA / pairs / 2) + special.ndtri(POWER))) ** 2

    def growth(shrinks: float, stays: float) -> float | None:
        if not target > stays:
            return None
        factor = shrinks / (target - stays)
        return max(float(factor), 1.0) if math.isfinite(factor) and factor < HOPELESS else None

    return Plan(
        observations=growth(independent, prompts + raters),
        prompts=growth(independent + prompts, raters),
        everything=growth(independent + prompts + raters, 0),
    )
