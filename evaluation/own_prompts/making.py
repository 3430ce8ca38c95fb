"""A visitor's prompt in a worker: screen it, order two images, and screen those."""

import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from django.db import transaction

from annotation.models import OwnPrompt
from benchmarks.files import pixels
from benchmarks.images import originals
from benchmarks.models import Model
from evaluation.curation import unused_images
from evaluation.generation import recipes, registry
from evaluation.generation.base import Generator, Order, Recipe
from evaluation.judging.provider_errors import ProviderError
from evaluation.judging.questions import NoReply, TryAgain
from evaluation.own_prompts import asking, offering, screening
from evaluation.pictures import Picture
from imagejury.core.errors import UserError
from imagejury.core.libraries import model_libraries

Outcome = OwnPrompt.Outcome


def steps(own: OwnPrompt) -> Iterator[tuple[int, int]]:
    asking.clear_deleted()
    if own.outcome == Outcome.WAITING:
        try:
            _make(own)
        except model_libraries.NotInstalledYet:
            raise
        except Exception:
            OwnPrompt.objects.filter(pk=own.pk, ordered=False).update(charged=False)
            raise
    yield 1, 1


def _make(own: OwnPrompt) -> None:
    judge, waiting = own.study.screening_judge, OwnPrompt.objects.filter(pk=own.pk, outcome="")
    inputs = [Picture.stored(own.picture)] if own.picture else []
    if not screening.allows_prompt(judge, own.text, inputs):
        if waiting.update(outcome=Outcome.FLAGGED, charged=False):
            asking.drop_images(own)
        return
    generators = [_generator(model) for model in (own.model_a, own.model_b)]
    # It is noted first, so that a worker that takes over from a killed one never pays again.
    if not waiting.filter(ordered=False).update(ordered=True):
        raise UserError("It was cut off while its images were being made.")
    with ThreadPoolExecutor(2) as pool:
        made = list(pool.map(lambda each: _image(each, own.text, inputs), generators))
    if not screening.allows_images(judge, made):
        waiting.update(outcome=Outcome.IMAGES_FLAGGED)
        return
    a, b = map(originals.keep, made)
    with transaction.atomic():
        if not waiting.update(outcome=Outcome.READY, image_a=a, image_b=b):
            unused_images.free([a.pk, b.pk])
        elif own.offered:
            offering.offer(own)


def _generator(model: Model | None) -> Generator:
    if not (model and (job := recipes.of_model(model.benchmark, model.name))):
        raise UserError("One of its models has gone.")
    return registry.build(replace(Recipe.of(job), batch=1))


def _image(generator: Generator, text: str, inputs: list[Picture]) -> bytes:
    """One request, so that the budget holds. Its errors may quote the prompt, so none is kept."""
    # With the recipe's own seed, the benchmark would later deal an image that its author knows.
    seed = None if generator.recipe.seed is None else secrets.randbelow(2**31)
    order, name = [Order(text, inputs, seed)], generator.endpoint.name
    try:
        try:
            (made,) = generator.make(order)
        except TryAgain as fault:
            if fault.first_wait:
                raise
            (made,) = generator.make(order)  # It was turned down for its form, and cost nothing.
        if made.image:
            pixels.check(made.image)
            return made.image
    except ProviderError as error:
        raise UserError(f'The generator "{name}" answered {error.status}.') from None
    except (NoReply, UserError, pixels.BadImage):
        raise UserError(f'The generator "{name}" gave no usable reply.') from None
    raise UserError(f'The generator "{name}" {"refused" if made.refused else "made no image"}.')
