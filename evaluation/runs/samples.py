"""Turns stored outputs into what a metric is given."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import Q, QuerySet

from benchmarks import series
from benchmarks.models import Benchmark, Image, Model, Observer, Output, Prompt, PromptInput
from evaluation.metrics.base import Element, Picture, Sample
from evaluation.models import Evaluation


def scorable(benchmark: Benchmark) -> QuerySet[Output]:
    """The outputs that have an image, and those that their model refused or failed to make."""
    outputs = Output.objects.filter(prompt__benchmark=benchmark)
    return outputs.filter(Q(image__isnull=False) | ~Q(state=Output.State.OK))


def for_outputs(outputs: Sequence[Output]) -> dict[int, Sample]:
    """Make a sample of each output that has an image, by the output's id."""
    prompts = Prompt.objects.select_related("reference")
    prompts = prompts.prefetch_related(PromptInput.with_images(), "categories", "elements")
    by_id = prompts.in_bulk({each.prompt_id for each in outputs})
    return {each.pk: _sample(by_id[each.prompt_id], each.image) for each in outputs if each.image}


def places(outputs: Iterable[Output]) -> dict[int, tuple[int, int]]:
    """By output, its prompt and its place among the model's samples, whose numbers may be seeds."""
    found, seen = {}, Counter[tuple[int, int]]()
    for each in sorted(outputs, key=lambda each: each.sample):
        found[each.pk] = each.prompt_id, seen[each.prompt_id, each.model_id]
        seen[each.prompt_id, each.model_id] += 1
    return found


def rivals(outputs: Sequence[Output], observer: Observer | None) -> dict[int, dict[int, Picture]]:
    """Find the images that each output is to be compared with, by id.

    They have the same place among a prompt's samples. A pair falls to the output judged later.
    """
    prompts = {each.prompt_id for each in outputs}
    benchmark = Prompt.objects.filter(pk__in=prompts).values("benchmark")
    peers, meet = defaultdict(list), series.who_meets(Model.objects.filter(benchmark__in=benchmark))
    every = Output.objects.filter(prompt__in=prompts).select_related("image").order_by("pk")
    place = places(every)
    for each in every:
        if each.image:
            peers[place[each.pk]].append((each.pk, each.model_id, Picture.stored(each.image)))
    judged = Evaluation.objects.filter(observer=observer, output__prompt__in=prompts)
    met = dict(judged.values_list("output", "details__rivals"))
    return {
        output.pk: {
            pk: image
            for pk, model, image in peers[place.get(output.pk, (0, 0))]
            if pk != output.pk
            and meet(model, output.model_id)
            and (output.pk not in (met[pk] or ()) if pk in met else pk < output.pk)
        }
        for output in outputs
    }


def _sample(prompt: Prompt, image: Image) -> Sample:
    return Sample(
        text=prompt.text,
        image=Picture.stored(image),
        inputs=[Picture.stored(each.image) for each in prompt.inputs.all()],
        reference=Picture.stored(prompt.reference) if prompt.reference else None,
        key=prompt.key,
        categories=[each.name for each in prompt.categories.all()],
        explanation=prompt.explanation,
        elements=[Element(each.pk, each.text, each.skill) for each in prompt.elements.all()],
        extra=prompt.extra,
    )
