"""What to do next with a benchmark, for the first page of Manage."""

from collections.abc import Iterator
from typing import NamedTuple

from django.urls import reverse

from annotation.models import Study
from benchmarks.models import Benchmark, Output, Source
from evaluation.generation import recipes
from evaluation.models import Run
from leaderboard.models import Snapshot

MOST = 3


class Step(NamedTuple):
    what: str
    why: str
    url: str


def of_benchmark(benchmark: Benchmark) -> list[Step]:
    return list(_steps(benchmark))[:MOST]


def _steps(benchmark: Benchmark) -> Iterator[Step]:
    def step(what: str, why: str, route: str) -> Step:
        return Step(what, why, reverse(route, args=[benchmark.slug]))

    importing = f"{reverse('workflows:import')}?benchmark={benchmark.slug}"
    kinds = set(benchmark.sources.values_list("kind", flat=True))
    by_people = bool(kinds - {Source.Kind.METRIC})
    has_images = Output.objects.filter(model__benchmark=benchmark, image__isnull=False).exists()
    if not (kinds or benchmark.prompts.exists()):
        yield Step("Import prompts", "A benchmark begins with them.", importing)
        return
    if not (kinds or has_images):
        yield Step("Import a model's images", "From a folder, an archive or a table.", importing)
        yield step("Generate images", "With a service or a pipeline.", "evaluation:generate")
        return
    made = benchmark.ranked_models.filter(name__in=recipes.of_benchmark(benchmark).values("model"))
    prompts = benchmark.prompts.filter(retired=False)
    if any(prompts.exclude(outputs__model=each).exists() for each in made):
        yield step("Fill the gaps", "Some prompts lack a model's image.", "evaluation:generate")
    studies = benchmark.studies.filter(state=Study.State.OPEN, judgments=None).order_by("pk")
    for study in studies[:1]:
        what = "Send voters to" if study.is_arena_alone else "Invite raters to"
        link = reverse("annotation:study", args=[study.name])
        yield Step(f"{what} {study.name}", "It has no answer yet.", link)
    if has_images and not by_people:
        yield step("Ask people", "Open a study for raters, or an arena for all.", "manage-studies")
    if has_images and Source.Kind.METRIC not in kinds:
        if not benchmark.runs.filter(state__in=Run.UNFINISHED).exists():
            yield step("Run a metric", "It scores every image by itself.", "manage-metrics")
    elif by_people and Source.Kind.METRIC in kinds:
        yield step(
            "See which metric to believe", "By its agreement with people.", "agreement:board"
        )
    if not kinds or studies.exists():
        return
    if benchmark.ranked_models.filter(public=True, card=None).exists():
        yield step("Describe the models", "Boards show makers and prices.", "benchmarks:cards")
    if not Snapshot.objects.filter(benchmark=benchmark).exists():
        yield step("Freeze a board", "A snapshot can be cited for good.", "leaderboard:benchmark")
    yield step("Write the report", "Tables, figures and methods for a paper.", "workflows:report")
