"""A board of preferences."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from imagejury.core.json_values import JSON
from imagejury.core.plurals import first_few
from leaderboard.stats.estimates import audience
from leaderboard.stats.estimates.bradley_terry import CENTRE, POINTS, Fit, bradley_terry
from leaderboard.stats.estimates.gaps import PARTIAL, Gaps
from leaderboard.stats.estimates.lopsided import with_sign_tests
from leaderboard.stats.estimates.powered import FEWEST_PROMPTS, Metrics, powered_votes
from leaderboard.stats.estimates.win_rate import win_rates
from leaderboard.stats.observations import Floats, Scores, Votes, count_known
from leaderboard.stats.rankings import rows
from leaderboard.stats.rankings.rows import Ranking, Units
from leaderboard.stats.recipe import LOSE, THESE_RATERS, Method, Recipe
from leaderboard.stats.uncertainty import Estimate, compare, gain

MOSTLY = 0.75
#: In prompts of equal weight.
NARROW = 3
ENOUGH_VOTES = 50


def rank_votes(
    given: Votes, recipe: Recipe, metrics: Metrics = (), lacking: Scores | None = None
) -> Ranking:
    votes = given.compact()
    summary = rows.blank_summary(
        Method.WIN_RATE if recipe.win_rate else Method.BRADLEY_TERRY, votes
    )
    summary["speaks_for"] = audience.speaks_for(votes, recipe, independent=not recipe.win_rate)
    if own := len(given) - len(votes):
        summary["warnings"].append(f"Votes between a model and itself were left out: {own:,}.")
    if not len(votes):
        return Ranking(summary)
    wins, gaps = votes.wins(), Gaps.on(votes, lacking)
    played = (wins + wins.T).sum(axis=1)
    columns: dict[str, Any] = {"n": played.astype(int), "win_rate": wins.sum(axis=1) / played}
    if lacking is not None:
        columns |= {"coverage": gaps.coverage, "refused": gaps.refusals}
    _remark_on_both_bad(summary, votes, played)
    if recipe.preliminary and (few := played < votes_to_be_ranked(played)).any():
        columns["preliminary"] = few
        summary["remarks"] |= {votes.models[m]: "preliminary" for m in np.flatnonzero(few)}
        summary["warnings"].append(
            f"{rows.names(votes.models, np.flatnonzero(few))}: preliminary, and not ranked before "
            f"{votes_to_be_ranked(played)} votes."
        )
    lost = gaps.lost_votes(votes) if recipe.missing == LOSE else votes
    shared = gaps.shared(votes) if recipe.missing != LOSE else None
    units = Units(bounds=(0, 1)) if recipe.win_rate else Units(POINTS, CENTRE)
    compared = estimate = _estimate(lost, recipe, summary)
    _warn_of_narrow_models(summary, votes, estimate, played)
    if shared is not None:
        # Its own warnings would only repeat the whole board's.
        compared = _estimate(shared, recipe, {**summary, "warnings": []})
        summary["ordered_by"] = "fair"
    if metrics and not recipe.win_rate:
        alone = compared
        compared = _powered(lost if shared is None else shared, recipe, summary, metrics, alone)
        estimate = compared if shared is None else estimate
        summary["labels_gained"] = gain(alone, compared)
        columns["people_alone"] = units.plain(alone)["score"]
    columns |= units.plain(estimate) | ({} if shared is None else units.fair(compared))
    if recipe.missing != LOSE and (partial := np.flatnonzero(gaps.coverage < PARTIAL)).size:
        summary["warnings"].append(_about_gaps(votes, gaps, partial, shared))
    pairs = compare(compared)
    if recipe.edition >= 3 and not recipe.win_rate:
        of_raters = summary["speaks_for"] != THESE_RATERS
        pairs = with_sign_tests(pairs, lost if shared is None else shared, of_raters=of_raters)
    return rows.ranking(summary, votes.models, columns, compared, wins, units.factor, pairs)


def votes_to_be_ranked(played: Floats) -> int:
    """Less than `ENOUGH_VOTES` in a young arena, or it would rank no model at all."""
    return min(ENOUGH_VOTES, math.ceil(np.median(played[played > 0]) / 2))


def _estimate(votes: Votes, recipe: Recipe, summary: JSON) -> Estimate:
    speaks_for = summary["speaks_for"]
    if recipe.win_rate:
        # A perfect record is taken to vary as much as one with a single loss in it, and a few
        # prompts that happen to agree as if one of them had been off by a half.
        played, prompts = np.bincount(np.append(votes.a, votes.b)), count_known(votes.prompt)
        least = 4 / np.minimum(played, 2 * prompts or np.inf) ** 2
        estimate = replace(win_rates(votes), least=least)
        if prompts == 1 and (speaks_for == THESE_RATERS or not estimate.raters):
            # One judge's comparisons on one prompt are a single verdict, however many pairs it has.
            return replace(estimate, independent=estimate.independent * np.nan, raters=None)
        return audience.addressed(estimate, speaks_for)
    fit = bradley_terry(votes, side_bias=recipe.side_bias)
    summary["warnings"] += _about_links(fit, votes.models)
    if recipe.side_bias:
        whole = audience.addressed(fit.with_side, speaks_for)
        lead, margin = whole.score[-1], whole.of_scores().margin()[-1]
        share, low, high = special.expit([lead, lead - margin, lead + margin]).tolist()
        summary["side_bias"] = {"left_wins": share, "low": low, "high": high}
    return audience.addressed(fit.estimate, speaks_for)


def _powered(
    votes: Votes, recipe: Recipe, summary: JSON, metrics: Metrics, alone: Estimate
) -> Estimate:
    """The estimate with the metrics' help, or `alone` where they give none."""
    if count_known(votes.prompt) < FEWEST_PROMPTS:
        return alone
    chance = special.expit(alone.score[votes.a] - alone.score[votes.b])
    powered = powered_votes(votes, metrics, chance)
    wins = powered.votes.wins()
    if min(wins.sum(axis=0).min(), wins.sum(axis=1).min()) < 1:
        return alone  # With a model that never won or never lost, the fit may have no maximum.
    fit = bradley_terry(powered.votes, side_bias=recipe.side_bias)
    estimate = fit.estimate.widened(fit.response @ powered.covariance @ fit.response)
    estimate = audience.addressed(estimate, summary["speaks_for"])
    usable = gain(alone, estimate) > 0 and len(fit.groups) == 1 and not fit.unbeaten
    return estimate if usable else alone


