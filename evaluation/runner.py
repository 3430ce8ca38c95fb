"""Feeds a metric in batches, reading the next one while it scores this one."""

import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from benchmarks.formats.pixels import BadImage
from benchmarks.models import Output
from evaluation import metrics, results, samples
from evaluation.metrics.base import Metric, Needs, Result
from evaluation.models import Evaluation, Run

# For each output's id, its result if that is known without the metric, or else its preparation.
Batch = dict[int, Result | Future[Any]]


def steps(run: Run) -> Iterator[tuple[int, int]]:
    metric = metrics.named(run.metric)(run.options)
    judge = results.begin(run, metric)
    outputs = samples.scorable(run.benchmark)
    left = outputs.filter(~Exists(Evaluation.objects.filter(judge=judge, output=OuterRef("pk"))))
    # Outputs of one prompt go together, so that a metric may embed its text once.
    ids = list(left.order_by("prompt", "pk").values_list("pk", flat=True))
    total = outputs.count()
    done = total - len(ids)
    yield done, total
    groups = [ids[i : i + metric.batch_size] for i in range(0, len(ids), metric.batch_size)]
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        ahead = _prepare(metric, left.filter(pk__in=groups[0]), pool) if groups else {}
        for group, following in zip(groups, [*groups[1:], []], strict=False):
            batch, ahead = ahead, _prepare(metric, left.filter(pk__in=following), pool)
            if not results.store(run, metric, _score(metric, batch)):
                return
            done += len(group)
            yield done, total
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare(metric: Metric, outputs: QuerySet[Output], pool: Executor) -> Batch:
    rows = list(outputs.select_related("image").order_by("prompt", "pk"))
    found = samples.of(rows)
    batch: Batch = {}
    for output in rows:
        if output.pk not in found:
            batch[output.pk] = Result.failed(f"The model made no image: it {output.state}.")
        elif Needs.INPUT_IMAGE in metric.needs and not found[output.pk].inputs:
            batch[output.pk] = Result.not_applicable("The prompt has no input image.")
        else:
            batch[output.pk] = pool.submit(metric.prepare, found[output.pk])
    return batch


def _score(metric: Metric, batch: Batch) -> dict[int, Result]:
    known, ready = {}, {}
    for pk, each in batch.items():
        try:
            prepared = each if isinstance(each, Result) else each.result()
        except (BadImage, FileNotFoundError) as error:
            # Only the kind: the message of a missing file would show the server's folders.
            cause = error if isinstance(error, BadImage) else "is missing from the store."
            prepared = Result.failed(f"An image {cause}")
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
