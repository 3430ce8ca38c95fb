"""Makes a study's tasks from its benchmark's outputs."""

import hashlib
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet

from annotation.models import POSITIONS, Study, Task
from annotation.protocols.base import Candidate
from annotation.studies.pair_priorities import pair_key
from benchmarks.importing import bulk_insert
from benchmarks.models import Benchmark, Output, Prompt

PROMPTS_AT_ONCE = 500
_COLUMNS = ("study_id", "prompt_id", "outputs", "key", "pair", "position", "quota")
_NEW_TASK = {
    "taken": 0,
    "judged": 0,
    "gap": 0,
    "dispute": "",
    "is_control": False,
    "withdrawn": False,
}


def task_key(outputs: Sequence[int]) -> str:
    key = ",".join(map(str, sorted(outputs)))
    return key if len(key) < 40 else hashlib.sha256(key.encode()).hexdigest()[:40]


@transaction.atomic
def extend(study: Study) -> int:
    """Add the tasks that the study lacks, and return how many."""
    row = Study.objects.select_for_update(no_key=True).filter(pk=study.pk)
    count = row.values_list("task_count", flat=True).get()
    prompts = study.benchmark.prompts.filter(retired=False).order_by("pk")
    if study.split:
        prompts = prompts.filter(split=study.split)
    ids = list(prompts.values_list("pk", flat=True))
    added = 0
    for start in range(0, len(ids), PROMPTS_AT_ONCE):
        rows = list(_missing_tasks(study, ids[start : start + PROMPTS_AT_ONCE], fresh=not count))
        if rows:
            bulk_insert.insert(Task, [*_COLUMNS, *_NEW_TASK], rows)
        added += len(rows)
    study.task_count = count + added
    row.update(task_count=study.task_count)
    if added > 20_000:
        # Until the planner knows how large the table has become, a claim may scan it.
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE annotation_task")
    return added


def extend_running(benchmark: Benchmark, **_: Any) -> None:
    for study in benchmark.studies.exclude(state=Study.State.CLOSED):
        extend(study)


def withdraw_tasks(prompts: QuerySet[Prompt], **_: Any) -> None:
    tasks = Task.objects.filter(prompt__in=prompts, withdrawn=False)
    # Lock tasks in the order of their positions, as all code does, or two writers could deadlock.
    for pk in tasks.order_by("position").values_list("pk", flat=True):
        Task.objects.filter(pk=pk).update(withdrawn=True)


def _missing_tasks(study: Study, prompts: list[int], *, fresh: bool) -> Iterator[tuple[Any, ...]]:
    candidates = defaultdict(list)
    ready = Output.objects.filter(prompt__in=prompts, image__isnull=False, state=Output.State.OK)
    for prompt, *facts in ready.order_by("model", "sample").values_list(
        "prompt", "pk", "model", "sample", "image"
    ):
        candidates[prompt].append(Candidate(*facts))
    keys, planned = set(), set()
    if not fresh:
        for key, outputs in study.tasks.filter(prompt__in=prompts).values_list("key", "outputs"):
            keys.add(key)
            planned.update(outputs)
    for prompt, outputs in candidates.items():
        model = {each.output: each.model for each in outputs}
        for group in study.rules.plan(outputs, planned):
            if (key := task_key(group)) not in keys:
                keys.add(key)
                pair = pair_key(model[group[0]], model[group[1]]) if len(group) == 2 else ""
                ids, position = json.dumps(sorted(group)), random.randrange(POSITIONS)
                quota = study.raters_per_task
                yield study.pk, prompt, ids, key, pair, position, quota, *_NEW_TASK.values()
