"""One label an item from several raters' labels."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Labels:
    """Labels as arrays, one entry each. Items and raters are numbered from 0 with no gap."""

    item: Codes
    rater: Codes
    value: Floats

    @classmethod
    def of(cls, rows: Sequence[tuple[Hashable, Hashable, float]]) -> "Labels":
        """Build from (item, rater, value) rows, numbering in the order of first appearance."""
        items: dict[Hashable, int] = {}
        raters: dict[Hashable, int] = {}
        return cls(
            np.array([items.setdefault(row[0], len(items)) for row in rows], np.intp),
            np.array([raters.setdefault(row[1], len(raters)) for row in rows], np.intp),
            np.array([row[2] for row in rows], float),
        )

    def counts(self) -> tuple[Floats, Floats]:
        """The distinct values, ascending, and how often each item was given each."""
        values, kind = np.unique(self.value, return_inverse=True)
        shape = (int(self.item.max()) + 1, len(values))
        flat = np.bincount(self.item * len(values) + kind, minlength=shape[0] * shape[1])
        return values, flat.reshape(shape).astype(float)


@dataclass(frozen=True)
class Consensus:
    """Each item's agreed label, and the confidence in it."""

    label: Floats
    confidence: Floats


def mean(labels: Labels) -> Consensus:
    """Average each item's labels.

    Confidence is 1 - deviation / the largest deviation that the range of all labels allows.
    """
    n = np.bincount(labels.item)
    centre = np.bincount(labels.item, labels.value) / n
    deviation = np.sqrt(np.bincount(labels.item, (labels.value - centre[labels.item]) ** 2) / n)
    largest = np.ptp(labels.value) / 2
    return Consensus(centre, np.clip(1 - deviation / (largest or 1), 0, 1))


def majority(labels: Labels) -> Consensus:
    """The most frequent label, the lowest among equals. Confidence is its share."""
    values, counts = labels.counts()
    return Consensus(values[counts.argmax(1)], counts.max(1) / counts.sum(1))


def pqpp(labels: Labels) -> Consensus:
    """The mean of the larger of the sides {-1, 0} and {1, 2}, the positive one on a tie.

    From Poesina et al. 2025. Confidence is that side's share.
    """
    positive = labels.value > 0
    n = np.bincount(labels.item)
    positive_wins = 2 * np.bincount(labels.item, positive) >= n
    counted = positive == positive_wins[labels.item]
    size = np.bincount(labels.item, counted)
    return Consensus(np.bincount(labels.item, labels.value * counted) / size, size / n)


def dawid_skene(labels: Labels, *, rounds: int = 100, tolerance: float = 1e-6) -> Consensus:
    """Dawid and Skene 1979: EM over each rater's confusion matrix, from the shares of the votes.

    Confidence is the label's posterior probability.
    """
    values, counts = labels.counts()
    kinds, raters = len(values), int(labels.rater.max()) + 1
    # One column for each rater and label given, so that each step is one sparse product.
    column = labels.rater * kinds + np.searchsorted(values, labels.value)
    shape = (len(counts), raters * kinds)
    said = sparse.csr_array((np.ones(len(column)), (labels.item, column)), shape=shape)
    said_by_column = said.T.tocsr()
    belief = counts / counts.sum(1, keepdims=True)
    for _ in range(rounds):
        confusion = np.maximum(said_by_column @ belief, 1e-10).reshape(raters, kinds, kinds)
        confusion /= confusion.sum(1, keepdims=True)
        log = said @ np.log(confusion).reshape(-1, kinds) + np.log(belief.mean(0) + 1e-300)
        updated = np.exp(log - log.max(1, keepdims=True))
        updated /= updated.sum(1, keepdims=True)
        belief, change = updated, np.abs(updated - belief).max()
        if change < tolerance:
            break
    return Consensus(values[belief.argmax(1)], belief.max(1))


METHODS: dict[str, Callable[[Labels], Consensus]] = {
    "majority": majority,
    "dawid-skene": dawid_skene,
    "mean": mean,
    "pqpp": pqpp,
}
