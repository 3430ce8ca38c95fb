"""Turns labels into observations."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from annotation.labels import Label
from annotation.models import Study
from benchmarks import quick
from benchmarks.models import Output, Preference, Score

_FACTS = "SELECT id, prompt_id, model_id FROM benchmarks_output WHERE "


def observations_later(
    study: Study, labels: Sequence[Label]
) -> Callable[..., list[Score | Preference]]:
    """Call the result with the fields that all share, such as `source_id` and `judge_id`."""
    compared = {
        output for each in labels if each.rival is not None for output in (each.output, each.rival)
    }
    among, ids = quick.among("id", compared)
    asked = quick.rows_later(_FACTS + among, ids) if compared else list
    return partial(_observations, study, labels, asked)


def _observations(
    study: Study, labels: Sequence[Label], asked: Callable[[], quick.Rows], **common: Any
) -> list[Score | Preference]:
    facts = {pk: rest for pk, *rest in asked()}
    twins = _twins(each.output for each in labels) if study.rules.pools_images else {}
    observations: list[Score | Preference] = []
    for dimension, output, value, rival, element in labels:
        if rival is None:
            observations += [
                quick.new(
                    Score,
                    dimension=dimension,
                    output_id=twin,
                    element_id=element,
                    value=value,
                    **common,
                )
                for twin in twins.get(output, [output])
            ]
        else:
            observations.append(
                quick.new(
                    Preference,
                    dimension=dimension,
                    prompt_id=facts[output][0],
                    model_a_id=facts[output][1],
                    model_b_id=facts[rival][1],
                    output_a_id=output,
                    output_b_id=rival,
                    outcome=str(value),
                    **common,
                )
            )
    return observations


def _twins(outputs: Iterable[int]) -> dict[int, list[int]]:
    """For each output, all that are the same image for the same prompt."""
    ours = Output.objects.filter(pk__in=set(outputs))
    near = Output.objects.filter(prompt__in=ours.values("prompt"), image__in=ours.values("image"))
    groups = defaultdict(list)
    for pk, prompt, image in near.values_list("pk", "prompt", "image"):
        groups[prompt, image].append(pk)
    return {pk: group for group in groups.values() for pk in group}
