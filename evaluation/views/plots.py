"""Lays out small plots for the template `plot.html`."""

import math
from collections.abc import Sequence
from typing import Any

WIDTH, HEIGHT = 420, 260
LEFT, RIGHT, TOP, BOTTOM = 56, 16, 12, 42


def plot(
    points: Sequence[Sequence[float]], x: str, y: str, *, line: bool = False
) -> dict[str, Any]:
    """Lay out a scatter plot. `x` and `y` name the axes."""
    xs, ys = (_ticks([point[axis] for point in points]) for axis in (0, 1))

    def across(value: float) -> str:
        return f"{LEFT + (WIDTH - LEFT - RIGHT) * (value - xs[0]) / (xs[-1] - xs[0]):.1f}"

    def up(value: float) -> str:
        return f"{TOP + (HEIGHT - TOP - BOTTOM) * (ys[-1] - value) / (ys[-1] - ys[0]):.1f}"

    return {
        **{"x": x, "y": y, "line": line},
        "points": [(across(point[0]), up(point[1])) for point in points],
        "xs": [(across(tick), f"{tick:g}") for tick in xs],
        "ys": [(up(tick), f"{tick:g}") for tick in ys],
    }


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers that span the values."""
    low, high = min(values, default=0), max(values, default=1)
    if math.isclose(low, high, abs_tol=1e-12):
        low, high = low - max(1, abs(low)), high + max(1, abs(high))
    rough = (high - low) / 5
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
    return [step * each for each in range(math.floor(low / step), math.ceil(high / step) + 1)]
