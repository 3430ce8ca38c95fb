"""Writes the plain format: a whole export, or what another format's writer has left."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from operator import methodcaller

import numpy as np

from benchmarks.files import paths, table_writers
from benchmarks.files.columns import Column
from benchmarks.formats.base.records import (
    RATINGS,
    VOTES,
    Labels,
    OutputRecord,
    Picture,
    PromptRecord,
    ScoreRecord,
    VoteRecord,
    join_element,
)
from benchmarks.formats.base.writing import Case, Contents, Export, series_fields


def _columns(names: str) -> table_writers.Columns:
    kinds = {"sample": "whole", "sample_a": "whole", "sample_b": "whole", "value": "number"}
    return {name: kinds.get(name, "text") for name in names.split()}


PROMPTS = _columns("id prompt category split input reference explanation elements extra mask")
OUTPUTS = _columns("prompt model sample state image name extra")
HUMAN_SCORES = _columns("prompt model rater dimension value sample element board state")
METRIC_SCORES = _columns("prompt model metric value dimension sample element rater version state")
PREFERENCES = _columns(
    "model_a model_b winner prompt rater category dimension sample_a sample_b board metric version"
)


def as_rows(records: Sequence[ScoreRecord] | Sequence[VoteRecord]) -> list[dict[str, object]]:
    """Each label's cells, for a format that has the plain one's columns."""
    given = _label_columns(Labels.of(records)) if records else {}
    names = [name for name in given if name in {*PREFERENCES, *HUMAN_SCORES, *METRIC_SCORES}]
    rows = zip(*(given[name].as_list() for name in names), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def _label_columns(labels: Labels) -> dict[str, Column]:
    given, votes = dict(labels.columns), labels.kind is VoteRecord
    named = given["series"].mapped(lambda each: series_fields(each, VOTES if votes else RATINGS))
    for name in ("board", "metric", "dimension", "rater", "version"):
        given[name] = named.mapped(methodcaller("get", name))
    if not votes:
        given["element"] = given["element"].mapped(lambda each: join_element(each) if each else "")
        failure = np.where(given["applicable"].as_array().astype(bool), 1, 2)
        given["state"] = Column(
            failure * given["value"].is_none(), ["", "failed", "not-applicable"]
        )
    return given


def description(contents: Contents) -> str:
    """Build the text of benchmark.json."""
    sources = [dataclasses.asdict(source) for source in contents.sources.values()]
    return (
        table_writers.as_json(dataclasses.asdict(contents.about) | {"sources": sources}, 2) + "\n"
    )


class PlainWriter:
    """Writes cases in the plain format.

    `prefix` is the folder to write in, with its slash. `written` counts each table's rows.
    """

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix
        self.written: Counter[str] = Counter()

    def __call__(self, export: Export, case: Case) -> None:
        prompt = case.prompt
        if prompt.key and not (case.prompt_taken and prompt == PromptRecord(prompt.key)):
            self._prompt(export, prompt)
        samples = Counter(output.model for output in case.outputs)
        for output in case.outputs:
            self._output(export, output, several=samples[output.model] > 1 or output.sample > 0)
        human = case.take_scores(lambda each: each.series.human)
        for some in (human, case.scores, case.votes):
            if some:
                self.labels(export, Labels.of(some))

    def labels(self, export: Export, labels: Labels) -> None:
        """They are all people's, or all metrics'."""
        if not len(labels):
            return
        series = labels.columns["series"]
        human = series.values[series.codes[0]].human
        table, columns = ("ratings", HUMAN_SCORES) if human else ("scores", METRIC_SCORES)
        table, columns = ("votes", PREFERENCES) if labels.kind is VoteRecord else (table, columns)
        self.written[table] += len(labels)
        if not export.single_file:
            export.add_many(f"{self.prefix}{table}.csv", columns, _label_columns(labels))

    def _add(
        self, export: Export, table: str, columns: table_writers.Columns, record: dict
    ) -> None:
        self.written[table] += 1
        if not export.single_file:
            export.add(f"{self.prefix}{table}.csv", columns, record)

    def _put(self, export: Export, folder: str, picture: Picture | None) -> str:
        if picture is None:
            return ""
        export.put_image(f"{self.prefix}{folder}/{picture.name}", picture)
        return f"{folder}/{picture.name}"

    def _prompt(self, export: Export, prompt: PromptRecord) -> None:
        record = {
            "id": prompt.key,
            "prompt": prompt.text,
            "category": prompt.categories,
            "split": prompt.split,
            "input": [self._put(export, "inputs", picture) for picture in prompt.inputs],
            "reference": self._put(export, "references", prompt.reference),
            "explanation": prompt.explanation,
            "elements": [join_element(element) for element in prompt.elements],
            "extra": prompt.extra,
            "mask": self._put(export, "masks", prompt.mask),
        }
        self._add(export, "prompts", PROMPTS, record)

    def _output(self, export: Export, output: OutputRecord, several: bool) -> None:
        image = ""
        if output.image and paths.fit_file_names(output.prompt, output.model):
            stem = f"{paths.file_name(output.model)}/{paths.file_name(output.prompt)}"
            stem += f"/{output.sample}" if several else ""
            export.put_image(f"{self.prefix}outputs/{stem}{output.image.suffix}", output.image)
            if output.state == "ok" and not (output.name or output.extra):
                return
        else:
            image = self._put(export, "images", output.image)
        record = {name: getattr(output, name) for name in OUTPUTS} | {"image": image}
        self._add(export, "outputs", OUTPUTS, record)
