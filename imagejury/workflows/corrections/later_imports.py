"""Before an import is undone, gives later ones the rows that they would have added without it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Min, Q, QuerySet

from benchmarks.models import (
    Benchmark,
    Element,
    ImportRecord,
    ModelScore,
    Output,
    Preference,
    Prompt,
    Restatement,
    Score,
    Version,
)
from imagejury.core.bulk_delete import batches


@dataclass(frozen=True)
class Inherited:
    """The ids of the prompts and outputs that stay. What only this import said of them must go."""

    prompts: list[int]
    outputs: list[int]


def labels(benchmark: Benchmark, table: type[Score] | type[Preference]) -> QuerySet[Any]:
    return table.objects.filter(source__in=list(benchmark.sources.values_list("pk", flat=True)))


def sources_of_others(record: ImportRecord) -> list[int]:
    """Those with a label that is not this import's. Only they need to be looked through."""
    return [
        source.pk
        for source in record.benchmark.sources.all()
        if any(
            rows.exclude(added_by=record.pk).exists()
            for rows in (source.scores, source.preferences)
        )
    ]


def hand_over_labels(record: ImportRecord) -> None:
    """A label that later files had too becomes the first of theirs."""
    later = record.benchmark.history.filter(pk__gt=record.pk).exclude(repeated={})
    for heir in later.order_by("pk"):
        for table in (Score, Preference):
            for spans in batches(heir.repeated.get(table._meta.model_name, ()), 200):
                repeated = reduce(or_, (Q(pk__range=span) for span in spans))
                table.objects.filter(repeated, added_by=record.pk).update(added_by=heir.pk)


def hand_over_catalogue(record: ImportRecord, shared: list[int]) -> Inherited:
    """Hand over what other imports restated, and bare names that their labels need.

    A prompt's text or an output's image that others only refer to is not theirs, and goes.
    """
    benchmark, own = record.benchmark, {"added_by": record.pk}
    others = Restatement.objects.filter(record__benchmark=benchmark).exclude(record=record)
    of_later = {"source__in": shared, "added_by__gt": record.pk}
    scores, votes = Score.objects.filter(**of_later), Preference.objects.filter(**of_later)
    every_output = Output.objects.filter(model__in=benchmark.ranked_models.all())
    outputs, prompts = every_output.filter(**own), benchmark.prompts.filter(**own)

    bare = outputs.filter(image=None, state=Output.State.OK)
    kept_outputs = _give(
        Output,
        _first(others.filter(output__in=outputs), "output", "record"),
        _first(scores.filter(output__in=bare), "output"),
    )
    for side in ("output_a", "output_b"):  # A vote needs no outputs.
        votes.filter(**{f"{side}__in": bare}).update(**{side: None})

    bare_prompts, later = prompts.filter(text=""), every_output.filter(added_by__gt=record.pk)
    kept_prompts = _give(
        Prompt,
        _first(others.filter(prompt__in=prompts, values__has_key="text"), "prompt", "record"),
        _first(others.filter(prompt__in=bare_prompts), "prompt", "record"),
        _first(later.filter(prompt__in=bare_prompts), "prompt"),
        _first(votes.filter(prompt__in=bare_prompts), "prompt"),
    )

    elements = Element.objects.filter(prompt__benchmark=benchmark, **own)
    mine = set(elements.values_list("pk", flat=True))
    listing = others.filter(values__has_key="elements").values_list("values", "record")
    _give(Element, ((pk, heir) for said, heir in listing for pk in mine & {*said["elements"]}))

    versions = set(benchmark.versions.filter(**own).values_list("pk", flat=True))
    repeating = others.filter(record__gt=record.pk, values__has_key="version").values_list(
        "values", "record"
    )
    _give(
        Version,
        ((said["version"], heir) for said, heir in repeating if said["version"] in versions),
    )

    staying = every_output.exclude(**own).exclude(prompt__in=prompts)
    voted = votes.exclude(prompt__in=prompts).exclude(output_a__in=outputs)
    voted = voted.exclude(output_b__in=outputs)
    of_models: dict[int, set[int | None]] = defaultdict(set)
    whole = ModelScore.objects.filter(model__benchmark=benchmark).exclude(**own)
    for rows, *sides in ((staying, "model"), (whole, "model"), (voted, "model_a", "model_b")):
        for heir, *models in rows.order_by().values_list("added_by", *sides).distinct():
            for model in models:
                of_models[model].add(heir)
    for model in benchmark.ranked_models.filter(**own, pk__in=of_models):
        heirs: Any = of_models[model.pk]
        model.added_by = None if None in heirs else min(heirs)
        model.save(update_fields=["added_by"])
    return Inherited(kept_prompts, kept_outputs)


def _first(rows: QuerySet[Any], field: str, heir: str = "added_by") -> Iterable[tuple[int, int]]:
    """Each value of the field, with the first import among the rows that have it."""
    return rows.order_by().values_list(field).annotate(Min(heir))


def _give(
    table: type[Output | Prompt | Element | Version], *claims: Iterable[tuple[int, int]]
) -> list[int]:
    """Give each row to the first import that claims it. Returns their ids."""
    heirs: dict[int, int] = {}
    for pk, heir in (claim for some in claims for claim in some):
        heirs[pk] = min(heir, heirs.get(pk, heir))
    by_heir = defaultdict(list)
    for pk, heir in heirs.items():
        by_heir[heir].append(pk)
    for heir, ids in by_heir.items():
        for some in batches(ids):
            table.objects.filter(pk__in=some).update(added_by=heir)
    return list(heirs)
