"""Takes a generation to its end, as its leader or as a worker that joins it."""

import logging
from collections.abc import Generator as Steps
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.models import Output, PromptInput
from evaluation import new_outputs
from evaluation.generation import outputs, recipes, registry
from evaluation.generation.base import Order, Recipe
from evaluation.generation.ordering import Ordering, OrderRound, Spent
from evaluation.judging.calls import Line
from evaluation.judging.pacing import Pacer
from evaluation.models import Generation
from evaluation.pictures import Picture
from evaluation.runs import batches, metric_runs
from imagejury.core import bulk_delete, jobs, queue
from imagejury.core.errors import UserError
from imagejury.core.plurals import counted

logger = logging.getLogger(__name__)

ROUNDS = 4  # A service's batch is this many times the requests that it takes at once.


def steps(job: Generation) -> Iterator[tuple[int, int]]:
    if not job.made:
        outputs.check_name(job)
    try:
        worker = None
        while job.batches.exists() or outputs.missing(job):
            worker = worker or _Worker(job, job.lease)
            worker.plan()
            yield from batches.lead(job, worker.work, _total(job))
            job.refresh_from_db()
    except Exception:
        _take_in(job)
        raise
    _take_in(job)
    failed = any(state == Output.State.FAILED for state, _ in job.unmade.values())
    imaged = outputs.stored(job).filter(image__isnull=False)
    if job.unmade and not job.made and ((failed and not _doubtful(job)) or not imaged.exists()):
        (reason, count), *_ = outputs.reasons(job)
        raise UserError(f"No image was made. For {count:,} of {len(job.unmade):,}: {reason}")
    if job.metric and not job.benchmark.runs.filter(name=job.metric).exists():
        metric_runs.start(job.benchmark, job.metric)
    yield (total := _total(job)), total


def join(job: Generation, seconds: float) -> bool:
    """Make the job's free batches for about this long. False if this worker cannot."""
    try:
        worker = _Worker(job, lease := queue.Lease())
    except UserError as error:
        logger.warning("This worker cannot join generation %s: %s", job.pk, error)
        return False
    try:
        batches.assist(lease, worker.work, seconds)
    except Exception as error:
        jobs.fail(job, error)
        _take_in(job)
    return True


class _Worker:
    """One worker's part in a job."""

    def __init__(self, job: Generation, lease: queue.Lease) -> None:
        self.job, self.held = job, batches.HeldBatches(job, lease)
        recipe = Recipe.of(job)
        named = registry.endpoint(recipe).model
        if named and job.served_as not in ("", named):
            raise UserError(
                f'The generator "{job.generator}" is now set up for another model than {job.model}.'
            )
        self.generator = registry.build(
            replace(recipe, served_as=job.served_as or named or job.model)
        )
        endpoint = self.generator.endpoint
        pacer = Pacer({"generator": endpoint.name}, endpoint.delay)
        self.line = Line(endpoint.name, endpoint.concurrency, endpoint.retries, pacer)
        self.doubtful = _doubtful(job)
        batches.watch_for_a_hang(lease, endpoint.timeout)

    def plan(self) -> None:
        """Fix what every worker must do alike, and put the missing outputs into batches."""
        job, generator = self.job, self.generator
        if job.batches.exists():
            return
        job.revision, job.batch = generator.revision, generator.batch
        Generation.objects.filter(pk=job.pk).update(revision=job.revision, batch=job.batch)
        places = sorted(outputs.missing(job), key=lambda place: place[0] in self.doubtful)
        size = generator.batch * (1 if job.weights else ROUNDS * self.line.concurrency)
        batches.plan(job, bulk_delete.batches(places, size))

    def work(self) -> Steps[bool, None, None]:
        job = self.job
        try:
            while batch := self.held.claim():
                if calls := self._calls({tuple(each) for each in batch.outputs}):
                    OrderRound(calls, job, self.generator, self.held, self.doubtful).run()
                self.held.done(batch, batch.size)
                yield True
        except batches.Withdrawn:
            self.held.release()
            _take_in(job)
        except Spent as spent:
            job.refresh_from_db()
            said = [f"{spent} Not asked for yet: {counted(len(outputs.missing(job)), 'image')}."]
            said += [f"Of the others, {n:,} got none: {why}" for why, n in outputs.reasons(job)[:1]]
            raise UserError(" ".join(said)) from None

    def _calls(self, places: set[outputs.Place]) -> list[Ordering]:
        """For those that are still missing, since the batch's last worker may have been killed."""
        job, ids = self.job, [prompt for prompt, _ in places]
        job.refresh_from_db(fields=["model", "unmade", "asked", "charged"])
        prompts = job.benchmark.prompts.prefetch_related(PromptInput.with_images()).in_bulk(ids)
        orders = [
            (
                (pk, sample),
                Order(
                    prompts[pk].text,
                    [Picture.stored(each.image) for each in prompts[pk].inputs.all()],
                    recipes.seed_of(job, sample),
                ),
            )
            for pk, sample in outputs.missing(job, ids)
            if (pk, sample) in places
        ]
        size = max(int(min(self.generator.batch, job.room)), 1)
        return [Ordering(self.line, orders=dict(e)) for e in bulk_delete.batches(orders, size)]


def _total(job: Generation) -> int:
    return outputs.prompts(job.benchmark).count() * job.samples


def _doubtful(job: Generation) -> set[int]:
    """The prompts for which the model's last job got no image."""
    earlier = job.benchmark.generations.filter(model=job.model, pk__lt=job.pk).order_by("pk").last()
    return {outputs.place_of(key)[0] for key in earlier.unmade} if earlier else set()


def _take_in(job: Generation) -> None:
    """Only at a job's end, or each turn would start the benchmark's runs anew."""
    if Generation.objects.filter(pk=job.pk, made__gt=0).exists():
        new_outputs.take_in(job.benchmark)
