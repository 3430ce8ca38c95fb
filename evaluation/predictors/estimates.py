"""How a typed prompt is likely to score. It runs in the site's process, so it uses no torch."""

from functools import lru_cache
from typing import Any

import numpy as np

from benchmarks.models import Benchmark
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


def offered(benchmark: Benchmark, *, member: bool) -> dict[str, Fit]:
    """By target. A model that learned hidden labels would give them away, so it is for members."""
    if not member and any(splits.role(each) != splits.TEST for each in benchmark.hidden_splits):
        return {}
    newest_last = reversed(fits.finished(benchmark).filter(predictor=PREDICTOR))
    found = {target: fit for fit in newest_last for target in fit.targets}
    return {target: found[target] for target in public_targets(benchmark, list(found))}


def public_targets(benchmark: Benchmark, names: list[str]) -> list[str]:
    """Less those of a model that has been made private since the training."""
    private = benchmark.ranked_models.filter(public=False).values_list("name", flat=True)
    endings = tuple(f":{model}" for model in private)
    shown = (name for name in names if not name.endswith(endings))
    return sorted(shown, key=lambda name: name.partition(":"))


def estimate(benchmark: Benchmark, text: str, *, member: bool) -> list[dict[str, Any]]:
    """A row a target. `low` and `high` hold 80% of the validation prompts estimated alike."""
    if not 0 < len(text.strip()) <= MOST_CHARACTERS:
        raise UserError(f"Give a prompt of 1 to {MOST_CHARACTERS:,} characters.")
    if not (by_target := offered(benchmark, member=member)):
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
    by_target = offered(benchmark, member=True)
    if not (fit := by_target.get(target)):
        known = ", ".join(by_target) or "none"
        raise UserError(
            f'{benchmark.slug} has no {PREDICTOR} predictor of "{target}". It has: {known}.'
        )
    examples = Examples(texts, np.empty((len(texts), 0)))
    said = catalogue.named(PREDICTOR)().predict(from_prefix(_load(fit.file), "model"), examples)
    return [-float(value) for value in said[:, fit.targets.index(target)]]
