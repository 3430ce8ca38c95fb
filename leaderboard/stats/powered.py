"""Prediction-powered means: a metric on all outputs, corrected by people's scores on some.

For each model, mean(y) + λ · (the metric's mean on all prompts − its mean on those that people
scored), after Angelopoulos et al., PPI++. The metric enters only through that difference, whose
expectation is 0 when people scored a random sample, so its scale and its favourites drop out.
"""

from dataclasses import dataclass

import numpy as np

from leaderboard.stats.means import Cells, means, rater_influence, with_raters
from leaderboard.stats.observations import Floats, Ints, Mask, Scores
from leaderboard.stats.uncertainty import Estimate

#: A model's λ leans on the other models' slope as much as on this many labels of its own.
BORROWED_LABELS = 100
#: Below this many labelled prompts a model keeps its plain mean.
FEWEST_LABELS = 5


@dataclass(frozen=True)
class Powered:
    estimate: Estimate
    #: Whether the metric narrowed the model's interval. Where it did not, it was not used.
    helped: Mask
    #: How many more labels, as a share, people alone would need for the same width.
    gain: Floats
    #: Whether the metric's mean on the labelled prompts is too far from its mean on the rest for
    #: them to be a random sample.
    suspect: Mask


def powered_means(cells: Cells, metric: Scores) -> Powered:
    """`metric` numbers its prompts as `cells.scores` does; models are matched by name."""
    predicted, row = _predictions(cells, metric)
    known = np.isfinite(predicted).sum(axis=0)
    # A failure of the metric predicts the average, which adds nothing and hides no output.
    centred = np.nan_to_num(predicted - np.nansum(predicted, axis=0) / np.maximum(known, 1))
    member = np.isfinite(predicted)
    member[row, cells.model] = True
    number = {name: index for index, name in enumerate(cells.scores.models)}
    failed = ~np.isfinite(metric.value)
    for prompt, model in zip(metric.prompt[failed], metric.model[failed], strict=True):
        if metric.models[model] in number:
            member[prompt, number[metric.models[model]]] = True
    population, f = member.sum(axis=0), centred[row, cells.model]
    slope = _slopes(cells, f)

    def estimate(used: Mask) -> Estimate:
        weight = slope * used[cells.model]
        corrected = cells.mean - weight * f
        score = cells.average(corrected)
        deviation = corrected - score[cells.model]
        own = deviation / np.maximum(cells.covered - 1, 1)[cells.model]
        moves = centred * cells.average(weight) / np.maximum(population - 1, 1)
        moves[row, cells.model] += own
        return with_raters(cells, score, moves.T @ moves, rater_influence(cells, deviation))

    alone = means(cells).of_scores().margin()
    usable = (cells.covered >= FEWEST_LABELS) & (population > cells.covered)
    helped = usable & (estimate(usable).of_scores().margin() < alone)
    result = estimate(helped)
    gain = np.where(helped, (alone / np.maximum(result.of_scores().margin(), 1e-150)) ** 2 - 1, 0)
    variance = (centred**2).sum(axis=0) / np.maximum(population - 1, 1)
    by_chance = np.sqrt(variance * (1 / cells.covered - 1 / population))
    return Powered(result, helped, gain, usable & (np.abs(cells.average(f)) > 3.5 * by_chance))


def _predictions(cells: Cells, metric: Scores) -> tuple[Floats, Ints]:
    """The metric's mean for each prompt and human-scored model, and each cell's row in that."""
    names = cells.scores.models
    rows = int(max(metric.prompt.max(initial=0), cells.prompt_labels.max())) + 1
    predicted = np.full((rows, len(names)), np.nan)
    scored = metric.compact()
    if len(scored):
        theirs = Cells.of(scored)
        column = np.array([names.index(name) if name in names else -1 for name in scored.models])
        shared = column[theirs.model] >= 0
        prompt = theirs.prompt_labels[theirs.prompt[shared]]
        predicted[prompt, column[theirs.model[shared]]] = theirs.mean[shared]
    return predicted, cells.prompt_labels[cells.prompt]


def _slopes(cells: Cells, f: Floats) -> Floats:
    """λ for each cell, fitted without that cell's prompt, so that it cannot flatter itself."""
    model, covered = cells.model, cells.covered[cells.model]
    x, y = f - cells.average(f)[model], cells.mean - cells.average(cells.mean)[model]
    borrowed = min(1.0, BORROWED_LABELS / len(f))

    def without_own_prompt(products: Floats) -> Floats:
        removed = products * covered / np.maximum(covered - 1, 1)
        own = np.bincount(model, products)[model] - removed
        pooled = products.sum() - np.bincount(cells.prompt, removed)[cells.prompt]
        return own + borrowed * pooled

    spread = without_own_prompt(x * x)
    usable = spread > 1e-9 * (x @ x)
    return np.where(usable, without_own_prompt(x * y) / np.where(usable, spread, 1), 0)
