"""The one layout of a page's plots, in percent of their size. The template is `plot.html`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from unicodedata import east_asian_width

from django.utils.text import Truncator

from imagejury.core.figures import figure
from imagejury.core.json_values import JSON

#: In percent of the narrowest plot of each kind: a letter's width, and the gap after a dot.
SIZES = {"on-phones": (2.6, 2.4), "on-desktops": (1.65, 1.5)}
LINE, DOT = 6.6, 1.5  # A line's height, and half a dot.
LONGEST_NAME = 20
_WIDTHS = {"W": 1.8, "F": 1.8}


@dataclass(frozen=True)
class Axis:
    """From one round number to another, in equal round steps."""

    start: float
    step: float
    steps: int

    @classmethod
    def around(cls, values: Sequence[float], most: int = 6) -> "Axis":
        low, high = min(values), max(values)
        if high - low <= 1e-9 * abs(high):
            low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
        unit = 10.0 ** math.floor(math.log10((high - low) / most))
        for step in (unit * factor for factor in (1, 2, 5, 10, 20)):
            first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
            if last - first <= most:
                break
        return cls(first * step, step, last - first)

    def at(self, value: float) -> str:
        """Place a value, as a percentage of the axis's length."""
        return f"{100 * (value - self.start) / (self.step * self.steps):.2f}"

    @property
    def ticks(self) -> list[JSON]:
        places = max(-math.floor(math.log10(self.step) + 1e-9), 0)
        values = (self.start + index * self.step for index in range(self.steps + 1))
        return [{"at": self.at(value), "label": figure(value, places)} for value in values]


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    low: float | None = None
    high: float | None = None
    name: str = ""  # It is written beside the point.
    about: str = ""  # It shows under the pointer.
    hollow: bool = False


def _names(dots: Sequence[JSON], letter: float, gap: float) -> Iterator[JSON]:
    """Put each name beside its dot where it covers nothing. With no room it shows on hover."""
    places = [(float(each["x"]), float(each["y"])) for each in dots]
    taken = [(x - gap / 2, x + gap / 2, y, DOT) for x, y in places]  # Left, right, middle, reach.
    for dot, (x, y) in zip(dots, places, strict=True):
        name = Truncator(dot["name"]).chars(LONGEST_NAME)
        letters = sum(_WIDTHS.get(east_asian_width(c), 1) + 0.25 * c.isupper() for c in name)
        width, rises = letter * letters, (0, 0.8, -0.8, 1.3, -1.3) if name else ()
        for rise, left in product(rises, (x > 60, x <= 60)):
            start, level = x - gap - width if left else x + gap, y + rise * LINE
            inside = start >= -2 and start + width <= 104 and LINE / 4 <= level <= 103
            if inside and not any(
                start < end and begin < start + width and abs(level - middle) < reach + LINE / 2
                for begin, end, middle, reach in taken
            ):
                taken.append((start - gap / 2, start + width + gap / 2, level, LINE / 2))
                yield {"name": name, "x": dot["x"], "level": f"{level:.2f}", "left": left}
                break


def plot(
    points: Sequence[Point],
    about: str,
    *,
    line: Sequence[Point] = (),
    across: Axis | None = None,
    ticks: Mapping[float, str] | None = None,
    axes: tuple[str, str] = ("", ""),
) -> JSON:
    """Lay out points, and a line with its band. `ticks` replace the round ones along the bottom."""
    every = [*points, *line] or [Point(0, 0)]
    across = across or Axis.around([each.x for each in every], 5)
    up = Axis.around([y for p in every for y in (p.low, p.y, p.high) if y is not None], 5)
    dots: list[JSON] = []
    for each in points:
        x, y = across.at(each.x), up.at(each.y)
        ends = [up.at(end) for end in (each.low, each.high) if end is not None]
        dots.append(vars(each) | {"x": x, "y": y, "ends": ends, "about": each.about or each.name})
    on_line = {(each.x, each.y) for each in line}
    first = sorted(zip(points, dots, strict=True), key=lambda e: (e[0].x, e[0].y) not in on_line)
    names = {kind: list(_names([dot for _, dot in first], *size)) for kind, size in SIZES.items()}
    known = [(each.x, each.low, each.high) for each in line if each.low is not None]
    band = [(x, high) for x, _, high in known] + [(x, low) for x, low, _ in known[::-1]]
    named = [{"at": across.at(value), "label": label} for value, label in (ticks or {}).items()]
    return {
        "about": about,
        "axes": axes,
        "dots": dots,
        "names": names,
        "line": " ".join(f"{across.at(each.x)},{up.at(each.y)}" for each in line),
        "band": " ".join(f"{across.at(x)},{up.at(y or 0)}" for x, y in band),
        "across": named or across.ticks,
        "up": up.ticks,
    }
