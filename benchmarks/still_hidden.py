"""Keeps a model private, and an image withdrawn, when an import brings it back."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, QuerySet

from benchmarks.models import (
    Benchmark,
    CodeName,
    FormerName,
    Model,
    Output,
    PrivateName,
    WithdrawnImage,
)


def remember_models(models: QuerySet[Model]) -> None:
    """Note every name of the private ones. Call it before the models are deleted."""
    private = models.filter(public=False)
    former = FormerName.objects.filter(model__in=private)
    named = [
        *private.values_list("benchmark", "name", "submitter_may_publish"),
        *former.values_list("benchmark", "name", "model__submitter_may_publish"),
    ]
    PrivateName.objects.bulk_create(
        (PrivateName(benchmark_id=b, name=name, held=not free) for b, name, free in set(named)),
        update_conflicts=True,
        unique_fields=["benchmark", "name"],
        update_fields=["held"],
    )


def forget_models(models: QuerySet[Model]) -> None:
    """These are shown now, by someone who may."""
    CodeName.objects.filter(model__in=models).update(name="")
    for rows in (models, FormerName.objects.filter(model__in=models)):
        same = rows.filter(benchmark=OuterRef("benchmark"), name=OuterRef("name"))
        PrivateName.objects.filter(Exists(same)).delete()


def was_private(benchmark: Benchmark, name: str) -> bool:
    return benchmark.private_names.filter(name=name).exists()


def was_held(benchmark: Benchmark, name: str) -> bool:
    return benchmark.private_names.filter(name=name, held=True).exists()


def model_to_fill(benchmark: Benchmark, name: str) -> Model:
    """The model of this name, which is made if need be."""
    public = not was_private(benchmark, name)
    return benchmark.ranked_models.get_or_create(name=name, defaults={"public": public})[0]


def remember_images(benchmark: Benchmark, hashes: Iterable[str]) -> None:
    rows = (WithdrawnImage(benchmark=benchmark, sha256=each) for each in set(hashes))
    WithdrawnImage.objects.bulk_create(rows, ignore_conflicts=True)


def withdraw_again(benchmark: Benchmark, outputs: QuerySet[Output]) -> int:
    """Withdraw those of these outputs whose images were withdrawn before. Returns how many."""
    if not (hashes := benchmark.withdrawn_images.values("sha256")).exists():
        return 0
    return outputs.filter(image__sha256__in=hashes, withdrawn=False).update(withdrawn=True)
