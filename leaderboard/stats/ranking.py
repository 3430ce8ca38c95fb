"""From observations to a board: its rows, its pairwise comparisons and its warnings.

Everything in a Ranking is plain JSON, since it is stored, served and frozen as it is.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, TypeVar

import numpy as np
from scipy import special

from leaderboard.stats.bradley_terry import CENTRE, POINTS, Fit, bradley_terry
from leaderboard.stats.means import Cells, fair_means, means
from leaderboard.stats.observations import UNKNOWN, Floats, Ints, Scores, Votes, count_known
from leaderboard.stats.powered import powered_means
from leaderboard.stats.threads import one_thread
from leaderboard.stats.uncertainty import Estimate, compare
from leaderboard.stats.win_rate import majority_votes, prompt_wins, win_rates

JSON = dict[str, Any]
Kind = TypeVar("Kind", Votes, Scores)


class Method(StrEnum):
    BRADLEY_TERRY = "bradley-terry"
    MEAN = "mean"
    WIN_RATE = "win-rate"
    POWERED = "prediction-powered"


@dataclass(frozen=True)
class Recipe:
    """Everything but the observations that a board depends on. Snapshots store it."""

    #: Which scores are best: "higher", "lower", or those nearest "zero".
    better: str = "higher"
    side_bias: bool = False
    win_rate: bool = False
    #: People stand for other people like them. A metric's judges stand only for themselves.
    raters_are_a_sample: bool = True


@dataclass(frozen=True)
class Ranking:
    #: `rows`, best first, and the facts about them.
    summary: JSON
    #: Matrices in the order of the rows, each holding the row's model against the column's.
    pairs: JSON = field(default_factory=dict)
    #: In the order of `models`; None where there is nothing to rank.
    estimate: Estimate | None = None
    models: tuple[str, ...] = ()


def rank(observations: Votes | Scores, recipe: Recipe, metric: Scores | None = None) -> Ranking:
    """With `metric`, scores give prediction-powered means."""
    with one_thread():
        if isinstance(observations, Scores):
            return _rank_scores(observations, recipe, metric)
        votes = _sampled(observations, recipe)
        return _rank_votes(votes, side_bias=recipe.side_bias, win_rate=recipe.win_rate)


def merit(values: Floats, better: str) -> Floats:
    """The values turned so that higher is better."""
    return {"higher": values, "lower": -values, "zero": -np.abs(values)}[better]


def _sampled(observations: Kind, recipe: Recipe) -> Kind:
    if recipe.raters_are_a_sample:
        return observations
    return replace(observations, rater=np.full(len(observations), UNKNOWN, np.int32))


def _rank_votes(votes: Votes, *, side_bias: bool = False, win_rate: bool = False) -> Ranking:
    given, votes = len(votes), votes.compact()
    summary = _summary(Method.WIN_RATE if win_rate else Method.BRADLEY_TERRY, votes)
    warnings = summary["warnings"]
    if given > len(votes):
        warnings.append(f"Votes between a model and itself were left out: {given - len(votes):,}.")
    if not len(votes):
        return Ranking(summary)
    wins = votes.wins()
    played = (wins + wins.T).sum(axis=1)
    columns: dict[str, Any] = {"n": played.astype(int), "win_rate": wins.sum(axis=1) / played}
    warnings += _narrow_base(summary["counts"])
    if win_rate:
        return _ranking(summary, votes.models, win_rates(votes), columns, wins, bounds=(0, 1))
    fit = bradley_terry(votes, side_bias=side_bias)
    warnings += _gaps(fit, votes.models)
    if side_bias:
        lead, margin = fit.with_side.score[-1], fit.with_side.of_scores().margin()[-1]
        share, low, high = special.expit([lead, lead - margin, lead + margin]).tolist()
        summary["side_bias"] = {"left_wins": share, "low": low, "high": high}
    return _ranking(summary, votes.models, fit.estimate, columns, wins, scale=POINTS, centre=CENTRE)


def _rank_scores(scores: Scores, recipe: Recipe, metric: Scores | None) -> Ranking:
    failed = np.bincount(scores.model[~np.isfinite(scores.value)], minlength=len(scores.models))
    failures = dict(zip(scores.models, failed.tolist(), strict=True))
    scores = scores.compact()
    if recipe.win_rate and len(scores):
        votes = majority_votes(replace(scores, value=merit(scores.value, recipe.better)))
        ranking = _rank_votes(votes, win_rate=True)
    else:
        ranking = _rank_means(_sampled(scores, recipe), recipe.better, metric)
    summary = ranking.summary
    for row in summary["rows"]:
        row["failures"] = failures[row["model"]]
    summary["counts"]["failures"] = int(failed.sum())
    summary["unranked"] = [
        {"model": model, "failures": count}
        for model, count in failures.items()
        if count and model not in scores.models
    ]
    if failed.any():
        each = _listed(f"{model} ({count:,})" for model, count in failures.items() if count)
        summary["warnings"].append(f"Failures are counted, and never averaged: {each}.")
    return ranking


def _rank_means(scores: Scores, better: str, metric: Scores | None) -> Ranking:
    summary = _summary(Method.MEAN if metric is None else Method.POWERED, scores)
    summary["better"] = better
    if not len(scores):
        return Ranking(summary)
    cells, models, warnings = Cells.of(scores), scores.models, summary["warnings"]
    columns: dict[str, Any] = {
        "n": np.bincount(scores.model),
        "prompts": cells.covered,
        "coverage": cells.covered / cells.shape[0],
    }
    wins = prompt_wins(merit(cells.grid(), better))
    warnings += _narrow_base(summary["counts"])
    if cells.shape[0] > 1 and (cells.covered == 1).any():
        warnings.append(
            f"{_names(models, np.flatnonzero(cells.covered == 1))}: scored on one prompt only, so "
            "the interval borrows the spread of the other models."
        )
    if metric is not None:
        powered = powered_means(cells, metric)
        if powered.suspect.any():
            warnings.append(
                f"The outputs of {_names(models, np.flatnonzero(powered.suspect))} that people "
                "scored do not look like a random sample, which this method needs."
            )
        columns |= {"people_alone": cells.average(cells.mean), "labels_gained": powered.gain}
        return _ranking(summary, models, powered.estimate, columns, wins)
    plain = means(cells)
    if (cells.covered == cells.shape[0]).all():
        return _ranking(summary, models, plain, columns, wins)
    fair = fair_means(cells)
    margin = fair.of_scores().margin()
    columns |= {
        "fair": fair.score,
        "fair_low": fair.score - margin,
        "fair_high": fair.score + margin,
    }
    reordered = (
        np.argsort(fair.score, kind="stable") != np.argsort(plain.score, kind="stable")
    ).any()
    warnings.append(
        "Not every model has a score on every prompt. The fair mean allows for that, and the rank "
        "ranges follow it." + (" It puts the models in another order." if reordered else "")
    )
    return _ranking(summary, models, plain, columns, wins, compared=fair)


def _summary(method: Method, observations: Votes | Scores) -> JSON:
    return {
        "method": method.value,
        "better": "higher",
        "counts": {
            "observations": len(observations),
            "prompts": count_known(observations.prompt),
            "raters": count_known(observations.rater),
            "failures": 0,
        },
        "warnings": [],
        "unranked": [],
        "rows": [],
    }


def _ranking(
    summary: JSON,
    models: tuple[str, ...],
    estimate: Estimate,
    columns: dict[str, Any],
    wins: Floats,
    *,
    compared: Estimate | None = None,
    scale: float = 1.0,
    centre: float = 0.0,
    bounds: tuple[float, float] = (-np.inf, np.inf),
) -> Ranking:
    better = summary["better"]
    score, margin = centre + scale * estimate.score, scale * estimate.of_scores().margin()
    compared = compared or estimate
    pairs = compare(compared.magnitudes() if better == "zero" else compared)
    best, worst = pairs.rank_ranges(lower_is_better=better != "higher")
    # Rounded, so that equal models are in the order of their names on every machine.
    key = -np.round(merit(score, better) / (np.abs(score).max() or 1), 10)
    order = sorted(range(len(models)), key=lambda index: (key[index], models[index]))
    columns = {
        "score": score,
        "low": np.clip(score - margin, *bounds),
        "high": np.clip(score + margin, *bounds),
        "rank_best": best,
        "rank_worst": worst,
        **columns,
    }
    plain = {name: _plain(values) for name, values in columns.items()}
    summary["rows"] = [
        {"model": models[index], **{name: values[index] for name, values in plain.items()}}
        for index in order
    ]
    matrices = {
        "difference": scale * pairs.difference,
        "margin": scale * pairs.variance.margin(),
        "p": pairs.p,
        "independent": scale**2 * pairs.variance.independent,
        "prompts": scale**2 * pairs.variance.prompts,
        "raters": scale**2 * pairs.variance.raters,
        "wins": wins,
    }
    ordered = {name: _plain(matrix[np.ix_(order, order)]) for name, matrix in matrices.items()}
    return Ranking(summary, ordered, compared, models)


def _plain(values: Floats) -> list[Any]:
    """Lists of Python numbers, with None for what JSON has no number for."""
    finite = np.isfinite(values)
    return values.tolist() if finite.all() else np.where(finite, values, None).tolist()  # type: ignore[call-overload]


def _narrow_base(counts: JSON) -> list[str]:
    if counts["prompts"] == 1:
        return ["There is one prompt so far, so the intervals say nothing about other prompts."]
    if counts["prompts"] == 0 and counts["raters"] == 0:
        return ["No prompts or raters are given, so the intervals take the votes as independent."]
    return []


def _gaps(fit: Fit, models: tuple[str, ...]) -> list[str]:
    warnings = []
    if len(fit.groups) > 1:
        groups = _listed((_names(models, group) for group in fit.groups), between=" | ")
        warnings.append(
            f"The models fall into {len(fit.groups)} groups that never met: {groups}. Scores "
            "cannot be compared across groups until votes connect them."
        )
    for circles, record in ((fit.unbeaten, "never lost"), (fit.winless, "never won")):
        warnings += [
            f"{_names(models, circle)} {record}{'' if len(circle) == 1 else ' against the others'}"
            ", so the votes set no limit on the gap. A weak prior keeps it finite."
            for circle in circles
            # "Everyone else never won" only repeats that one model never lost.
            if len(circle) == 1 or 2 * len(circle) <= len(models)
        ][:5]
    return warnings


def _names(models: Sequence[str], chosen: Ints) -> str:
    return _listed(models[index] for index in chosen)


def _listed(items: Iterable[str], between: str = ", ", most: int = 6) -> str:
    every = list(items)
    return between.join(every[:most]) + (f" and {len(every) - most} more" if every[most:] else "")
