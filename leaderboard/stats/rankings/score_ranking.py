"""A board of scores."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from imagejury.core.json_values import JSON
from imagejury.core.plurals import counted, first_few
from leaderboard.stats.estimates import audience, averages
from leaderboard.stats.estimates.gaps import PARTIAL, Gaps
from leaderboard.stats.estimates.means import Cells, fair_means
from leaderboard.stats.estimates.powered import FEWEST_PROMPTS, Metrics, powered_cells
from leaderboard.stats.estimates.scales import Scale
from leaderboard.stats.estimates.win_rate import majority_votes, prompt_wins
from leaderboard.stats.observations import Floats, Mask, Scores, count_known
from leaderboard.stats.rankings import rows
from leaderboard.stats.rankings.rows import Ranking, Units
from leaderboard.stats.rankings.vote_ranking import rank_votes
from leaderboard.stats.recipe import LOSE, Average, Method, Recipe, merit
from leaderboard.stats.uncertainty import Estimate, gain

#: With fewer of the cells than this, the labels are a scattered sample and not blocks with gaps.
SCATTERED = 0.5
#: A plain mean this many standard errors from the fair one was taken on other prompts than most.
UNLIKE = 3
#: Of up to so many categories, a row has each one's own mean.
MOST_COLUMNS = 12


def rank_scores(
    given: Scores, recipe: Recipe, metrics: Metrics = (), lacking: Scores | None = None
) -> Ranking:
    placed = averages.counted(given, recipe.average)
    left_out, given = count_known(given.prompt[~placed]), given.where(placed)
    scores = given.compact()
    summary = rows.blank_summary(Method.POWERED if metrics else Method.MEAN, scores, recipe.better)
    summary["speaks_for"] = audience.speaks_for(scores, recipe)
    ranking, gaps = Ranking(summary), Gaps.on(scores, lacking)
    if len(scores):
        scale, lost = Scale.of(scores.value, recipe), scores
        if recipe.missing == LOSE:
            worst = scale.worst(scores.value, recipe.better)
            lost = gaps.lost_scores(scores, Cells.of(scores).covered, worst)
        if recipe.win_rate:
            votes = majority_votes(replace(lost, value=merit(lost.value, recipe.better)))
            ranking = rank_votes(votes, replace(recipe, raters_are_a_sample=False, missing=""))
        else:
            if recipe.edition < 3 and count_known(lost.prompt) == 1:
                scale = replace(scale, step=0)  # It gave one prompt no least variance.
            ranking = _rank_means(summary, Cells.of(lost), scale, metrics, gaps, recipe.average)
        recount = lost is not scores or recipe.win_rate
        _add_counts(ranking.summary, Cells.of(scores) if recount else None, scores, gaps)
    _add_failures(ranking.summary, given, scores)
    if left_out:
        summary["warnings"].append(
            f"Left out, for being in none of the categories: {counted(left_out, 'prompt')}."
        )
    return ranking


@dataclass(frozen=True)
class _Means:
    plain: Estimate
    #: None where every model has every prompt, or shared prompts do not link them all.
    fair: Estimate | None

    @classmethod
    def of(
        cls,
        cells: Cells,
        speaks_for: str,
        least: Floats,
        more: Floats | float = 0,
        average: Average | None = None,
    ) -> "_Means":
        def finished(estimate: Estimate) -> Estimate:
            return audience.addressed(estimate.widened(np.asarray(more)), speaks_for)

        plain = finished(averages.estimate(cells, average, least))
        if average or (cells.covered == cells.shape[0]).all() or not cells.linked:
            return cls(plain, None)
        return cls(plain, finished(replace(fair_means(cells), least=least)))

    def by(self, name: str) -> Estimate:
        return self.fair if self.fair and name == "fair" else self.plain


def _rank_means(
    summary: JSON,
    cells: Cells,
    scale: Scale,
    metrics: Metrics,
    gaps: Gaps,
    average: Average | None,
) -> Ranking:
    models, warnings = cells.scores.models, summary["warnings"]
    least, units = scale.least_variance(cells), Units(bounds=(scale.low, scale.high))
    found = alone = _Means.of(cells, summary["speaks_for"], least, average=average)
    order = summary["ordered_by"] = "fair" if _needs_fair(cells, alone, gaps) else "score"
    summary["scale"] = [end if np.isfinite(end) else None for end in units.bounds]
    columns: dict[str, Any] = {
        "n": np.bincount(cells.scores.model),
        "prompts": cells.covered,
        "coverage": cells.covered / cells.shape[0],
    }
    if not found.fair and not cells.linked:
        warnings.append(
            "Some models share no prompt with the others, so a difference may be the prompts'."
        )
    if cells.shape[0] > 1 and (cells.covered == 1).any():
        warnings.append(
            f"{rows.names(models, np.flatnonzero(cells.covered == 1))}: scored on one prompt only, "
            "so the interval borrows the spread of the other models."
        )
    if metrics and cells.shape[0] >= FEWEST_PROMPTS:
        powered = powered_cells(cells, metrics)
        helped = _Means.of(powered.cells, summary["speaks_for"], least, powered.covariance)
        found = helped if gain(alone.by(order), helped.by(order)) > 0 else alone
        if (suspect := np.flatnonzero(powered.suspect & (gaps.missing == 0))).size:
            warnings.append(
                f"The outputs of {rows.names(models, suspect)} that people scored do not look like "
                "a random sample, which this method needs."
            )
    if metrics:
        before, after = (each.by(order).of_scores().error ** 2 for each in (alone, found))
        summary["labels_gained"] = gain(alone.by(order), found.by(order))
        columns["people_alone"] = alone.by(order).score
        columns["labels_gained"] = np.nan_to_num(before / np.maximum(after, 1e-300) - (after > 0))
    columns |= units.plain(found.plain) | (units.fair(found.fair) if found.fair else {})
    if order == "fair":
        by_fair, by_plain = (np.argsort(columns[name], kind="stable") for name in ("fair", "score"))
        warnings.append(
            "Not every model has a score on every prompt. The order and the rank ranges follow the "
            "fair mean, which allows for that."
            + (" The plain mean would give another order." if (by_fair != by_plain).any() else "")
        )
    if average and (incomplete := _incomplete(cells, average)).any():
        columns["incomplete"] = incomplete
        warnings.append(
            f"{rows.names(models, np.flatnonzero(incomplete))}: not ranked or tested, for lacking "
            "categories or many prompts that others have. Such a mean is of other things."
        )
    wins = prompt_wins(merit(cells.grid(), summary["better"]))
    ranking = rows.ranking(summary, models, columns, found.by(order), wins)
    if average:
        _describe_average(summary, cells, average)
    return ranking


def _incomplete(cells: Cells, average: Average) -> Mask:
    """By model, whether its average is too unlike the others' to be compared with them."""
    lacking = average.pooled & (cells.covered < PARTIAL * cells.covered.max())
    if average.groups:
        absent = np.isnan(averages.of_groups(cells, average))
        lacking |= absent[~absent.all(axis=1)].any(axis=0)
    return np.asarray(lacking)


