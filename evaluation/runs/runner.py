"""Feeds a metric in batches, reading the next one while it scores this one."""

import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from benchmarks.files.pixels import BadImage
from benchmarks.models import Judge, Output
from evaluation import metrics, pictures
from evaluation.metrics.base import Metric, Needs, Result, Sample
from evaluation.metrics.judged import Judged
from evaluation.models import Evaluation, Run
from evaluation.runs import results, samples, spending, splitting

# For each output's id, its result if that is known without the metric, or else its preparation.
Batch = dict[int, Result | Future[Any]]


def steps(run: Run) -> Iterator[tuple[int, int]]:
    metric = metrics.named(run.metric)(run.options)
    metric.session = spending.session(run)
    judge = results.begin(run, metric)
    outputs = samples.scorable(run.benchmark)
    left = outputs.filter(~Exists(Evaluation.objects.filter(judge=judge, output=OuterRef("pk"))))
    # Outputs of one prompt go together, so that a metric may embed its text once.
    ids = list(left.order_by("prompt", "pk").values_list("pk", flat=True))
    total = outputs.count()
    done = total - len(ids)
    yield done, total
    size = spending.batch_size(metric.judges()) if isinstance(metric, Judged) else metric.batch_size
    groups = [ids[i : i + size] for i in range(0, len(ids), size)]
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        ahead = _prepare(metric, left.filter(pk__in=groups[0]), judge, pool) if groups else {}
        for group, following in zip(groups, [*groups[1:], []], strict=False):
            batch, ahead = ahead, _prepare(metric, left.filter(pk__in=following), judge, pool)
            if not results.store(run, metric, _score(metric, batch)):
                return
            done += len(group)
            yield done, total
        results.finish(run)
    finally:
        pool.shutdown(cancel_futures=True)


def screened(
    metric: Metric, outputs: QuerySet[Output], judge: Judge | None
) -> dict[int, Result | Sample]:
    """For each output, its result if that is known without scoring, or else its sample."""
    rows = list(outputs.select_related("image").order_by("prompt", "pk"))
    known = {
        each.pk: Result.failed(f"The model made no image: it {each.state}.")
        for each in rows
        if not each.image
    }
    rows = [each for each in rows if each.image]
    found = samples.for_outputs(rows)
    if Needs.INPUT_IMAGE in metric.needs:
        lacking = Result.not_applicable("The prompt has no input image.")
        known |= {pk: lacking for pk, sample in found.items() if not sample.inputs}
    if Needs.RIVALS in metric.needs:
        for pk, rivals in samples.rivals(rows, judge).items():
            found[pk] = replace(found[pk], rivals=rivals)
    if Needs.ELEMENTS in metric.needs:
        whole = [each for each in rows if not found[each.pk].elements]
        texts = {each.prompt_id: found[each.pk].text for each in whole}
        splits = splitting.split(metric.session, metric.judges()[0], texts)
        for each in whole:
            if isinstance(elements := splits[each.prompt_id], str):
                known[each.pk] = Result.failed(f"The prompt was not split. {elements}")
            else:
                found[each.pk] = replace(found[each.pk], elements=elements)
    left = {pk: sample for pk, sample in found.items() if pk not in known}
    verdicts = metric.screen(list(left.values()))
    return known | {pk: verdict or left[pk] for pk, verdict in zip(left, verdicts, strict=True)}


def _prepare(metric: Metric, outputs: QuerySet[Output], judge: Judge, pool: Executor) -> Batch:
    return {
        pk: each if isinstance(each, Result) else pool.submit(metric.prepare, each)
        for pk, each in screened(metric, outputs, judge).items()
    }


def _score(metric: Metric, batch: Batch) -> dict[int, Result]:
    known, ready = {}, {}
    for pk, each in batch.items():
        try:
            prepared = each if isinstance(each, Result) else each.result()
        except (BadImage, FileNotFoundError) as error:
            prepared = Result.failed(pictures.fault(error))
        if isinstance(prepared, Result):
            known[pk] = prepared
        else:
            ready[pk] = prepared
    scored: Sequence[Result] = metric.score(list(ready.values())) if ready else []
    return known | {pk: _finite(each) for pk, each in zip(ready, scored, strict=True)}


def _finite(result: Result) -> Result:
    if all(map(math.isfinite, [*result.values.values(), *result.elements.values()])):
        return result
    return Result.failed("The metric gave a value that is not a finite number.")
