"""Turns staged labels into the columns of the database, once the catalogue is stored."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.files.columns import Column
from benchmarks.formats.base.records import ScoreRecord
from imagejury.workflows.importing.stage import Stage, element_of
from imagejury.workflows.importing.staged_labels import Part, StagedLabels

Find = Callable[..., NDArray[np.int64]]


class StoredIds:
    def __init__(
        self,
        stage: Stage,
        labels: StagedLabels,
        models: dict[str, int],
        of_series: dict[str, list[Any]],
    ) -> None:
        self._db, self._labels, self._of_series = stage.db, labels, of_series
        self._models = [models[name] for name in labels.codes("model")]

    def columns(self, part: Part) -> dict[str, Sequence[Any]]:
        own = self._of_scores if self._labels.kind is ScoreRecord else self._of_votes
        series = {name: Column(part["series"], x).as_list() for name, x in self._of_series.items()}
        return {**series, **own(part)}

    def _of_scores(self, part: Part) -> dict[str, list[Any]]:
        valued, applicable = ~np.isnan(part["value"]), self._decoded(part, "applicable").as_array()
        states = np.where(valued, 0, np.where(applicable.astype(bool), 1, 2))
        return {
            "output_id": _or_null(self._outputs(part["prompt"], part["model"], part["sample"])),
            "element_id": _or_null(self._elements(part["prompt"], part["element"])),
            "value": np.where(valued, part["value"].astype(object), np.array(None)).tolist(),
            "state": Column(states, ["ok", "failed", "not-applicable"]).as_list(),
        }

    def _of_votes(self, part: Part) -> dict[str, list[Any]]:
        outcomes = self._decoded(part, "winner").mapped(lambda each: each.removeprefix("model_"))
        found = {
            "prompt_id": _or_null(self._prompts(part["prompt"])),
            "outcome": outcomes.as_list(),
        }
        found["category"] = self._decoded(part, "category").as_list()
        for side in "ab":
            model, sample = part[f"model_{side}"], part[f"sample_{side}"]
            found[f"model_{side}_id"] = Column(model, self._models).as_list()
            found[f"output_{side}_id"] = _or_null(self._outputs(part["prompt"], model, sample))
        return found

    def _decoded(self, part: Part, field: str) -> Column:
        return Column(part[field], list(self._labels.codes(field)))

    @cached_property
    def _prompts(self) -> Find:
        return self._labels.lookup(self._db.execute("SELECT key, id FROM prompts"), ["prompt"])

    @cached_property
    def _outputs(self) -> Find:
        rows = self._db.execute("SELECT prompt, model, sample, id FROM outputs")
        return self._labels.lookup(rows, ["prompt", "model", "sample"])

    @cached_property
    def _elements(self) -> Find:
        rows = self._db.execute("SELECT prompt, label, id FROM elements")
        named = ((key, element_of(label), pk) for key, label, pk in rows)
        return self._labels.lookup(named, ["prompt", "element"])


def _or_null(ids: NDArray[np.int64]) -> list[int | None]:
    return list(np.where(ids, ids.astype(object), np.array(None)).tolist())
