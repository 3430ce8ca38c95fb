"""Accepts or rejects samples for an admin, and erases those that authors withdraw."""

from collections import Counter
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Q, QuerySet

from benchmarks import observations
from benchmarks.files import cells
from benchmarks.files.findings import quoted
from benchmarks.images import unused
from benchmarks.models import Benchmark, Image, Prompt, Restatement
from benchmarks.versions import publishing
from evaluation.curation.models import Collection, Sample, Stage
from imagejury.core.errors import UserError

WITHDRAWN = "(withdrawn by its author)"


@dataclass(frozen=True)
class FunnelStage:
    """How many samples one stage kept, and why it dropped the others."""

    stage: Stage
    kept: int
    reasons: list[tuple[str, int]]


def funnel(collection: Collection) -> list[FunnelStage]:
    rows = list(collection.samples.values_list("stage", "dropped").annotate(Count("pk")))
    # Samples that were split off, whose keys hold a dash, did not exist at the earlier stages.
    extra = collection.samples.filter(key__contains="-").count()
    levels = []
    for stage in Stage:
        kept = sum(n for at, dropped, n in rows if at > stage or (at == stage and not dropped))
        reasons: Counter[str] = Counter()
        for at, dropped, n in rows:
            if at == stage and dropped:
                reasons[dropped.partition(":")[0].rstrip(".")] += n
        levels.append(
            FunnelStage(stage, kept - extra * (stage < Stage.SPLIT), reasons.most_common())
        )
    return levels


def kept(benchmark: Benchmark) -> QuerySet[Sample]:
    samples = Sample.objects.filter(collection__benchmark=benchmark, stage=Stage.UNIQUE, dropped="")
    return samples.exclude(decision=Sample.Decision.WITHDRAWN).order_by("pk")


def queue(benchmark: Benchmark) -> QuerySet[Sample]:
    return kept(benchmark).filter(decision="", grade=Sample.Grade.BENCHMARK)


@transaction.atomic
def accept(sample: Sample, text: str | None = None, category: str = "") -> None:
    """Put a sample in the benchmark's draft. An admin may overrule the judge, and reword it."""
    benchmark = sample.collection.benchmark
    sample = _undo_decision(sample)
    sample.text = cells.text(sample.text if text is None else text.replace("\r\n", "\n"))
    if not sample.text:
        raise UserError("A prompt needs a text.")
    if benchmark.prompts.filter(key=sample.key).exists():
        raise UserError(f"{benchmark.slug} already has a prompt {quoted(sample.key)}.")
    prompt = benchmark.prompts.create(key=sample.key, text=sample.text)
    for position, sha256 in enumerate(sample.images.get("input", ())):
        prompt.inputs.create(position=position, image=Image.objects.get(sha256=sha256))
        Benchmark.objects.filter(pk=benchmark.pk).update(job=Benchmark.Job.EDITING)
    if category := cells.text(category):
        prompt.categories.add(benchmark.categories.get_or_create(name=category)[0])
    sample.decision, sample.prompt = Sample.Decision.ACCEPTED, prompt
    sample.save()


@transaction.atomic
def reject(sample: Sample) -> None:
    sample = _undo_decision(sample)
    sample.decision = Sample.Decision.REJECTED
    sample.save()


def _undo_decision(sample: Sample) -> Sample:
    """Lock a sample and delete its prompt, if any. Refuses if that is published or has outputs."""
    sample = Sample.objects.select_for_update().get(pk=sample.pk)
    if sample.decision == Sample.Decision.WITHDRAWN:
        raise UserError("This sample has been withdrawn.")
    if prompt := sample.prompt:
        if prompt.outputs.exists() or prompt.versions.exists():
            raise UserError(
                "Its prompt is published or has outputs. Retire or withdraw it instead."
            )
        prompt.delete()
        sample.prompt = None
    return sample


def withdraw(benchmark: Benchmark, name: str) -> int:
    """Erase a sample, or all that came of a post, by its id or address. Returns how many samples.

    This reaches into published versions too: the prompt keeps its id and its scores, and loses its
    text and images.
    """
    name, touched, loose = name.strip(), 0, set()
    samples = Sample.objects.filter(collection__benchmark=benchmark).select_for_update(of=["self"])
    with transaction.atomic():
        for sample in samples.order_by("pk") if name else ():
            sources = [*sample.posts, *sample.context]
            whole = name == sample.key or any(_has_name(post, name) for post in sources)
            if not (whole or any(_has_name(post, name) for post in sample.feedback)):
                continue
            touched += 1
            if whole:
                loose |= _erase(sample)
            for post in (*sources, *sample.feedback):
                if _has_name(post, name) or (name == sample.key and post is sample.posts[0]):
                    post.update(text="", theme="none", withdrawn=True)
            sample.save()
        if not touched:
            raise UserError(f"No sample of {benchmark.slug} comes from {quoted(name)}.")
        observations.mark_all_changed(benchmark)
    _delete_unused(loose)
    return touched


def _has_name(post: dict[str, str], name: str) -> bool:
    return name in (post["id"], post["id"].partition(":")[2], post["url"])


def _erase(sample: Sample) -> set[str]:
    """Blank a sample and its prompt. Returns the hashes of the images that they held."""
    held = {each for post in sample.posts for each in post["images"]}
    held.update(*sample.images.values())
    for post in sample.posts:
        post.update(text="", images=[])
    for post in sample.context:
        post.update(text="")
    sample.text, sample.remark, sample.images = "", "", {}
    sample.decision = Sample.Decision.WITHDRAWN
    if prompt := sample.prompt:
        held.update(prompt.outputs.exclude(image=None).values_list("image__sha256", flat=True))
        prompt.outputs.update(image=None)
        prompt.inputs.all().delete()
        # An undo must not bring back what was withdrawn.
        Restatement.objects.filter(Q(prompt=prompt) | Q(output__prompt=prompt)).delete()
        prompt.elements.update(text=WITHDRAWN)
        (row := Prompt.objects.filter(pk=prompt.pk)).update(text=WITHDRAWN, retired=True)
        publishing.dropped.send(None, prompts=row)
    return held


@transaction.atomic
def _delete_unused(hashes: set[str]) -> None:
    unused.free(Image.objects.filter(sha256__in=hashes).values_list("pk", flat=True))
