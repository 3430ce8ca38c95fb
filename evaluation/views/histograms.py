"""Colour histograms as the points of SVG lines, for `evaluation/histograms.html`."""

from collections.abc import Mapping, Sequence

import numpy as np

from evaluation.metrics.color_shift import CHANNELS, LEVELS

HEIGHT = 80


def panels(histograms: Mapping[str, Sequence[Sequence[float]]]) -> list[dict[str, str]]:
    """One for each channel. Its input and output share a scale."""
    found = []
    for channel, *both in zip(CHANNELS, histograms["input"], histograms["output"], strict=True):
        panel, top = {"channel": channel}, np.max(both)
        for side, counts in zip(("input", "output"), both, strict=True):
            heights = HEIGHT - (HEIGHT - 2) * np.array(counts) / top
            line = " ".join(f"{x},{y:.1f}" for x, y in zip(LEVELS, heights, strict=True))
            panel[side] = f"{LEVELS[0]},{HEIGHT} {line} {LEVELS[-1]},{HEIGHT}"
            panel[f"{side}_mean"] = f"{np.average(LEVELS, weights=counts):.1f}"
        found.append(panel)
    return found
