"""Hides or shows models, splits and benchmarks, and says first if that hides a snapshot."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.db import transaction

from benchmarks import code_names, observations, still_hidden
from benchmarks.corrections.consequences import Consequences
from benchmarks.files.findings import quoted
from benchmarks.models import Benchmark, Model
from imagejury.core.errors import UserError
from leaderboard import corrections as boards


class BenchmarkTexts(forms.ModelForm):
    """What a benchmark says of itself."""

    class Meta:
        model = Benchmark
        fields = ["name", "description", "about", "paper", "citation", "licence", "credit"]
        help_texts = {
            "paper": "Its web address.",
            "licence": "Such as CC-BY-4.0. It goes into every export.",
            "credit": "Who made the prompts, the images and the labels.",
        }
        widgets = dict.fromkeys(("description", "citation", "credit"), forms.Textarea({"rows": 3}))


def consequences_of(
    benchmark: Benchmark,
    *,
    models: Collection[str] = (),
    splits: Collection[str] = (),
    whole: bool = False,
) -> Consequences:
    """What would follow from making these models private, or hiding these splits or all of it."""
    boards.describe_hiding(benchmark, found := Consequences(), set(models), set(splits), whole)
    return found


@transaction.atomic
def set_model_public(model: Model, public: bool, *, confirmed: bool = False) -> None:
    benchmark = model.benchmark
    consequences_of(benchmark, models=[] if public else [model.name]).insist(confirmed)
    store_public(benchmark, [model.name], public)
    observations.mark_all_changed(benchmark)


def set_code_name(model: Model, name: str) -> None:
    code_names.give(model, name)
    from annotation.tasks import planning  # It loads the libraries for images.

    planning.update_running(model.benchmark)  # A checkpoint joins an arena by this.


def store_public(benchmark: Benchmark, models: Collection[str], public: bool) -> None:
    """Make these models and their accepted submissions public or private, without asking."""
    rows = benchmark.ranked_models.filter(name__in=models)
    rows.update(public=public, submitter_may_publish=False)
    if public:
        still_hidden.forget_models(rows)
    accepted = benchmark.submissions.filter(model__in=models, job__summary__isnull=False)
    accepted.update(private=not public)


@transaction.atomic
def set_benchmark(
    benchmark: Benchmark,
    fields: dict[str, Any],
    *,
    hide: Collection[str] = (),
    show: Collection[str] = (),
    confirmed: bool = False,
) -> None:
    """Store these fields alone, and hide or show the labels of these splits."""
    benchmark = Benchmark.objects.select_for_update(no_key=True).get(pk=benchmark.pk)
    splits = set(benchmark.prompts.exclude(split="").values_list("split", flat=True).distinct())
    for split in sorted({*hide, *show} - splits - set(benchmark.hidden_splits)):
        known = ", ".join(sorted(splits)) or "none"
        raise UserError(f"{benchmark.slug} has no split {quoted(split)}. Known: {known}.")
    consequences_of(benchmark, splits=hide, whole=fields.get("public") is False).insist(confirmed)
    hidden = [each for each in dict.fromkeys([*benchmark.hidden_splits, *hide]) if each not in show]
    Benchmark.objects.filter(pk=benchmark.pk).update(hidden_splits=hidden, **fields)
    observations.mark_all_changed(benchmark)
