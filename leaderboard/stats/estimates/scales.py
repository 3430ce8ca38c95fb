"""The scale that a board's scores lie on."""

from dataclasses import dataclass

import numpy as np

from leaderboard.stats.estimates.means import Cells
from leaderboard.stats.observations import Floats
from leaderboard.stats.recipe import Recipe, merit

USUAL_TOPS = (5, 10, 100)


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    #: The least distance between two different scores.
    step: float

    @classmethod
    def of(cls, values: Floats, recipe: Recipe) -> "Scale":
        """Take the declared ends, or else those of the smallest usual scale with these values."""
        levels = np.unique(values)
        whole = bool((levels == levels.round()).all())
        step = float(np.diff(levels).min(initial=1.0 if whole else np.inf))
        least, most = float(levels[0]), float(levels[-1])
        if recipe.scale:
            low, high = min(recipe.scale[0], least), max(recipe.scale[1], most)
        elif least >= -1 and most <= 1:
            low, high = (0 if least >= 0 else -1), 1
        elif least < 0:
            low, high = (-1, 2) if whole and (least, most) == (-1, 2) else (-np.inf, np.inf)
        elif whole or recipe.raters_are_a_sample:
            low = 1 if least >= 1 and most <= 10 else 0
            high = 7 if most == 7 and low else next((t for t in USUAL_TOPS if t >= most), np.inf)
        else:
            low, high = 0, np.inf
        return cls(low, high, step if np.isfinite(step) else 0.0)

    def least_variance(self, cells: Cells) -> Floats:
        """Equal scores are no proof of a model that never varies: allow for one a step away."""
        a_prompt = np.bincount(cells.scores.model) / cells.covered
        if cells.shape[0] == 1:
            return (self.step / a_prompt) ** 2
        return self.step**2 / a_prompt / (cells.covered * np.maximum(cells.covered - 1, 1))

    def worst(self, values: Floats, better: str) -> float:
        """The scale's bad end or, where it has none, the worst of the values."""
        ends = np.array([values.min(), values.max(), self.low, self.high])
        ends = ends[np.isfinite(ends)] if better != "zero" else ends[:2]
        return float(ends[merit(ends, better).argmin()])