def _remark_on_both_bad(summary: JSON, votes: Votes, played: Any) -> None:
    if votes.both_bad is None or not votes.both_bad.any():
        return
    summary["both_bad"] = int(votes.both_bad.sum())
    sides = np.append(votes.a[votes.both_bad], votes.b[votes.both_bad])
    share = np.bincount(sides, minlength=len(played)) / played
    if (mostly := np.flatnonzero(share >= MOSTLY)).size:
        summary["remarks"] |= {votes.models[m]: f"{share[m]:.0%} both bad" for m in mostly}
        summary["warnings"].append(
            f"{rows.names(votes.models, mostly)}: all or most votes were “both bad”. Those count "
            "as ties, so the place says little, and nothing good."
        )


def _warn_of_narrow_models(summary: JSON, votes: Votes, estimate: Estimate, played: Any) -> None:
    """Explain a wide interval beside many votes."""
    if estimate.prompts and summary["counts"]["prompts"] >= 3 * NARROW:
        is_wide = (margin := estimate.of_scores().margin()) > np.median(margin)
        narrow = np.flatnonzero((estimate.prompts.effective < NARROW) & (played >= 30) & is_wide)
        if narrow.size:
            summary["warnings"].append(
                f"{rows.names(votes.models, narrow)}: most votes are on one or two prompts, so "
                "the interval is wide. Votes on other prompts would narrow it."
            )


def _about_gaps(votes: Votes, gaps: Gaps, partial: Any, shared: Votes | None) -> str:
    each = first_few(f"{votes.models[m]} ({gaps.coverage[m]:.0%})" for m in partial)
    part = f"under {PARTIAL:.0%} of the prompts"
    said = f"Some models have outputs for {part}, perhaps the easy ones: {each}."
    if shared is None:
        return f"{said} Too few prompts are shared to compare all on those."
    lacking = np.unique(gaps.model[np.isin(gaps.prompts[gaps.row], shared.prompt)])
    still = np.intersect1d(lacking, partial)
    apart = f", apart from {rows.names(votes.models, still)}" if still.size else ""
    return (
        f"{said} The order follows the fair score, from the {count_known(shared.prompt):,} prompts "
        f"that {'these all have' if len(partial) > 1 else 'it has'}{apart}."
    )


def _about_links(fit: Fit, models: tuple[str, ...]) -> list[str]:
    warnings = []
    if len(fit.groups) > 1:
        groups = first_few((rows.names(models, group) for group in fit.groups), between=" | ")
        warnings.append(
            f"The models fall into {len(fit.groups)} groups that never met: {groups}. Scores "
            "cannot be compared across groups until votes connect them."
        )
    for circles, record in ((fit.unbeaten, "never lost"), (fit.winless, "never won")):
        warnings += [
            f"{rows.names(models, circle)} {record}{' against the others' * (len(circle) > 1)}"
            ", so the votes set no limit on the gap. A weak prior keeps it finite."
            for circle in circles
            # "Everyone else never won" only repeats that one model never lost.
            if len(circle) == 1 or 2 * len(circle) <= len(models)
        ][:5]
    return warnings
