"""Stores what metrics say. A board only ever holds the scores of one version of a metric."""

import hashlib
import json
from collections.abc import Iterator, Mapping

from django.db import transaction

from benchmarks import observations
from benchmarks.models import Judge, Score, Source
from evaluation.metrics.base import Metric, Result
from evaluation.models import Evaluation, Run

ELEMENT = "element"  # The dimension of elements' scores, as in studies.


def begin(run: Run, metric: Metric) -> Judge:
    """Make the metric's version the one on the board. Other versions' scores are kept, inactive."""
    details = {"metric": metric.name, "revision": metric.revision, **metric.identity()}
    version = hashlib.sha256(json.dumps(details, sort_keys=True).encode()).hexdigest()[:12]
    with transaction.atomic():
        Source.objects.get_or_create(
            benchmark=run.benchmark, name=run.name, defaults={"kind": Source.Kind.METRIC}
        )
        source = _locked_source(run)
        judge, _ = run.benchmark.judges.get_or_create(
            kind=Judge.Kind.METRIC, name=run.name, version=version, defaults={"details": details}
        )
        if judge.pk != run.judge_id and not _overtaken(run, judge):
            source.main_dimension = metric.dimensions[0].name
            source.dimensions = {
                each.name: {"better": each.better, "about": each.about}
                for each in metric.dimensions
            }
            source.save(update_fields=["main_dimension", "dimensions"])
            source.scores.filter(active=True).exclude(judge=judge).update(active=False)
            source.scores.filter(active=False, judge=judge).update(active=True)
            observations.mark_changed([source.pk])
        run.judge = judge
        run.save(update_fields=["judge"])
    return judge


@transaction.atomic
def store(run: Run, metric: Metric, results: Mapping[int, Result]) -> bool:
    """Results are by output. False, with nothing stored, once a later version has the board."""
    source = _locked_source(run)
    assert run.judge is not None
    if _overtaken(run, run.judge):
        return False
    stored = set(run.judge.evaluations.filter(output__in=results).values_list("output", flat=True))
    evaluations = Evaluation.objects.bulk_create(
        Evaluation(
            source=source,
            judge=run.judge,
            output_id=output,
            state=result.state,
            reason=result.reason.replace("\0", ""),
            details=result.details,
        )
        for output, result in results.items()
        if output not in stored
    )
    observations.record(
        [score for each in evaluations for score in _scores(metric, each, results[each.output_id])]
    )
    return True


@transaction.atomic
def forget_failures(run: Run) -> None:
    """So that the run's version tries those outputs again."""
    if run.judge is None:
        return
    source = _locked_source(run)
    failed = run.judge.evaluations.filter(state=Score.State.FAILED)
    source.scores.filter(judge=run.judge, origin__in=failed.values("pk")).delete()
    failed.delete()
    observations.mark_changed([source.pk])


def _locked_source(run: Run) -> Source:
    return run.benchmark.sources.select_for_update(no_key=True).get(name=run.name)


def _overtaken(run: Run, judge: Judge) -> bool:
    later = run.benchmark.runs.filter(name=run.name, pk__gt=run.pk, judge__isnull=False)
    return later.exclude(judge=judge).exists()


def _scores(metric: Metric, evaluation: Evaluation, result: Result) -> Iterator[Score]:
    common = {
        "source_id": evaluation.source_id,
        "judge_id": evaluation.judge_id,
        "output_id": evaluation.output_id,
        "origin": evaluation.pk,
        "state": result.state,
    }
    if result.state != Score.State.OK:
        yield from (Score(dimension=each.name, **common) for each in metric.dimensions)
        return
    for dimension, value in result.values.items():
        yield Score(dimension=dimension, value=value, **common)
    for element, value in result.elements.items():
        yield Score(dimension=ELEMENT, element_id=element, value=value, **common)
