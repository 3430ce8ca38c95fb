"""How far an edit moved the input's colours, in levels of 0-255 (ECHO: Ge, Luo et al., 2025)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evaluation.metrics.assignment import ASSIGNING, Assigned
from evaluation.metrics.base import (
    OVERALL,
    Better,
    Dimension,
    Needs,
    Picture,
    Result,
    Sample,
)

CHANNELS = ("red", "green", "blue")
LEVELS = np.arange(5, 251)  # The rest may be clipped.

Counts = NDArray[np.int64]  # By channel and level.


class ColorShift(Assigned):
    name = "color-shift"
    summary = "How far an edit moved the input's colours"
    needs = frozenset({Needs.INPUT_IMAGE})
    takes = ASSIGNING
    dimensions = (
        Dimension(
            OVERALL,
            "Wasserstein distance between the histograms of input and output, in levels of 0–255",
            Better.LOWER,
        ),
        *(Dimension(name, f"Shift of the mean of {name}", Better.ZERO) for name in CHANNELS),
    )

    def prepare(self, sample: Sample) -> tuple[Counts, Counts]:
        """Of several inputs, the first is the one being edited."""
        return histograms(sample.inputs[0]), histograms(sample.image)

    def score(self, batch: Sequence[tuple[Counts, Counts]]) -> list[Result]:
        return [shift(before, after) for before, after in batch]


def histograms(picture: Picture) -> Counts:
    return np.array(picture.decode().histogram()).reshape(3, 256)[:, LEVELS]


def shift(before: Counts, after: Counts) -> Result:
    """On a line, the Wasserstein distance is the area between the cumulative distributions."""
    for name, counts in (("input", before), ("output", after)):
        if not counts.sum(axis=1).all():
            return Result.not_applicable(f"A channel of the {name} is clipped in every pixel.")
    change = after / after.sum(axis=1, keepdims=True) - before / before.sum(axis=1, keepdims=True)
    distance = np.abs(change.cumsum(axis=1)).sum(axis=1).mean()
    means = dict(zip(CHANNELS, (change @ LEVELS).tolist(), strict=True))
    shares = {"input": _per_100_000(before), "output": _per_100_000(after)}
    return Result({OVERALL: float(distance), **means}, details={"histograms": shares})


def _per_100_000(counts: Counts) -> list[list[int]]:
    return list(np.rint(1e5 * counts / counts.sum(axis=1, keepdims=True)).astype(int).tolist())
