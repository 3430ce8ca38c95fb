"""Turns labels into observations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from annotation.models import Study
from annotation.protocols.labels import Label
from benchmarks.models import Output, Preference, Score


def compared_outputs(labels: Sequence[Label]) -> set[int]:
    """The outputs on either side of the labels that are preferences."""
    return {pk for each in labels if each.rival is not None for pk in (each.output, each.rival)}


def observations_of(
    study: Study, labels: Sequence[Label], compared: Iterable[tuple[int, ...]], **common: Any
) -> list[Score | Preference]:
    """Build the unsaved observations that the labels amount to.

    `compared` has the id, prompt and model of each of `compared_outputs`. `common` holds the fields
    that all the observations share, such as `source_id` and `judge_id`.
    """
    facts = {pk: rest for pk, *rest in compared}
    twins = _same_image_outputs(each.output for each in labels) if study.rules.pools_images else {}
    observations: list[Score | Preference] = []
    for dimension, output, value, rival, element in labels:
        if rival is None:
            observations += [
                Score(
                    dimension=dimension,
                    output_id=twin,
                    element_id=element,
                    value=value,
                    **common,
                )
                for twin in twins.get(output, [output])
            ]
        elif facts[output][1] != facts[rival][1]:  # A ranking may show two merged models.
            observations.append(
                Preference(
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


def _same_image_outputs(outputs: Iterable[int]) -> dict[int, list[int]]:
    """Map each output to all outputs with the same image for the same prompt."""
    ours = Output.objects.filter(pk__in=set(outputs))
    near = Output.objects.filter(prompt__in=ours.values("prompt"), image__in=ours.values("image"))
    groups = defaultdict(list)
    for pk, prompt, image in near.values_list("pk", "prompt", "image"):
        groups[prompt, image].append(pk)
    return {pk: group for group in groups.values() for pk in group}