def _describe_average(summary: JSON, cells: Cells, average: Average) -> None:
    table = averages.of_groups(cells, average) if average.groups else np.zeros((0, 0))
    present = {g: row for g, row in zip(average.groups, table, strict=True) if any(row == row)}
    weights = {group.name: group.weight for group in present} if average.of_groups else {}
    summary["average"] = {"weights": weights, "pooled": average.pooled, "digits": average.digits}
    if not average.pooled and (cells.covered < cells.shape[0]).any():
        summary["warnings"].append(
            "Not every model has a score on every prompt, and a mean over categories does not "
            "allow for that."
        )
    if not 1 < len(present) <= MOST_COLUMNS:
        return
    summary["columns"] = [group.name for group in present]
    for row in summary["rows"]:
        model = cells.scores.models.index(row["model"])
        own = {group.name: float(means[model]) for group, means in present.items()}
        row["categories"] = {name: None if np.isnan(x) else x for name, x in own.items()}


def _needs_fair(cells: Cells, found: _Means, gaps: Gaps) -> bool:
    """Plain means are kept only for a scattered sample, where they are sound and more precise."""
    if found.fair is None:
        return False
    if len(cells.mean) >= SCATTERED * np.prod(cells.shape) or gaps.refused.any():
        return True
    shift = np.abs(found.fair.differences() - found.plain.differences())
    unlike = (shift > UNLIKE * found.fair.of_differences().error + 1e-9).any()
    return bool(unlike) or gain(found.plain, found.fair) > 0


def _add_counts(summary: JSON, cells: Cells | None, scores: Scores, gaps: Gaps) -> None:
    """Say in each row what the model lacks. With `cells`, the rows do not count real scores yet."""
    number = {name: index for index, name in enumerate(scores.models)}
    given = np.bincount(scores.model)
    for row in summary["rows"]:
        model = number[row["model"]]
        row["refused"] = int(gaps.refusals[model])
        if cells:
            row["prompts"] = int(cells.covered[model])
            row["coverage"] = row["prompts"] / cells.shape[0]
            row["n"] = row["n"] if summary["method"] == Method.WIN_RATE else int(given[model])


def _add_failures(summary: JSON, given: Scores, scores: Scores) -> None:
    failed = np.bincount(given.model[~np.isfinite(given.value)], minlength=len(given.models))
    failures = dict(zip(given.models, failed.tolist(), strict=True))
    for row in summary["rows"]:
        row["failures"] = failures[row["model"]]
    summary["counts"]["failures"] = int(failed.sum())
    summary["unranked"] = [
        {"model": model, "failures": count}
        for model, count in failures.items()
        if count and model not in scores.models
    ]
    if failed.any():
        each = first_few(f"{model} ({count:,})" for model, count in failures.items() if count)
        summary["warnings"].append(f"Failures are counted, and never averaged: {each}.")
