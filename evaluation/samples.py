"""Turns stored outputs into what a metric is given."""

from collections.abc import Sequence
from functools import partial

from django.db.models import Q, QuerySet

from benchmarks import images
from benchmarks.models import Benchmark, Image, Output, Prompt
from evaluation.metrics.base import Element, Picture, Sample


def scorable(benchmark: Benchmark) -> QuerySet[Output]:
    """Those with an image, and those that their model refused or failed to make."""
    outputs = Output.objects.filter(prompt__benchmark=benchmark)
    return outputs.filter(Q(image__isnull=False) | ~Q(state=Output.State.OK))


def of(outputs: Sequence[Output]) -> dict[int, Sample]:
    """By id, for the outputs that have an image."""
    prompts = Prompt.objects.select_related("reference")
    prompts = prompts.prefetch_related("inputs__image", "categories", "elements")
    by_id = prompts.in_bulk({each.prompt_id for each in outputs})
    return {each.pk: _sample(by_id[each.prompt_id], each.image) for each in outputs if each.image}


def picture(image: Image) -> Picture:
    return Picture(image.sha256, partial(images.read, image))


def _sample(prompt: Prompt, image: Image) -> Sample:
    return Sample(
        text=prompt.text,
        image=picture(image),
        inputs=[picture(each.image) for each in prompt.inputs.all()],
        reference=picture(prompt.reference) if prompt.reference else None,
        key=prompt.key,
        categories=[each.name for each in prompt.categories.all()],
        explanation=prompt.explanation,
        elements=[Element(each.pk, each.text, each.skill) for each in prompt.elements.all()],
        extra=prompt.extra,
    )
