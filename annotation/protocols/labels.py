"""What an answer says, in the one form that observations and quality control are made from."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

# One thing that several raters label: (dimension, output, rival, element).
Item = tuple[str, int, int | None, int | None]

_LEANING = {"a": 1.0, "b": -1.0, "tie": 0.0, "both_bad": 0.0}


class Label(NamedTuple):
    """A score for `output`, or with a `rival` a preference: a (the output), b, tie or both_bad."""

    dimension: str
    output: int
    value: float | str
    rival: int | None = None
    element: int | None = None

    @property
    def item(self) -> Item:
        """The thing labelled. It is the same for every rater, whichever sides they were shown."""
        if self.rival is not None and self.rival < self.output:
            return self.dimension, self.rival, self.output, None
        return self.dimension, self.output, self.rival, self.element

    @property
    def number(self) -> float:
        """The value as a number: for a preference, 1 if the item's first output won, -1 or 0."""
        if self.rival is None:
            return float(self.value)
        leaning = _LEANING[str(self.value)]
        return leaning if self.output < self.rival else 0.0 - leaning


def by_item(stored: Iterable[Sequence[Any]]) -> dict[Item, float]:
    """Map each item to its number, given labels as a JSON column holds them."""
    return {label.item: label.number for label in map(Label._make, stored)}
