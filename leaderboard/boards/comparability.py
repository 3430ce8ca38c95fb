"""Whether a board may stand beside published figures, and what differs if it may not."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from benchmarks.formats.base.records import prompt_hash
from benchmarks.former_names import FormerNames
from benchmarks.models import StandardCopy
from imagejury.core.json_values import JSON
from imagejury.core.plurals import counted, first_few
from leaderboard.boards.observation_arrays import ObservationArrays
from leaderboard.boards.selection import Selection
from leaderboard.stats.observations import Ints, Mask, Votes
from leaderboard.stats.recipe import LOSE

if TYPE_CHECKING:
    from evaluation.standards.registry import Official


class Comparability:
    def __init__(self, arrays: ObservationArrays) -> None:
        self.arrays, self.entry, self.source = arrays, arrays.entry, arrays.entry.source

    def of(self, selection: Selection, mask: Mask) -> JSON:
        """The board's fields that say so. There are none where the question does not arise."""
        if not (official := self.entry.official):
            found = self.source.differences or self._unofficial
            return {"comparable": False, "differences": found} if found else {}
        scorer, missing = official.scorer, dict[str, list[str]]()
        found = [*self.source.differences, *filter(None, [scorer.unlike]), *_of_copy(official)]
        if selection.method or selection.missing == LOSE:
            found.append("It is not worked out as the official figure is.")
        if self.arrays.of_whole_models:
            found.append("Its figures were imported whole, with no word of how they were made.")
        else:
            prompt, model, samples = self._scored(mask)
            whole = self._has_every_part(official, selection, mask, prompt, model, samples)
            missing = self._missing(official, selection, np.where(whole, prompt, -1), model)
            found += self._of_prompts(official, selection, prompt, missing)
            found += self._of_samples(official.standard.samples, model, samples)
        return {
            "comparable": not found,
            "differences": found,
            "missing_prompts": missing,
            "official": {"title": official.standard.title, "note": scorer.note},
        }

    @cached_property
    def _unofficial(self) -> list[str]:
        if not (copy := StandardCopy.of(self.source.benchmark_id)):
            return []
        from evaluation.standards import registry

        if standard := registry.known().get(copy.standard):
            return [f"It is not a figure of {standard.title}'s official scorer."]
        return [f"The standard {copy.standard} is not installed, so this is a plain mean."]

    def _scored(self, mask: Mask) -> tuple[Ints, Ints, Ints]:
        """Each prompt and model with a score, and how many of its samples have one."""
        labels, size = self.arrays.observations, len(self.arrays.models.ids)
        if isinstance(labels, Votes):
            labels = labels.where(mask).as_scores()
            model = labels.numbers_in(self.arrays.observations.models)[labels.model]
            cells = np.unique(labels.prompt * np.intp(size) + model)
            return cells // size, cells % size, np.zeros(len(cells), int)
        scored = np.flatnonzero(mask & np.isfinite(labels.value))
        first = scored[np.unique(self.arrays.rows["output"][scored], return_index=True)[1]]
        places = labels.prompt[first] * np.intp(size) + labels.model[first]
        cells, samples = np.unique(places, return_counts=True)
        return cells // size, cells % size, samples

    def _has_every_part(
        self,
        official: "Official",
        selection: Selection,
        mask: Mask,
        prompt: Ints,
        model: Ints,
        samples: Ints,
    ) -> Mask:
        """For each of `_scored`, whether it has all the dimensions that the figure pools."""
        labels = self.arrays.observations
        if len(self.entry.made_of) == 1 or isinstance(labels, Votes):
            return np.ones(len(prompt), bool)
        groups, due = self.arrays.by_prompt(selection)["category"], np.zeros(len(prompt), int)
        for dimension in self.entry.made_of:
            only = official.scorer.scored_only_in.get(dimension)
            due += np.isin(prompt, [n for c in only for n in groups.get(c, ())]) if only else 1
        scored = labels.where(mask & np.isfinite(labels.value))
        places = scored.prompt * np.intp(len(self.arrays.models.ids)) + scored.model
        return np.asarray(np.unique(places, return_counts=True)[1] >= due * samples)

    @cached_property
    def _official_prompts(self) -> dict[str, int | None]:
        """By the standard's id, the prompt's number. None for one that has been deleted."""
        assert self.entry.official
        number = {key: at for at, key in enumerate(self.arrays.prompts.column(1))}
        now = FormerNames(self.source.benchmark).prompts
        return {key: number.get(now.get(key, key)) for key in self.entry.official.copy.prompts}

    @cached_property
    def _texts(self) -> dict[int, tuple[str, str]]:
        rows = self.source.benchmark.prompts.values_list("pk", "text", "explanation")
        return {pk: (text, explanation) for pk, text, explanation in rows}

    def _missing(
        self, official: "Official", selection: Selection, prompt: Ints, model: Ints
    ) -> dict[str, list[str]]:
        """By model, the ids of the standard's prompts, within the filters, that have no score."""
        wanted = {
            k: n for k, n in self._official_prompts.items() if k not in official.scorer.excused
        }
        for name in ("category", "skill", "split"):
            if value := getattr(selection, name):
                inside = self.arrays.prompts_with(name, value, selection)
                wanted = {key: n for key, n in wanted.items() if n is not None and inside[n]}
        if chosen := official.scorer.scored_only_in.get(self.entry.dimension):
            groups = self.arrays.by_prompt(selection)["category"]
            among = {n for name in chosen for n in groups.get(name, ())}
            wanted = {key: n for key, n in wanted.items() if n in among}
        found, keys = {}, sorted(wanted, key=lambda key: (len(key), key))
        for each in np.unique(model):
            has = set(prompt[model == each].tolist())
            found[self.arrays.observations.models[each]] = [k for k in keys if wanted[k] not in has]
        return {name: keys for name, keys in found.items() if keys}

    def _of_prompts(
        self,
        official: "Official",
        selection: Selection,
        prompt: Ints,
        missing: dict[str, list[str]],
    ) -> Iterator[str]:
        if missing:
            each = (
                f"{name} on {counted(len(keys), 'prompt')} ({first_few(keys, most=3)})"
                for name, keys in missing.items()
            )
            yield f"It is partial, with scores missing for {first_few(each, '; ')}."
        tasks, groups = defaultdict(list), self.arrays.by_prompt(selection)["category"]
        for name in official.standard.tasks:
            for number in groups.get(name, ()):
                tasks[number].append(name)
        hashes = {n: official.copy.prompts[key] for key, n in self._official_prompts.items()}
        rows = self.arrays.prompts.rows
        others = [
            rows[n][1]
            for n in np.unique(prompt).tolist()
            if hashes.get(n) != prompt_hash(*self._texts.get(rows[n][0], ("", "")), tasks[n])
        ]
        if others:
            what = f"{counted(len(others), 'prompt')} ({first_few(others, most=3)})"
            yield f"It has {what} that the standard lacks, or has with another text or task."

    def _of_samples(self, wanted: int, model: Ints, samples: Ints) -> Iterator[str]:
        other, each = (samples != wanted) & (samples > 0), []
        for number in np.unique(model[other]) if wanted else ():
            own = samples[other & (model == number)]
            counts = "–".join(dict.fromkeys(map(str, (own.min(), own.max()))))
            name = self.arrays.observations.models[number]
            each.append(f"{name} has {counts} on {counted(len(own), 'prompt')}")
        if each:
            yield f"The standard scores {counted(wanted, 'image')} a prompt, and {first_few(each)}."


def _of_copy(official: "Official") -> Iterator[str]:
    standard, copy = official.standard, official.copy
    for path in copy.differing:
        if path not in copy.texts:  # A run says for itself which texts it had.
            yield f"The prompts were read from a {path} that differs from the official one."
    if standard.prompts and len(copy.prompts) != standard.prompts:
        yield f"The standard has {standard.prompts:,} prompts, and its copy {len(copy.prompts):,}."
