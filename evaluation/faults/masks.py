"""Masks of faults, and which of their regions meet, by the rules of NTIRE 2025's track 2."""

from collections.abc import Iterable, Mapping

import numpy as np
import scipy
from numpy.typing import NDArray

SIZE = 512
LEAST_MARKED, LEAST_PREDICTED = 150, 0.0006 * SIZE**2  # Smaller regions are left out.
LEAST_OVERLAP = 0.1

Mask = NDArray[np.bool_]


def of_boxes(boxes: Iterable[Mapping[str, float]]) -> Mask:
    """Boxes are in shares of the image, from its top left corner."""
    mask = np.zeros((SIZE, SIZE), bool)
    for box in boxes:
        left, top = box["x"], box["y"]
        x0, x1, y0, y1 = (
            round(SIZE * each) for each in (left, left + box["width"], top, top + box["height"])
        )
        mask[y0:y1, x0:x1] = True
    return mask


def of_majority(raters: Iterable[Iterable[Mapping[str, float]]]) -> Mask:
    """The pixels that over half of the raters boxed."""
    return np.asarray(np.mean([of_boxes(each) for each in raters], axis=0) > 0.5)


def regions(mask: Mask, least: float) -> list[Mask]:
    """The connected parts with their holes filled, whose outlines enclose more than `least`."""
    if not mask.any():
        return []
    (around,), found = scipy.ndimage.find_objects(mask.astype(np.int8)), []
    labels, count = scipy.ndimage.label(
        scipy.ndimage.binary_fill_holes(mask[around]), np.ones((3, 3))
    )
    sizes = np.bincount(labels.ravel())
    for part in (labels == each for each in range(1, count + 1) if sizes[each] > least):
        if _enclosed(part) > least:
            found.append(np.zeros_like(mask))
            found[-1][around] = part
    return found


def hits(predicted: Mask, marked: Mask) -> NDArray[np.intp]:
    """Count predicted regions that hit, predicted ones, marked ones that are hit, marked ones."""
    ours, theirs = regions(predicted, LEAST_PREDICTED), regions(marked, LEAST_MARKED)
    overlaps = [(a & b).sum() / (a | b).sum() for a in ours for b in theirs]
    met = np.reshape(overlaps, (len(ours), len(theirs))) > LEAST_OVERLAP
    return np.array([met.any(1).sum(), len(ours), met.any(0).sum(), len(theirs)])


def _enclosed(region: Mask) -> float:
    """The area inside the line through the centres of its outer pixels, as OpenCV measures it."""
    cells = region.astype(np.int8)
    corners = cells[1:, 1:] + cells[1:, :-1] + cells[:-1, 1:] + cells[:-1, :-1]
    return float((corners == 4).sum() + (corners == 3).sum() / 2)
