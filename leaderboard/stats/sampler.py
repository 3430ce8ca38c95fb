"""Adaptive sampling: which pairs of models the next votes should go to, and when to stop.

The sampler sees only how often each model beat each other. It never looks at who voted or at
which prompt, so prompts and raters stay a random sample and the intervals stay valid.
"""

import numpy as np
from scipy import special

from leaderboard.stats.bradley_terry import POINTS, laplacian, maximise
from leaderboard.stats.observations import Floats, Mask
from leaderboard.stats.uncertainty import Estimate, compare, of_differences

#: The share of votes spread evenly, so that no pair is ever written off.
UNIFORM = 0.06
#: A prior deviation of about 350 points: a model without votes could be anywhere.
PRIOR = 0.25
#: The weights are the best way to spend this many votes, as a share of those already cast.
HORIZON = 0.5
#: A study looks at its board after every few votes, so stopping needs more proof than one look.
STOP_ALPHA = 0.005
#: Two models known to be closer than this, 20 points or 53:47, count as level.
LEVEL = 20 / POINTS


def pair_weights(wins: Floats, *, top: int | None = None, offered: Mask | None = None) -> Floats:
    """A symmetric matrix whose upper triangle, summing to 1, shares out the next votes.

    They go where they most shrink the variance of the differences whose sign is in doubt: a
    weighted A-optimal design, found by the multiplicative algorithm. With `top`, only pairs with a
    model that may be among the first `top` matter. `offered` marks the pairs that can be asked.
    """
    size = len(wins)
    offered = ~np.eye(size, dtype=bool) if offered is None else offered & ~np.eye(size, dtype=bool)
    if not offered.any():
        return np.zeros((size, size))
    theta, hessian = maximise(wins, wins, PRIOR)
    theta, hessian = theta[:-1], hessian[:-1, :-1]
    covariance = np.linalg.inv(hessian)
    variance = of_differences(covariance) + np.eye(size)
    gap = np.subtract.outer(theta, theta)
    doubt = np.log(_relevance(theta, covariance, top)) - gap**2 / variance / 2
    np.fill_diagonal(doubt, -np.inf)
    goal = laplacian(np.exp(doubt - doubt.max()) / variance)

    chance = special.expit(gap / np.sqrt(1 + np.pi * variance / 8))
    information = chance * (1 - chance)
    votes = max(HORIZON * wins.sum(), 2.0 * size)
    even = offered / (offered.sum() / 2)
    weights = even
    for _ in range(30):
        after = np.linalg.inv(hessian + laplacian(votes * weights * information))
        gain = information * np.maximum(of_differences(after @ goal @ after), 0)
        weights = weights * np.sqrt(gain / gain.max() + 1e-12)
        # Rounding makes the two halves differ, and the iteration would blow that up.
        weights = (weights + weights.T) / weights.sum()
    return (1 - UNIFORM) * weights + UNIFORM * even


def _relevance(theta: Floats, covariance: Floats, top: int | None) -> Floats:
    """For each pair, the chance that at least one of the two is among the first `top`."""
    size = len(theta)
    if top is None or top >= size - 1:
        return np.ones((size, size))
    # The same draws every time: the same votes must give the same weights.
    noise = np.random.default_rng(0).standard_normal((400, size))
    draws = theta + noise @ np.linalg.cholesky(covariance).T
    outside = (draws < np.sort(draws, axis=1)[:, -top, None]).astype(float)
    return np.maximum(1 - outside.T @ outside / len(draws), 1e-9)


def settled(estimate: Estimate, *, top: int | None = None) -> bool:
    """Whether every pair that matters is either told apart or known to be level."""
    pairs = compare(estimate)
    level = np.abs(pairs.difference) + pairs.variance.margin() < LEVEL
    known = (pairs.p < STOP_ALPHA) | level | np.eye(len(level), dtype=bool)
    return bool(known[np.argsort(-estimate.score)[:top]].all())
