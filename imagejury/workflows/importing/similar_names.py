"""Names that may be one name typed in two ways, which would split a model or a board in two."""

import json

from benchmarks.files import look_alikes
from benchmarks.models import Benchmark, Observer
from imagejury.workflows.importing.stage import Stage


def warn_of(stage: Stage, benchmark: Benchmark) -> None:
    categories, splits = set(), set()
    for (encoded,) in stage.db.execute("SELECT fields FROM prompts"):
        fields = json.loads(encoded)
        categories.update(fields["categories"])
        splits.add(fields["split"])
    categories.update(stage.votes.codes("category"))
    series = stage.series
    kinds = {
        "models": (stage.models(), benchmark.ranked_models.values_list("name")),
        "boards": ({each.source for each in series}, benchmark.sources.values_list("name")),
        "dimensions": ({each.dimension for each in series}, ()),
        "raters": (
            {each.observer for each in series if each.human},
            benchmark.observers.filter(kind=Observer.Kind.RATER).values_list("name"),
        ),
        "categories": (categories, benchmark.categories.values_list("name")),
        "splits": (splits, benchmark.prompts.values_list("split").distinct()),
    }
    for kind, (brought, stored) in kinds.items():
        for cause in look_alikes.warnings(kind, brought, {name for (name,) in stored}):
            stage.report.warn(stage.reading.source_name, cause)
