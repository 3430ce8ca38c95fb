"""What a run's method reports beyond its boards. Only for those who run the benchmark."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from evaluation import metrics
from evaluation.metrics.base import Figure, Scored
from evaluation.models import Run
from evaluation.runs import results


def figures(run: Run) -> list[Figure]:
    """Kinds of group keep the metric's order. Within one, groups and models go by name."""
    if run.judge is None or run.metric not in metrics.known():
        return []
    found = metrics.named(run.metric).report(_scored(run))
    order = list(dict.fromkeys(each.by for each in found))
    return sorted(found, key=lambda each: (order.index(each.by), each.group, each.model))


def mean_histograms(run: Run) -> dict[str, dict[str, list[list[float]]]]:
    """By model, the means of its outputs' colour histograms and of their inputs'."""
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(()))
    counts: dict[str, int] = defaultdict(int)
    having = run.judge.evaluations.filter(details__has_key="histograms") if run.judge else None
    rows = () if having is None else having.values_list("output__model__name", "details").iterator()
    for model, details in rows:
        sums[model] = sums[model] + [details["histograms"][side] for side in ("input", "output")]
        counts[model] += 1
    return {
        model: dict(zip(("input", "output"), (sums[model] / counts[model]).tolist(), strict=True))
        for model in sorted(sums)
    }


def _scored(run: Run) -> Iterator[Scored]:
    assert run.judge is not None
    scores = run.judge.scores.filter(source__name=run.name, element=None)
    values = results.values_of(scores.values_list("output", "dimension", "value"))
    rows = run.judge.evaluations.values_list("output", "output__model__name", "details")
    for output, model, details in rows.iterator():
        yield Scored(model, values[output], details)
