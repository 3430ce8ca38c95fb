"""How a typed prompt is likely to score. It runs in the site's process, so it uses no torch."""

from functools import lru_cache
from typing import Any

import numpy as np

from benchmarks.former_names import FormerNames
from benchmarks.models import Benchmark
from benchmarks.visibility import Visible
from evaluation.predictors import catalogue, fits
from evaluation.predictors.base import Examples
from evaluation.predictors.models import Fit
from evaluation.training import array_store, splits
from evaluation.training.gradient_descent import from_prefix
from imagejury.core.errors import UserError

PREDICTOR = "ngrams"
MOST_CHARACTERS = 2000
NEIGHBOUR_SHARE = 0.1

_load = lru_cache(maxsize=4)(array_store.load)


def offered(visible: Visible) -> dict[str, Fit]:
    """The trained predictors by target. One that learned hidden labels is for members alone."""
    if any(splits.role(each) != splits.TEST for each in visible.widest.hidden_splits):
        return {}
    newest_last = reversed(fits.finished(visible.benchmark).filter(predictor=PREDICTOR))
    found = {target: fit for fit in newest_last for target in fit.targets}
    return {target: found[target] for target in visible_targets(visible, list(found))}


def visible_targets(visible: Visible, names: list[str]) -> list[str]:
    """The targets, less those that have been deleted or made private since the training."""
    endings = tuple(f":{model}" for model in visible.hidden_models.values())
    shown = (name for name in names if name and not name.endswith(endings))
    return sorted(shown, key=lambda name: name.partition(":"))


def estimate(visible: Visible, text: str) -> list[dict[str, Any]]:
    """A row a target. `low` and `high` hold 80% of the validation prompts estimated alike."""
    if not 0 < len(text.strip()) <= MOST_CHARACTERS:
        raise UserError(f"Give a prompt of 1 to {MOST_CHARACTERS:,} characters.")
    if not (by_target := offered(visible)):
        raise UserError(f"Estimates need the predictor {PREDICTOR}, trained on public labels.")
    predictor, typed = catalogue.named(PREDICTOR)(), Examples([text], np.empty((1, 0)))
    said = {
        fit.file: predictor.predict(from_prefix(_load(fit.file), "model"), typed)[0]
        for fit in set(by_target.values())
    }
    rows = []
    for target, fit in by_target.items():
        column, state = fit.targets.index(target), _load(fit.file)
        held, truth = state["held"][:, column], state["truth"][:, column]
        value = said[fit.file][column] * state["spread"][column] + state["mean"][column]
        alike = np.argsort(np.abs(held - value))[: max(20, int(len(held) * NEIGHBOUR_SHARE))]
        low, high = np.percentile(truth[alike], [10, 90]).tolist()
        rows.append(
            {
                "target": target,
                "estimate": float(np.clip(value, truth.min(), truth.max())),
                "low": low,
                "high": high,
                "percentile": round(100 * float((held < value).mean())),
                "pearson": fit.results[target][splits.TEST]["pearson"],
            }
        )
    return rows


def hardness(benchmark: Benchmark, target: str, texts: list[str]) -> list[float]:
    """For commands: higher for a prompt that is expected to score lower on the target."""
    by_target = offered(Visible(benchmark, member=True))
    if not (fit := by_target.get(FormerNames(benchmark).target(target))):
        known = ", ".join(by_target) or "none"
        raise UserError(
            f'{benchmark.slug} has no {PREDICTOR} predictor of "{target}". It has: {known}.'
        )
    examples = Examples(texts, np.empty((len(texts), 0)))
    said = catalogue.named(PREDICTOR)().predict(from_prefix(_load(fit.file), "model"), examples)
    return [-float(value) for value in said[:, fit.targets.index(target)]]
