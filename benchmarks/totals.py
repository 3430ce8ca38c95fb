"""How much a benchmark holds."""

from benchmarks.models import Benchmark, ModelScore, Output, Preference, Score


def totals(benchmark: Benchmark) -> dict[str, int]:
    counting = {"source__in": list(benchmark.sources.values_list("pk", flat=True)), "active": True}
    labels = sum(table.objects.filter(**counting).count() for table in (Score, Preference))
    labels += ModelScore.newest(source__benchmark=benchmark).count()
    return catalogue_totals(benchmark) | {"observations": labels}


def catalogue_totals(benchmark: Benchmark) -> dict[str, int]:
    return {
        "prompts": benchmark.prompts.count(),
        "models": benchmark.ranked_models.count(),
        "outputs": Output.objects.filter(model__benchmark=benchmark).count(),
    }
