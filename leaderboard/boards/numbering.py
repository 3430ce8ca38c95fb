"""A benchmark's models, prompts and observers, numbered alike for all of its boards."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from benchmarks import series
from benchmarks.models import Benchmark, Element
from benchmarks.visibility import DRAFT, Visible
from leaderboard.stats.observations import UNKNOWN, Ints, Mask


class Lookup:
    """Numbers the rows of a table from 0 in the order of their ids."""

    def __init__(self, rows: Iterable[tuple[Any, ...]]) -> None:
        self.rows = sorted(rows)
        self.ids = np.array([row[0] for row in self.rows], np.int64)

    def number(self, ids: Ints) -> Ints:
        return places_in(self.ids, ids)

    def column(self, index: int) -> list[Any]:
        return [row[index] for row in self.rows]

    def flags(self, chosen: Iterable[bool]) -> Mask:
        """Make a mask to index by numbers. Its extra last entry makes UNKNOWN false."""
        return np.array([*chosen, False], bool)


class Numbering:
    """Make it after reading the observations, so that it has whatever they refer to."""

    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark, self.anyone = benchmark, Visible(benchmark)
        self.models = Lookup(benchmark.ranked_models.values_list("pk", "name"))
        self.prompts = Lookup(benchmark.prompts.values_list("pk", "key", "split"))
        self.observers = Lookup(
            benchmark.observers.values_list("pk", "name", "pool", "excluded", "version")
        )
        self._outside: dict[str, Mask] = {}
        self._categories: dict[str, dict[str, Ints]] = {}

    @cached_property
    def series(self) -> dict[str, Ints]:
        """By series, the numbers of its checkpoints, first step first."""
        every = series.in_order(self.benchmark.ranked_models.all())
        numbers = {name: self.models.number(np.array(ids)) for name, ids in every.items()}
        return {name: own[own != UNKNOWN] for name, own in numbers.items()}

    def in_splits(self, splits: Collection[str]) -> Mask:
        """By prompt, in the form of `Lookup.flags`."""
        return self.prompts.flags(each in splits for each in self.prompts.column(2))

    def outside_of(self, version: str) -> Mask:
        """By prompt, as `in_splits`. So an observation that names no prompt is in every version."""
        if version not in self._outside:
            visible = Visible(self.benchmark, version=version or DRAFT)
            others = set(visible.other_prompts.values_list("pk", flat=True))
            self._outside[version] = self.prompts.flags(
                pk in others for pk in self.prompts.column(0)
            )
        return self._outside[version]

    def by_filter(self, version: str) -> dict[str, dict[str, Ints]]:
        """For each filter and value, the numbers of the prompts that have it in the version."""
        if version not in self._categories:
            links = Visible(self.benchmark, version=version).category_links
            self._categories[version] = self._grouped(links.values_list("category__name", "prompt"))
        return {"category": self._categories[version], **self._skills_and_splits}

    @cached_property
    def _skills_and_splits(self) -> dict[str, dict[str, Ints]]:
        elements = Element.objects.filter(prompt__benchmark=self.benchmark)
        return {
            "skill": self._grouped(elements.values_list("skill", "prompt").distinct()),
            "split": self._grouped((row[2], row[0]) for row in self.prompts.rows),
        }

    def _grouped(self, labelled: Iterable[tuple[str, int]]) -> dict[str, Ints]:
        ids = defaultdict(list)
        for value, prompt in labelled:
            ids[value].append(prompt)
        numbers = {value: self.prompts.number(np.array(own)) for value, own in ids.items()}
        return {value: own[own != UNKNOWN] for value, own in numbers.items()}


def places_in(known: Ints, ids: Ints) -> Ints:
    """Each id's place among the sorted known ones, or UNKNOWN."""
    if not len(known):
        return np.full(len(ids), UNKNOWN, np.int32)
    first, span = known[0], known[-1] - known[0] + 1
    if span > 8 * (len(ids) + len(known)):
        place = np.minimum(np.searchsorted(known, ids), len(known) - 1).astype(np.int32)
        return np.where(known[place] == ids, place, UNKNOWN)
    places = np.full(span + 1, UNKNOWN, np.int32)
    places[known - first] = np.arange(len(known))
    return places[np.clip(ids - first, -1, span)]
