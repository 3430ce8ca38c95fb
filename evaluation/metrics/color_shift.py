"""How far an edit moved the input's colours, in levels of 0-255 (ECHO: Ge, Luo et al., 2025)."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evaluation.metrics import papers
from evaluation.metrics.assignment import ASSIGNING, Assigned
from evaluation.metrics.base import (
    OVERALL,
    Better,
    Dimension,
    Display,
    Needs,
    Picture,
    Result,
    Sample,
    Scored,
)

CHANNELS = ("red", "green", "blue")
LEVELS = np.arange(5, 251)  # The rest may be clipped.
PLOT_HEIGHT = 80
PLOT_COLORS = {"red": "var(--bad)", "green": "var(--good)", "blue": "var(--accent)"}

Counts = NDArray[np.int64]  # By channel and level.


class ColorShift(Assigned):
    name = "color-shift"
    needs_model_libraries = False
    summary = "How far an edit moved the input's colours"
    title, citation = "Colour shift", papers.ECHO
    in_a_paper = "is the Wasserstein distance between the colour histograms of input and edit"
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

    @classmethod
    def display(cls, scored: Iterable[Scored]) -> Display | None:
        """Plot the mean histograms of the outputs over those of their inputs."""
        total, count = np.zeros((2, len(CHANNELS), len(LEVELS))), 0
        for each in scored:
            if shares := each.details.get("histograms"):
                total += [shares["input"], shares["output"]]
                count += 1
        if not count:
            return None
        panels = [_panel(channel, total[:, i]) for i, channel in enumerate(CHANNELS)]
        return Display(
            Path(__file__).with_suffix(".html"),
            {"panels": panels, "height": PLOT_HEIGHT},
            title="Mean histograms",
            note="Grey is the input, the line the output. The figures are their means.",
        )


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


def _panel(channel: str, counts: NDArray[np.float64]) -> dict[str, str]:
    """Turn a channel's input and output histograms into the points of SVG lines, on one scale."""
    panel = {"channel": channel, "color": PLOT_COLORS[channel]}
    for side, own in zip(("input", "output"), counts, strict=True):
        heights = PLOT_HEIGHT - (PLOT_HEIGHT - 2) * own / counts.max()
        line = " ".join(f"{x},{y:.1f}" for x, y in zip(LEVELS, heights, strict=True))
        panel[side] = f"{LEVELS[0]},{PLOT_HEIGHT} {line} {LEVELS[-1]},{PLOT_HEIGHT}"
        panel[f"{side}_mean"] = f"{np.average(LEVELS, weights=own):.1f}"
    return panel
