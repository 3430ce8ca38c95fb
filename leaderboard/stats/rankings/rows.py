"""From an estimate to a board's rows and pairwise comparisons.

Everything in a Ranking is plain JSON, since it is stored, served and frozen as it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from imagejury.core.json_values import JSON
from imagejury.core.plurals import first_few
from leaderboard.stats.board import Leaderboard
from leaderboard.stats.observations import Floats, Ints, Scores, Votes, count_known
from leaderboard.stats.recipe import Method, merit
from leaderboard.stats.uncertainty import Comparisons, Estimate, compare


@dataclass(frozen=True)
class Ranking:
    #: `rows`, best first, and the facts about them.
    summary: JSON
    #: Matrices in the order of the rows, each holding the row's model against the column's.
    pairs: JSON = field(default_factory=dict)
    #: In the order of `models`; None where there is nothing to rank.
    estimate: Estimate | None = None
    models: tuple[str, ...] = ()

    @property
    def board(self) -> Leaderboard:
        return Leaderboard.load(self.summary)


@dataclass(frozen=True)
class Units:
    """How an estimate's scores are shown."""

    factor: float = 1.0
    centre: float = 0.0
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def interval(self, estimate: Estimate, names: Sequence[str]) -> dict[str, Floats]:
        """The scores and both ends of their intervals, under these three names."""
        score = self.centre + self.factor * estimate.score
        margin = self.factor * estimate.of_scores().margin()
        ends = (score, score - margin, score + margin)
        return {name: np.clip(each, *self.bounds) for name, each in zip(names, ends, strict=True)}

    def plain(self, estimate: Estimate) -> dict[str, Floats]:
        return self.interval(estimate, ("score", "low", "high"))

    def fair(self, estimate: Estimate) -> dict[str, Floats]:
        return self.interval(estimate, ("fair", "fair_low", "fair_high"))


def blank_summary(
    method: Method, observations: Votes | Scores | None, better: str = "higher"
) -> JSON:
    return {
        "method": method.value,
        "better": better,
        "counts": {
            "observations": len(observations or ()),
            "prompts": count_known(observations.prompt) if observations else 0,
            "raters": count_known(observations.rater) if observations else 0,
            "failures": 0,
        },
        "ordered_by": "score",
        "warnings": [],
        "remarks": {},
        "unranked": [],
        "rows": [],
    }


def ranking(
    summary: JSON,
    models: tuple[str, ...],
    columns: dict[str, Any],
    compared: Estimate,
    wins: Floats,
    factor: float = 1.0,
    pairs: Comparisons | None = None,
) -> Ranking:
    """Fill in the summary's rows. Rank ranges follow `pairs`, by default those of `compared`."""
    better, score = summary["better"], columns[summary["ordered_by"]]
    pairs = pairs or compare(compared.magnitudes() if better == "zero" else compared)
    best, worst = pairs.rank_ranges(lower_is_better=better != "higher")
    # Rounded, so that equal models are in the order of their names on every machine.
    key = -np.round(merit(score, better) / (np.abs(score).max() or 1), 10)
    last = columns.get("incomplete", columns.get("preliminary", np.zeros(len(models), bool)))
    order = sorted(range(len(models)), key=lambda index: (last[index], key[index], models[index]))
    first = {name: columns[name] for name in ("score", "low", "high")}
    columns = first | {"rank_best": best, "rank_worst": worst} | columns
    plain = {name: _plain(values) for name, values in columns.items()}
    summary["rows"] = [
        {"model": models[index], **{name: values[index] for name, values in plain.items()}}
        for index in order
    ]
    matrices = {
        "difference": factor * pairs.difference,
        "margin": factor * pairs.variance.margin(),
        "p": pairs.p,
        "independent": factor**2 * pairs.variance.independent,
        "prompts": factor**2 * pairs.variance.prompts,
        "raters": factor**2 * pairs.variance.raters,
        "freedom": pairs.variance.freedom.round(2),
        "wins": wins,
    }
    ordered = {name: _plain(matrix[np.ix_(order, order)]) for name, matrix in matrices.items()}
    return Ranking(summary, ordered, compared, models)


def _plain(values: Floats) -> list[Any]:
    """Lists of Python numbers, with None for what JSON has no number for."""
    finite = np.isfinite(values)
    return values.tolist() if finite.all() else np.where(finite, values, None).tolist()  # type: ignore[call-overload]


def names(models: Sequence[str], chosen: Ints) -> str:
    return first_few(models[index] for index in chosen)
