"""Intervals and comparisons that allow for shared prompts and shared raters.

The variance of a score, or of a difference, is the one it would have if observations were
independent, plus what leaving out each prompt adds above that, plus what leaving out each rater
adds: two-way clustering, with each addition kept from going negative. The quantile is Student's,
with Satterthwaite's degrees of freedom.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special

from leaderboard.stats.observations import Floats, Ints

ALPHA = 0.05


@dataclass(frozen=True)
class Jackknife:
    """The covariance of the models' scores found by leaving out each prompt, or each rater."""

    covariance: Floats
    #: For each model, how many clusters of equal weight would tell as much as those it has.
    effective: Floats


@dataclass(frozen=True)
class Variance:
    """A variance in its three parts, with its degrees of freedom."""

    independent: Floats
    prompts: Floats
    raters: Floats
    freedom: Floats

    @property
    def error(self) -> Floats:
        return np.sqrt(self.independent + self.prompts + self.raters)

    def margin(self, alpha: float = ALPHA) -> Floats:
        return special.stdtrit(self.freedom, 1 - alpha / 2) * self.error


@dataclass(frozen=True)
class Estimate:
    """A score for each model, and how the scores would vary with other prompts and raters."""

    score: Floats
    independent: Floats
    prompts: Jackknife | None
    raters: Jackknife | None
    #: Whether `independent` follows from a likelihood. It is then a floor.
    #: Otherwise it only measures what the two jackknives count twice.
    from_likelihood: bool
    #: For each model, a variance that its score and its differences have at least.
    least: Floats | None = None
    #: Whether few prompts cost degrees of freedom even where they seem to add no variance.
    doubts_prompts: bool = True

    def of_scores(self) -> Variance:
        return self._variance(np.diag, lambda effective: effective, self.least)

    def of_differences(self) -> Variance:
        """Matrices: the variance of the row's score minus the column's."""
        least = None if self.least is None else np.maximum.outer(self.least, self.least)
        return self._variance(of_differences, lambda each: np.minimum.outer(each, each), least)

    def differences(self) -> Floats:
        return np.subtract.outer(self.score, self.score)

    def magnitudes(self) -> "Estimate":
        """The same for each score's distance from zero."""
        sign = np.where(self.score < 0, -1.0, 1.0)
        flip = np.outer(sign, sign)
        prompts, raters = (
            part and Jackknife(part.covariance * flip, part.effective)
            for part in (self.prompts, self.raters)
        )
        flipped = {"score": self.score * sign, "independent": self.independent * flip}
        return replace(self, prompts=prompts, raters=raters, **flipped)

    def widened(self, covariance: Floats) -> "Estimate":
        """The same, with more variance from the choice of prompts."""
        if self.prompts is None:
            return self
        prompts = replace(self.prompts, covariance=self.prompts.covariance + covariance)
        # A likelihood's variance is a floor, under which the addition would be lost.
        independent = self.independent + covariance * self.from_likelihood
        return replace(self, prompts=prompts, independent=independent)

    def _variance(
        self,
        pick: Callable[[Floats], Floats],
        count: Callable[[Floats], Floats],
        least: Floats | None,
    ) -> Variance:
        overlap = np.maximum(pick(self.independent), 0)
        base = overlap
        by_prompts = by_raters = noise = np.zeros_like(base)
        if self.prompts:
            whole = np.maximum(pick(self.prompts.covariance), 0 if least is None else least)
            base = overlap if self.from_likelihood else np.minimum(overlap, whole)
            by_prompts = np.maximum(whole - base, 0)
            trusted = self.from_likelihood and not self.doubts_prompts
            estimated = by_prompts if trusted else base + by_prompts
            noise = noise + estimated**2 / np.maximum(count(self.prompts.effective) - 1, 1)
        elif least is not None and not self.from_likelihood:
            base = overlap = np.maximum(overlap, least)
        if self.raters:
            whole = pick(self.raters.covariance)
            by_raters = np.maximum(whole - overlap, 0)
            # The addition is as noisy as the whole jackknife, also when by chance it is 0.
            estimated = np.minimum(np.maximum(whole, overlap), base + by_prompts + by_raters)
            noise = noise + estimated**2 / np.maximum(count(self.raters.effective) - 1, 1)
        total = base + by_prompts + by_raters
        freedom = np.clip(total**2 / np.maximum(noise, 1e-6 * total**2 + 1e-300), 1, 1e6)
        return Variance(base, by_prompts, by_raters, freedom)


def gain(before: Estimate, after: Estimate) -> float:
    """How many more labels, as a share, `before` would need for `after`'s precise differences."""
    one = len(before.score) == 1
    old, new = (
        (each.of_scores().error ** 2 if one else np.triu(each.of_differences().error, 1) ** 2).sum()
        for each in (before, after)
    )
    return float(old / new - 1) if new > 0 else 0.0


def of_differences(covariance: Floats) -> Floats:
    own = np.diag(covariance)
    return np.add.outer(own, own) - 2 * covariance


def effective_clusters(weights: sparse.csr_array) -> Floats:
    """Kish's effective number, (Σw)² / Σw², of the rows in each column."""
    size = weights.shape[1]
    total = np.bincount(weights.indices, weights.data, size)
    squares = np.bincount(weights.indices, weights.data**2, size)
    return total**2 / np.maximum(squares, 1e-300)


def table(rows: Ints, columns: Ints, values: Floats, shape: tuple[int, int]) -> sparse.csr_array:
    """The sum of the values at each row and column."""
    if shape[0] * shape[1] <= 2 * len(values):
        sums = np.bincount(rows * np.intp(shape[1]) + columns, values, shape[0] * shape[1])
        return sparse.csr_array(sums.reshape(shape))
    return sparse.csr_array((values, (rows, columns)), shape=shape)


def gram(rows: sparse.csr_array) -> Floats:
    """The sum of each row's outer product with itself."""
    count, size = rows.shape
    if rows.nnz < 0.1 * count * size:
        return (rows.T @ rows).toarray()
    total = np.zeros((size, size))
    for start in range(0, count, 8192):
        block = rows[start : start + 8192].toarray()
        total += block.T @ block
    return total


@dataclass(frozen=True)
class Comparisons:
    """Every model against every other, as matrices of the row's score minus the column's."""

    difference: Floats
    variance: Variance
    #: Two-sided, and adjusted by Holm's method for looking at all pairs.
    p: Floats

    def rank_ranges(self, *, lower_is_better: bool = False) -> tuple[Ints, Ints]:
        """The best and worst rank of each model. All the ranges hold together 95% of the time."""
        lead = -self.difference if lower_is_better else self.difference
        beats = (self.p < ALPHA) & (lead > 0)
        return 1 + beats.sum(axis=0), len(lead) - beats.sum(axis=1)


def compare(estimate: Estimate) -> Comparisons:
    difference, variance = estimate.differences(), estimate.of_differences()
    upper = np.triu_indices(len(difference), 1)
    gap = np.abs(difference[upper])
    # Rounding must not separate two models that have the same scores and so no variance.
    gap[gap < 1e-12 * np.abs(estimate.score).max(initial=0)] = 0
    t = gap / np.maximum(variance.error[upper], 1e-150)
    raw = np.nan_to_num(2 * special.stdtr(variance.freedom[upper], -t), nan=1)
    p = np.ones_like(difference)
    p[upper] = p.T[upper] = holm(raw)
    return Comparisons(difference, variance, p)


def holm(p: Floats) -> Floats:
    """Holm's step-down adjustment of p-values."""
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
