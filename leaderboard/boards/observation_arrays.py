"""A board's observations as arrays, with what it takes to select among them.

    arrays = ObservationArrays(entry)
    arrays.observations.where(arrays.mask(Selection(category="animals")))

Prompts and models are numbered alike for every board of a benchmark, so boards can be joined.
"""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import Value

from annotation.models import Study
from benchmarks.models import Element, Observer, Output, Preference, Score, Source
from benchmarks.visibility import DRAFT
from leaderboard.boards import array_queries, latest_steps
from leaderboard.boards.catalogue import Entry
from leaderboard.boards.numbering import Lookup, Numbering, places_in
from leaderboard.boards.selection import EVERY_POOL, Selection
from leaderboard.stats.observations import UNKNOWN, Ints, Mask, Scores, Votes

#: An arena's board stands until other raters have half as many votes, or enough. With few, more.
FEW_INVITED, ENOUGH_INVITED = 20, 200
_WIN = np.array([{"a": 1.0, "b": 0.0}.get(outcome, 0.5) for outcome in array_queries.OUTCOMES])


#: A board's observations and, for scores, the outputs that they may be of.
Tables = tuple[array_queries.Rows, array_queries.Rows | None]


def _is_of_votes(entry: Entry) -> bool:
    return entry.has(Preference) or not entry.has(Score)


def _read(entry: Entry) -> Tables:
    benchmark = entry.source.benchmark
    if entry.of_whole_models:
        rows, whole = array_queries.of_whole_models(entry), benchmark.ranked_models.all()
        return rows, array_queries.fetch(whole, prompt=Value(0), model="pk")
    if _is_of_votes(entry):
        return array_queries.active(entry, Preference), None
    rows = array_queries.active(entry, Score)
    every = Output.objects.filter(model__benchmark=benchmark)
    if entry.source.kind == Source.Kind.STUDY:  # It may have judged very few of them.
        every = Output.objects.filter(pk__in=entry.source.scores.values("output"))
    return rows, array_queries.fetch(every, prompt="prompt", model="model")


def _read_some(entries: Sequence[Entry], models: Collection[int]) -> list[Tables]:
    found = {each: _read(each) for each in entries if each.of_whole_models}
    for each in entries:
        if each not in found and _is_of_votes(each):
            found[each] = array_queries.votes_of(each, models), None
    if scored := [each for each in entries if each not in found]:
        theirs = Output.objects.filter(model__in=models)
        scores = array_queries.scores_of(scored, theirs)
        outputs = array_queries.fetch(theirs, prompt="prompt", model="model")
        found |= {each: (rows, outputs) for each, rows in zip(scored, scores, strict=True)}
    return [found[each] for each in entries]


