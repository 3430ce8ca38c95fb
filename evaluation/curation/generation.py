"""Fills in a model's missing outputs."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed

from django.db import transaction
from django.db.models import F

from benchmarks import observations
from benchmarks.exporting import prompt_downloads
from benchmarks.files import cells
from benchmarks.images import originals
from benchmarks.models import Benchmark, Model, Output, Prompt
from benchmarks.visibility import Visible
from evaluation.curation import generators
from evaluation.curation.models import Generation
from evaluation.runs import samples
from imagejury.core import jobs
from imagejury.core.errors import UserError
from imagejury.core.models import Job

AT_ONCE = 4


@transaction.atomic
def start(
    benchmark: Benchmark, model: str, generator: str, *, size: str = "", budget: int | None = None
) -> Generation:
    """Queue the job.

    Started again, it asks for what is missing or failed, but not what was refused.
    """
    generators.check(generator)
    if not (model := cells.text(model)):
        raise UserError("Name the model.")
    if len(size) > 20 or (budget is not None and not 0 < budget < 2**31):
        raise UserError("A budget is a number of images from 1 up, and a size is like 1024x1024.")
    for earlier in benchmark.generations.filter(model=model, state__in=Job.UNFINISHED):
        jobs.cancel(earlier)
    job = benchmark.generations.create(model=model, generator=generator, size=size, budget=budget)
    jobs.enqueue(job)
    return job


def counts(job: Generation) -> Counter[str]:
    outputs = Output.objects.filter(model__benchmark=job.benchmark, model__name=job.model)
    return Counter(outputs.values_list("state", flat=True))


def steps(job: Generation) -> Iterator[tuple[int, int]]:
    generator = generators.Generator(job.generator, job.model, job.size)
    model, _ = job.benchmark.ranked_models.get_or_create(name=job.model)
    wanted = prompt_downloads.search(Visible(job.benchmark), {}).exclude(
        sample__decision="withdrawn"
    )
    settled = {
        prompt
        for prompt, state, extra in model.outputs.values_list("prompt", "state", "extra")
        if state != Output.State.FAILED or extra.get("generation") == job.pk
    }
    ids = list(wanted.values_list("pk", flat=True))
    left = [pk for pk in ids if pk not in settled]
    yield len(ids) - len(left), len(ids)
    try:
        while left:
            room = min(AT_ONCE, job.budget - job.asked if job.budget else AT_ONCE)
            if room <= 0:
                raise UserError(
                    f"The budget is spent. Prompts still without an image: {len(left):,}."
                )
            batch, left = list(wanted.filter(pk__in=left[:room])), left[room:]
            # Count the requests before sending them: a killed worker may have been charged.
            Generation.objects.filter(pk=job.pk).update(asked=F("asked") + len(batch))
            job.asked += len(batch)
            _make(job, generator, model, batch)
            yield len(ids) - len(left), len(ids)
    finally:
        observations.outputs_added.send(None, benchmark=job.benchmark)


def _make(
    job: Generation, generator: generators.Generator, model: Model, batch: list[Prompt]
) -> None:
    """Generate and store a batch.

    What was paid for is kept even if another request ends the job.
    """
    stop = None
    with ThreadPoolExecutor(AT_ONCE) as pool:
        asked = {
            pool.submit(
                generator.make, p.text, [samples.picture(i.image) for i in p.inputs.all()]
            ): p
            for p in batch
        }
        for future in as_completed(asked):
            try:
                made = future.result()
            except UserError as error:
                stop = error
                continue
            _store(job, model, asked[future], made)
    if stop:
        raise stop


@transaction.atomic
def _store(job: Generation, model: Model, prompt: Prompt, made: generators.Generated) -> None:
    # Deleting an earlier failure deletes the metrics' results for it, so they score the new image.
    model.outputs.filter(prompt=prompt, sample=0, state=Output.State.FAILED).delete()
    image = originals.keep(made.image) if made.image else None
    extra = {"generation": job.pk, "reason": made.reason} if made.reason else {}
    facts = {"image": image, "state": made.state, "extra": extra}
    model.outputs.get_or_create(prompt=prompt, sample=0, defaults=facts)
