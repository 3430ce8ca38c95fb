"""Matches staged labels to images whose sample numbers are seeds, and so need not start from 0."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from django.db.models import Q

from benchmarks.files.findings import listed, quoted
from benchmarks.models import Benchmark, Output
from imagejury.workflows.importing.stage import Stage
from imagejury.workflows.importing.staged_labels import Part

_TELLING = {"sample", "sample_a", "seed"}
_SIDES = (
    ("scores", "model", "sample"),
    ("votes", "model_a", "sample_a"),
    ("votes", "model_b", "sample_b"),
)


def match_labels(stage: Stage, benchmark: Benchmark | None) -> None:
    """Give labels that name no sample to the first, and refuse those that name a missing one.

    It leaves alone a prompt and model that have no image, or only one as sample 0.
    """
    if not (stage.labels and _list_samples(stage, benchmark)):
        return
    # A table with such a column tells the samples apart, whether or not the column was read.
    tables = (each for each in stage.reading.tables if _TELLING & {*map(str.lower, each.header)})
    telling = {each.name for each in tables}
    sides = [(getattr(stage, kind), model, sample) for kind, model, sample in _SIDES]
    later = {number for number in stage.scores.codes("sample") if number}
    numbered = {
        name
        for labels, model, sample in sides
        for name, _ in labels.firsts(model, **{sample: later})
    }
    query = "SELECT sample, max(pictured) FROM known WHERE prompt = ? AND model = ? GROUP BY 1"
    for labels, model, sample in sides:
        fields, moved, faults = ("prompt", model, sample, "file"), [], 0
        for key, name, number, file, (_, row) in labels.firsts(*fields):
            had = dict(stage.db.execute(query, [key, name]))
            if number in had or not any(each and pictured for each, pictured in had.items()):
                continue
            if name not in numbered and (len(had) == 1 or file not in telling):
                moved.append((key, name, number, file, labels.codes(sample)[min(had)] + 1))
            elif (faults := faults + 1) <= 20:
                cause = f"{quoted(name)} has no sample {number} for the prompt {quoted(key)}."
                advice = "A column `sample` says which is meant."
                stage.report.problem(file, f"{cause} It has {listed(had)}. {advice}", row)
        if moved:
            labels.change(partial(_move, labels.lookup(moved, fields), fields))


def _move(find: Callable[..., Any], fields: tuple[str, ...], part: Part) -> None:
    found = find(*(part[name] for name in fields))
    part[fields[2]] = np.where(found, found - 1, part[fields[2]])


def _list_samples(stage: Stage, benchmark: Benchmark | None) -> bool:
    """Fill the table `known` with the staged and stored outputs, if any image is a later sample."""
    stored = Output.objects.filter(model__benchmark=benchmark.pk if benchmark else 0)
    later = "SELECT 1 FROM outputs WHERE sample > 0 AND picture IS NOT NULL LIMIT 1"
    if not (
        stage.db.execute(later).fetchone() or stored.filter(~Q(image=None), sample__gt=0).exists()
    ):
        return False
    stage.db.executescript(
        """
        CREATE TABLE known (prompt, model, sample, pictured);
        CREATE INDEX known_places ON known (prompt, model, sample);
        INSERT INTO known SELECT prompt, model, sample, picture FROM outputs;
        """
    )
    places = stored.values_list("prompt__key", "model__name", "sample", "image")
    stage.db.executemany("INSERT INTO known VALUES (?, ?, ?, ?)", places.iterator())
    return True