class ObservationArrays:
    @classmethod
    def together(
        cls, entries: Sequence[Entry], models: Collection[int] | None = None
    ) -> list["ObservationArrays"]:
        """Of several boards of one benchmark. With models' ids, only the observations of those."""
        if not entries:
            return []
        read = list(map(_read, entries)) if models is None else _read_some(entries, models)
        numbering = Numbering(entries[0].source.benchmark)
        return [cls(entry, tables, numbering) for entry, tables in zip(entries, read, strict=True)]

    def __init__(
        self, entry: Entry, tables: Tables | None = None, numbering: Numbering | None = None
    ) -> None:
        rows, outputs = tables or _read(entry)
        self.entry, self.rows, self.of_whole_models = entry, rows, entry.of_whole_models
        self.numbering = numbering = numbering or Numbering(entry.source.benchmark)
        self.models, self.prompts = numbering.models, numbering.prompts
        self.observers, anyone = numbering.observers, numbering.anyone
        self.versions = list(anyone.versions)
        self._outside: dict[str, Mask] = {}
        self._passed_over: dict[tuple[bool, str, str], Mask] = {}
        names, rater = tuple(self.models.column(1)), self.observers.number(rows["observer"])
        self.observations: Votes | Scores
        if outputs is None:
            a, b = sides = [self.models.number(rows[side]) for side in "ab"]
            prompt = self.prompts.number(rows["prompt"])
            both_bad = rows["outcome"] == array_queries.OUTCOMES.index(Preference.Outcome.BOTH_BAD)
            self.observations = Votes(names, prompt, rater, a, b, _WIN[rows["outcome"]], both_bad)
            self.applicable = np.ones(len(rows), bool)
        else:
            output = places_in(outputs["id"], rows["output"])
            sides = [self.models.number(outputs["model"])[output]]
            prompt = self.prompts.number(outputs["prompt"])[output]
            scored = rows["state"] == array_queries.STATES.index(Score.State.OK)
            value = np.where(scored, rows["value"], np.nan)
            self.observations = Scores(names, prompt, rater, sides[0], value)
            self.applicable = rows["state"] != array_queries.STATES.index(
                Score.State.NOT_APPLICABLE
            )

        # `Visible.scores` and `Visible.preferences`, on arrays. A test holds the two together.
        self.counted = ~self.observers.flags(self.observers.column(3))[rater]
        self.public = ~numbering.in_splits(anyone.hidden_splits_of(entry.source))[prompt]
        shown = self.models.flags(pk not in anyone.hidden_models for pk in self.models.column(0))
        for side in sides:
            self.public &= shown[side]

    def mask(self, selection: Selection) -> Mask:
        """The observations that the selection ranks, and those that were not applicable."""
        return self.without(self.of_every_step(selection), self.passed_over(selection))

    def without(self, keep: Mask, models: Mask) -> Mask:
        return keep & ~latest_steps.involving(self.observations, models) if models.any() else keep

    def passed_over(self, selection: Selection) -> Mask:
        """By model, the checkpoints that the board leaves out. A study's were chosen, and stay."""
        if not self.series:
            return np.zeros(len(self.models.ids), bool)
        if (
            key := (selection.private, selection.version, selection.series)
        ) not in self._passed_over:
            shown = self.observations.where(self.visible(selection))
            others = {name: own for name, own in self.series.items() if name != selection.series}
            out = latest_steps.passed_over(shown, others)
            if self.entry.source.kind == Source.Kind.STUDY:
                out &= ~latest_steps.labelled(shown)
            self._passed_over[key] = out
        return self._passed_over[key]

    @property
    def series(self) -> dict[str, Ints]:
        return self.numbering.series

    def of_every_step(self, selection: Selection) -> Mask:
        """`mask`, with no checkpoint passed over."""
        keep = self.visible(selection)
        if selection.pool != EVERY_POOL:
            keep = keep & self._pooled(selection.pool, keep)
        for name in ("category", "skill", "split"):
            if value := getattr(selection, name):
                keep = keep & self.matching(name, value, selection)
        if selection.language:
            keep = keep & self._languages.get(selection.language, False)
        return keep

    def version(self, selection: Selection) -> str:
        """The version that the selection ranks. Empty while none is published."""
        return selection.version or self.numbering.anyone.version_name

    def visible(self, selection: Selection) -> Mask:
        """The observations of the selection's view and version, before its filters."""
        keep = self.counted if selection.private else self.counted & self.public
        if (version := self.version(selection)) not in self._outside:
            self._outside[version] = self.numbering.outside_of(version)[self.observations.prompt]
        return keep & ~self._outside[version]

    def matching(self, name: str, value: str, selection: Selection) -> Mask:
        """Find the observations with a filter's value: their own, or else their prompt's."""
        found = self.prompts_with(name, value, selection)[self.observations.prompt]
        if name in self._own:
            values, own = self._own[name]
            same = own == (values.index(value) if value in values else -2)
            return same | (found if name == "category" else found & (own == UNKNOWN))
        return found

    def prompts_with(self, name: str, value: str, selection: Selection) -> Mask:
        """Find the prompts with a filter's value, in the form of `Lookup.flags`."""
        prompts = np.zeros(len(self.prompts.ids) + 1, bool)
        prompts[self.by_prompt(selection)[name].get(value, [])] = True
        return prompts

    def options(self, selection: Selection) -> dict[str, list[str]]:
        """The values of each filter that would leave some observation in this view and version."""
        keep, found = self.visible(selection), {}
        for name, by_value in self.by_prompt(selection).items():
            values, own = self._own.get(name, ([], np.full(len(keep), UNKNOWN)))
            by_prompt = keep if name == "category" else keep & (own == UNKNOWN)
            seen = np.zeros(len(self.prompts.ids) + 1, bool)
            seen[self.observations.prompt[by_prompt]] = True
            present = {value for value, prompts in by_value.items() if seen[prompts].any()}
            present |= {values[at] for at in np.unique(own[keep & (own != UNKNOWN)])}
            found[name] = sorted(present - {""}, key=lambda value: (value.casefold(), value))
        pools = sorted({row[2] for row in self.observers_of(keep)} - {""})
        found["pool"] = [*pools, EVERY_POOL] if len(pools) > 1 else pools
        if languages := [code for code, own in self._languages.items() if (own & keep).any()]:
            found["language"] = sorted(languages)
        if self.versions:
            found["version"] = [*self.versions, DRAFT]
        if self.series:
            has = latest_steps.labelled(self.observations.where(keep))
            if names := [name for name, steps in self.series.items() if has[steps].any()]:
                found["series"] = names
        return found

    def observers_of(self, keep: Mask) -> list[tuple[Any, ...]]:
        """List the judges of these observations, each as (id, name, pool, excluded, version)."""
        seen = np.zeros(len(self.observers.ids) + 1, bool)
        seen[self.observations.rater[keep]] = True
        return [self.observers.rows[number] for number in np.flatnonzero(seen[:-1])]

    def checksum(self, keep: Mask) -> int:
        """Compute a number that changes whenever the chosen observations do."""
        return int(self._hashes.sum(where=keep))

    @cached_property
    def _hashes(self) -> Any:
        mixed = np.zeros(len(self.rows), np.uint64)
        for name in self.rows.dtype.names or ():
            mixed ^= np.ascontiguousarray(self.rows[name]).view(np.uint64)
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        return mixed

    def _pooled(self, pool: str, visible: Mask) -> Mask:
        wanted = pool or Observer.Pool.ARENA
        among = self.observers.flags(own == wanted for own in self.observers.column(2))
        found = among[self.observations.rater]
        arena, others = int((visible & found).sum()), int((visible & ~found).sum())
        outnumbered = others < min(max(arena / 2, min(arena + 1, FEW_INVITED)), ENOUGH_INVITED)
        return found if pool or outnumbered or not others else ~found

    def by_prompt(self, selection: Selection) -> dict[str, dict[str, Ints]]:
        return self.numbering.by_filter(self.version(selection))

    @cached_property
    def _languages(self) -> dict[str, Mask]:
        """By language, a study's observations. Empty unless some were given in a translation."""
        source = self.entry.source
        study = (
            Study.objects.filter(source=source).first()
            if source.kind == Source.Kind.STUDY
            else None
        )
        if study is None:
            return {}
        translated = study.judgments.exclude(language="")
        rows = source.scores if isinstance(self.observations, Scores) else source.preferences
        found = {}
        for code in translated.values_list("language", flat=True).distinct():
            own = rows.filter(origin__in=translated.filter(language=code).values("pk"))
            found[code] = np.isin(self.rows["id"], list(own.values_list("pk", flat=True)))
        if found:
            found[study.language] = ~np.any([*found.values()], axis=0) | found.get(
                study.language, False
            )
        return found

    @cached_property
    def _own(self) -> dict[str, tuple[list[str], Ints]]:
        """A vote's own category, or a score's element's skill: the values, and each one's place."""
        source = self.entry.source
        if isinstance(self.observations, Scores):
            if not self.rows["element"].any():
                return {}
            elements = Element.objects.filter(prompt__benchmark=source.benchmark)
            name, ids = "skill", self.rows["element"]
            labels = Lookup(elements.values_list("pk", "skill"))
        elif source.kind == Source.Kind.STUDY:
            return {}
        else:
            votes = source.preferences.filter(dimension=self.entry.dimension).exclude(category="")
            name, ids = "category", self.rows["id"]
            labels = Lookup(votes.values_list("pk", "category"))
        place = {value: at for at, value in enumerate(dict.fromkeys(labels.column(1)))}
        codes = np.array([*(place[value] for value in labels.column(1)), UNKNOWN])
        return {name: (list(place), codes[labels.number(ids)])}
