"""The board of predictors: each one's latest figures on the test split, beside published ones."""

from typing import Any

from benchmarks.models import Benchmark
from benchmarks.visibility import Visible
from evaluation.predictors import catalogue, fits
from evaluation.predictors.estimates import visible_targets
from evaluation.training.splits import TEST

# Poesina et al., CVPR 2025. Pearson and Kendall on PQPP's test split, by target.
PUBLISHED = {
    "words": {"generation": (-0.137, -0.113), "p10": (-0.199, -0.163), "rr": (-0.070, -0.052)},
    "bert": {"generation": (0.568, 0.416), "p10": (0.508, 0.318), "rr": (0.263, 0.182)},
    "clip": {"generation": (0.600, 0.448), "p10": (0.491, 0.330), "rr": (0.198, 0.129)},
    "correlation-cnn": {"generation": (0.471, 0.347), "p10": (0.327, 0.196), "rr": (0.302, 0.212)},
}
_PQPP_MODELS = {"sdxl", "glide", "clip", "blip2"}
_PQPP_TEST_PROMPTS = 2000


def trained_targets(visible: Visible) -> list[str]:
    names = {name for fit in fits.finished(visible.benchmark) for name in fit.targets}
    return visible_targets(visible, list(names))


def rows(benchmark: Benchmark, target: str) -> list[dict[str, Any]]:
    """Best first."""
    found = {
        fit.predictor: _row(fit.predictor, published=False, **fit.results[target][TEST])
        for fit in reversed(fits.finished(benchmark))
        if target in fit.targets
    }
    published = [
        _row(name, published=True, pearson=by[target][0], kendall=by[target][1])
        for name, by in (PUBLISHED.items() if _is_pqpp(benchmark) else ())
        if target in by
    ]
    return sorted([*found.values(), *published], key=_merit, reverse=True)


def _merit(row: dict[str, Any]) -> float:
    """A bare measure is as useful with either sign. One that has learned should get it right."""
    pearson = row["pearson"] or 0
    return abs(pearson) if catalogue.named(row["predictor"]).alone else pearson


def _row(name: str, **figures: Any) -> dict[str, Any]:
    return {"predictor": name, "sees": catalogue.named(name).sees, **figures}


def _is_pqpp(benchmark: Benchmark) -> bool:
    """The published figures mean nothing beside other prompts or models."""
    tested = benchmark.prompts.filter(split=TEST, extra__has_key="image_id")
    models = set(Visible(benchmark).models.values_list("name", flat=True))
    return models == _PQPP_MODELS and tested.count() == _PQPP_TEST_PROMPTS
