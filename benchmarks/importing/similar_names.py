"""Names that may be one name typed in two ways, which would split a model or a board in two."""

import json
import unicodedata
from collections.abc import Iterable

from benchmarks.files.findings import quoted
from benchmarks.importing.stage import Stage
from benchmarks.models import Benchmark, Judge


def warn_of(stage: Stage, benchmark: Benchmark) -> None:
    """Warn of names that look alike.

    They are not merged, because names such as a crowd platform's ids do differ by case alone.
    """
    categories, splits = set(), set()
    for (encoded,) in stage.db.execute("SELECT fields FROM prompts"):
        fields = json.loads(encoded)
        categories.update(fields["categories"])
        splits.add(fields["split"])
    categories.update(name for (name,) in stage.db.execute("SELECT DISTINCT category FROM votes"))
    series = stage.series
    kinds = {
        "models": (stage.models(), benchmark.ranked_models.values_list("name")),
        "boards": ({each.source for each in series}, benchmark.sources.values_list("name")),
        "dimensions": ({each.dimension for each in series}, ()),
        "raters": (
            {each.judge for each in series if each.human},
            benchmark.judges.filter(kind=Judge.Kind.RATER).values_list("name"),
        ),
        "categories": (categories, benchmark.categories.values_list("name")),
        "splits": (splits, benchmark.prompts.values_list("split").distinct()),
    }
    for kind, (brought, stored) in kinds.items():
        for first, second in _pairs(brought, {name for (name,) in stored}):
            stage.report.warn(
                stage.reading.source_name,
                f"{quoted(first)} and {quoted(second)} look alike, and count as two {kind}. "
                "If they are one, spell them the same.",
            )


def _pairs(brought: Iterable[str], stored: set[str]) -> Iterable[tuple[str, str]]:
    seen = {_loosely(name): name for name in sorted(stored)}
    for name in sorted(set(brought) - stored):
        if (first := seen.setdefault(_loosely(name), name)) != name:
            yield first, name


def _loosely(name: str) -> str:
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ")
    return " ".join(words.split()).rstrip(".")
