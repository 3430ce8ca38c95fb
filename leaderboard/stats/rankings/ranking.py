"""From observations to a board: its rows, its pairwise comparisons and its warnings."""

from dataclasses import replace
from itertools import product

import numpy as np

from imagejury.core.json_values import JSON
from imagejury.core.plurals import first_few
from leaderboard.stats.estimates import audience
from leaderboard.stats.estimates.bradley_terry import WEAK_PRIOR, maximise
from leaderboard.stats.estimates.means import Cells
from leaderboard.stats.estimates.powered import Metrics
from leaderboard.stats.observations import UNKNOWN, Floats, Scores, Votes
from leaderboard.stats.rankings.given_ranking import rank_given
from leaderboard.stats.rankings.rows import Ranking
from leaderboard.stats.rankings.score_ranking import rank_scores
from leaderboard.stats.rankings.vote_ranking import rank_votes
from leaderboard.stats.recipe import RATERS_LIKE_THESE, THESE_RATERS, UNRANKED, Recipe, merit
from leaderboard.stats.threads import one_thread
from leaderboard.stats.uncertainty import ALPHA


def rank(
    observations: Votes | Scores,
    recipe: Recipe,
    metrics: Metrics | Scores | None = None,
    gaps: Scores | None = None,
) -> Ranking:
    """`metrics` sharpen people's labels. `gaps` are the outputs that models lack (`gaps.py`)."""
    if recipe.as_given and isinstance(observations, Scores):
        return rank_given(observations, recipe)
    metrics = [metrics] if isinstance(metrics, Scores) else metrics or ()
    by_majority = recipe.win_rate and isinstance(observations, Scores)
    if not (recipe.raters_are_a_sample or by_majority):
        observations = replace(observations, rater=np.full(len(observations), UNKNOWN, np.int32))
    with one_thread():
        if isinstance(observations, Scores):
            ranking = rank_scores(observations, recipe, metrics, gaps)
        else:
            ranking = rank_votes(observations, recipe, metrics, gaps)
        summary = ranking.summary
        summary["missing"] = recipe.missing
        ranks = recipe.better != UNRANKED
        if summary["speaks_for"] == THESE_RATERS and recipe.raters_are_a_sample and ranks:
            summary["own_orders"] = _own_orders(observations, recipe.better)
    if summary["rows"]:
        summary["warnings"][:0] = _narrow_base(summary, recipe)
    incomplete = [at for at, row in enumerate(summary["rows"]) if row.get("incomplete")]
    for one, other in product(incomplete, range(len(summary["rows"]))):
        for name, untested in (("p", 1.0), ("margin", None)):
            ranking.pairs[name][one][other] = ranking.pairs[name][other][one] = untested
    if not all(_is_ranked(row, recipe.references) for row in summary["rows"]):
        _rank_without_references(ranking, recipe.references)
    for row in () if ranks else summary["rows"]:
        row["rank_best"] = row["rank_worst"] = None
    if gaps is not None:
        _add_refusers(summary, gaps)
    return ranking


def _own_orders(observations: Votes | Scores, better: str) -> list[JSON]:
    """Each of the busiest raters' own order: groups of equal models, the best first."""
    found = []
    for rater in audience.busiest_raters(observations):
        if len(own := observations.where(observations.rater == rater).compact()):
            score = -merit(_quick_scores(own), better).round(9)
            order = [[own.models[m] for m in np.flatnonzero(score == s)] for s in np.unique(score)]
            found.append({"rater": int(rater), "n": len(own), "order": order})
    return found


def _quick_scores(observations: Votes | Scores) -> Floats:
    if isinstance(observations, Votes):
        return maximise(wins := observations.wins(), wins, WEAK_PRIOR)[0][:-1]
    cells = Cells.of(observations)
    return cells.average(cells.mean - cells.ease()[cells.prompt])


def _is_ranked(row: JSON, references: tuple[str, ...]) -> bool:
    return not (row["model"] in references or row.get("incomplete") or row.get("preliminary"))


def _rank_without_references(ranking: Ranking, references: tuple[str, ...]) -> None:
    rows = ranking.summary["rows"]
    ranked = np.array([_is_ranked(row, references) for row in rows])
    apart = (np.array(ranking.pairs["p"]) < ALPHA) & ranked
    for place, row in enumerate(rows):
        ends = 1 + int(apart[place, :place].sum()), int(ranked.sum() - apart[place, place:].sum())
        row["rank_best"], row["rank_worst"] = ends if ranked[place] else (None, None)


def _narrow_base(summary: JSON, recipe: Recipe) -> list[str]:
    counts, found = summary["counts"], []
    if counts["prompts"] == 1:
        found.append("There is one prompt so far, so the board says nothing about other prompts.")
    if counts["prompts"] == 0 and counts["raters"] == 0:
        found.append(
            "No prompts or raters are given, so the intervals take the votes as independent."
        )
    if recipe.speaks_for == RATERS_LIKE_THESE != summary["speaks_for"]:
        found.append("Nothing here shows how raters differ, so the board speaks for its own alone.")
    return found


def _add_refusers(summary: JSON, gaps: Scores) -> None:
    """List the models that have nothing to rank because they refused or failed every time."""
    shown = {row["model"] for row in (*summary["rows"], *summary["unranked"])}
    refused = np.bincount(gaps.model[np.isnan(gaps.value)], minlength=len(gaps.models))
    summary["unranked"] += [
        {"model": model, "failures": 0, "refused": int(count)}
        for model, count in zip(gaps.models, refused, strict=True)
        if count and model not in shown
    ]
    refusers = [row for row in summary["rows"] + summary["unranked"] if row.get("refused")]
    if refusers:
        each = first_few(f"{row['model']} ({row['refused']:,})" for row in refusers)
        counted = "Each counts as a loss" if summary["missing"] == "lose" else "They are left out"
        summary["warnings"].append(f"Prompts that a model refused or failed: {each}. {counted}.")
