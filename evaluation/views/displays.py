"""Renders what a metric draws of its own results. See `Metric.display`."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from django.core.cache import cache
from django.db.models import Count, Max, QuerySet
from django.template import engines

from benchmarks.models import Score
from evaluation import metric_registry
from evaluation.metrics.base import Metric, Scored
from evaluation.models import Evaluation, Run
from evaluation.runs import summaries


class RenderedDisplay(NamedTuple):
    model: str
    html: str
    title: str
    note: str


def of_output(evaluation: Evaluation, scores: QuerySet[Score]) -> RenderedDisplay | None:
    """Render one output's display, from those of its scores that the viewer may see."""
    values = {each.dimension: each.value for each in scores if each.value is not None}
    metric = evaluation.observer.runs.values_list("metric", flat=True).first() or ""
    model = evaluation.output.model.name
    return _render(metric, model, [Scored(model, values, evaluation.details)])


def of_run(run: Run) -> list[RenderedDisplay]:
    """Render a display for each model that the run has results for."""
    if run.observer is None:
        return []
    # It reads every result, so it is kept until those, or their models' names, change.
    evaluations = run.observer.evaluations.values_list("output__model__name")
    state = sorted(evaluations.annotate(Count("pk"), Max("pk")))
    key = hashlib.sha256(repr([run.pk, run.created, run.name, state]).encode()).hexdigest()
    if (kept := cache.get(f"displays:{key}")) is None:
        found = (_render(run.metric, name, summaries.scored(run, name)) for name, *_ in state)
        cache.set(f"displays:{key}", kept := [each for each in found if each], 3600)
    return list(kept)


def _render(metric: str, model: str, scored: Iterable[Scored]) -> RenderedDisplay | None:
    # A metric's results stay after its package is uninstalled.
    display = metric_registry.known().get(metric, Metric).display(scored)
    if display is None:
        return None
    source = display.template
    text = source.read_text(encoding="utf-8") if isinstance(source, Path) else source
    html = engines["django"].from_string(text).render(dict(display.context))
    return RenderedDisplay(model, html, display.title, display.note)
