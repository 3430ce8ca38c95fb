"""Holds an import's records in temporary files until all of them are known to be sound."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.files import limits
from benchmarks.files.columns import Codes, Column
from benchmarks.files.findings import quoted
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import (
    About,
    ElementRecord,
    Labels,
    ModelScoreRecord,
    OutputRecord,
    Picture,
    PromptRecord,
    Record,
    ScoreRecord,
    Series,
    SourceRecord,
    VoteRecord,
    Where,
)
from imagejury.workflows.importing.scales import Scales
from imagejury.workflows.importing.staged_labels import StagedLabels

# `id` is the row's id in the real database, once it has one. `file` indexes `Stage.files`.
_SCHEMA = """
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000;
CREATE TABLE pictures (number INTEGER PRIMARY KEY, path UNIQUE, name, file, row,
                       sha256, format, width, height, size, looks, id);
CREATE TABLE prompts (key UNIQUE, fields, file, row, id);
CREATE TABLE elements (prompt, label, id, UNIQUE (prompt, label));
CREATE TABLE outputs (prompt, model, sample, picture, state, name, extra, file, row, id,
                      UNIQUE (prompt, model, sample));
"""
_BATCH = 5000
_BETWEEN = "\0"  # Safe as a separator, because cells are stripped of NULs.


def element_label(element: ElementRecord) -> str:
    return _BETWEEN.join(element)


def element_of(label: str) -> ElementRecord:
    text, _, skill = label.partition(_BETWEEN)
    return text, skill


class Stage:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.report = reading, reading.report
        self.db = sqlite3.connect(reading.scratch / "stage.sqlite3")
        self.db.executescript(_SCHEMA)
        self.about = About()
        self.sources: dict[str, SourceRecord] = {}
        codes = defaultdict[str, Codes](Codes)
        self.scores = StagedLabels(ScoreRecord, reading.scratch / "stage.scores", codes)
        self.votes = StagedLabels(VoteRecord, reading.scratch / "stage.votes", codes)
        self.series, self.files = codes["series"], codes["file"]
        self.model_scores: list[ModelScoreRecord] = []
        self.scales = Scales()
        self._names: list[str] = []
        #: By key, a row that gave the prompt other input files; the first ones, and its own.
        self.other_inputs: dict[str, tuple[Where, list[int], list[int]]] = {}
        #: Whether the files were read, and the result does not look like a benchmark.
        self.doubted = False
        #: Whether the scores are an official scorer's, which count even outside their scale.
        self.official = False

    def gather(self, records: Iterable[Record], progress: Callable[[int], None]) -> None:
        takers: dict[type, Callable[[Any], None]] = {
            ScoreRecord: self.scores.add,
            VoteRecord: self.votes.add,
            Labels: lambda x: (self.votes if x.kind is VoteRecord else self.scores).add_many(x),
            OutputRecord: self._output,
            PromptRecord: self._prompt,
            SourceRecord: lambda source: self.sources.update({source.name: source}),
            About: self._about,
            ModelScoreRecord: self._model_score,
        }
        count = shown = 0
        for record in records:
            takers[type(record)](record)
            count += len(record) if type(record) is Labels else 1
            if count - shown >= _BATCH:
                self._flush()
                progress(shown := count)
        self._flush()
        progress(count)
        self._note_scales()
        self._check_references()

    @property
    def labels(self) -> int:
        return self.scores.count + self.votes.count

    def count(self, table: str) -> int:
        return int(self.db.execute(f"SELECT count(*) FROM {table}").fetchone()[0])

    def models(self) -> list[str]:
        outputs = (name for (name,) in self.db.execute("SELECT DISTINCT model FROM outputs"))
        named = [name for name in self.about.models if 0 < len(name) <= limits.NAME_CHARACTERS]
        named += dict.fromkeys(each.model for each in self.model_scores)
        return [*named, *sorted({*outputs, *self.votes.codes("model")})]

    def problem(self, file: int, row: int | None, cause: str) -> None:
        self.report.problem(list(self.files)[file], cause, row)

    def where(self, file: int, row: int | None) -> Where:
        if len(self._names) < len(self.files):
            self._names = list(self.files)
        return self._names[file], row

    def _where(self, where: Where) -> tuple[int, int | None]:
        return self.files[where[0]], where[1]

    def _check_length(self, where: Where, what: str, *names: str) -> None:
        for name in names:
            if len(name) > limits.NAME_CHARACTERS:
                cause = f"{what} {quoted(name)} is over {limits.NAME_CHARACTERS} characters long."
                self.report.problem(where[0], cause, where[1])

    def _about(self, about: About) -> None:
        for field in fields(About):
            if (value := getattr(about, field.name)) != getattr(About(), field.name):
                setattr(self.about, field.name, value)

    def _picture(self, picture: Picture | None) -> int | None:
        if picture is None:
            return None
        assert isinstance(picture.source, Path)
        path = os.fsencode(picture.source)
        where = self._where(picture.named_at) if picture.named_at else (None, None)
        self.db.execute(
            "INSERT OR IGNORE INTO pictures (path, name, file, row) VALUES (?, ?, ?, ?)",
            (path, picture.name, *where),
        )
        query = "SELECT number FROM pictures WHERE path = ?"
        return int(self.db.execute(query, (path,)).fetchone()[0])

    def _prompt(self, prompt: PromptRecord) -> None:
        self._check_length(prompt.where, "the id", prompt.key)
        self._check_length(prompt.where, "the label", prompt.split, *prompt.categories)
        new: dict[str, Any] = {
            "text": prompt.text,
            "split": prompt.split,
            "explanation": prompt.explanation,
            "categories": prompt.categories,
            "inputs": [self._picture(picture) for picture in prompt.inputs],
            "reference": self._picture(prompt.reference),
            "mask": self._picture(prompt.mask),
            "extra": prompt.extra,
        }
        query = "SELECT fields FROM prompts WHERE key = ?"
        if found := self.db.execute(query, (prompt.key,)).fetchone():
            old = json.loads(found[0])
            if old["text"] and prompt.text not in {"", old["text"]}:
                cause = (
                    f"the id {quoted(prompt.key)} has another text earlier: {quoted(old['text'])}."
                )
                self.report.problem(prompt.where[0], cause, prompt.where[1])
            if old["inputs"] and new["inputs"] not in ([], old["inputs"]):
                self.other_inputs[prompt.key] = prompt.where, old["inputs"], new["inputs"]
            new = {name: old[name] or value for name, value in new.items()} | {
                "categories": list(dict.fromkeys(old["categories"] + prompt.categories)),
                "extra": prompt.extra | old["extra"],
            }
        self.db.execute(
            "INSERT INTO prompts VALUES (?, ?, ?, ?, NULL)"
            " ON CONFLICT (key) DO UPDATE SET fields = excluded.fields",
            (prompt.key, json.dumps(new), *self._where(prompt.where)),
        )
        self.db.executemany(
            "INSERT OR IGNORE INTO elements VALUES (?, ?, NULL)",
            [(prompt.key, element_label(element)) for element in prompt.elements],
        )

    def _output(self, output: OutputRecord) -> None:
        key, picture = (output.prompt, output.model, output.sample), self._picture(output.image)
        query = (
            "SELECT number, pictures.name FROM outputs JOIN pictures ON number = picture"
            " WHERE prompt = ? AND model = ? AND sample = ?"
        )
        other = self.db.execute(query, key).fetchone() if picture else None
        if other and other[0] != picture:
            cause = (
                f"is a second image from {quoted(output.model)} for the prompt "
                f"{quoted(output.prompt)}, after {other[1]}. Remove one of the two."
            )
            self.report.problem(output.where[0], cause, output.where[1])
        extra = json.dumps(output.extra) if output.extra else None
        self.db.execute(
            "INSERT INTO outputs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)"
            " ON CONFLICT (prompt, model, sample) DO UPDATE SET"
            " picture = coalesce(picture, excluded.picture), name = coalesce(excluded.name, name),"
            " extra = coalesce(excluded.extra, extra),"
            " state = iif(state = 'ok', excluded.state, state)",
            (*key, picture, output.state, output.name or None, extra, *self._where(output.where)),
        )

    def _check_series(self, series: Series, where: Where) -> None:
        names = (series.source, series.dimension, series.observer, series.version)
        self._check_length(where, "the name", *names)

    def _model_score(self, score: ModelScoreRecord) -> None:
        self._check_length(score.where, "the name", score.model)
        series = Series(score.metric, human=False)
        self._check_series(series, score.where)
        self.series.of([series])
        self.scales.add([((series.source, series.dimension), score.value, 1)])
        self.model_scores.append(score)

    def scores_outside(
        self, board: tuple[str, str], low: float, high: float
    ) -> Iterator[tuple[Where, float]]:
        """Yield the place and the value of a board's first scores outside a range."""
        own = {each for each in self.series if (each.source, each.dimension) == board}
        parts = (p[(p["value"] < low) | (p["value"] > high)] for p in self.scores.parts(series=own))
        found = (row for part in parts for row in self.scores.decoded(part[:20], ["value"]))
        return ((where, value) for value, where in islice(found, 20))

    def _flush(self) -> None:
        self.scores.flush()
        self.votes.flush()

    def _note_scales(self) -> None:
        boards = Column.of((each.source, each.dimension) for each in self.series)
        for part in self.scores.parts():
            valued = part[~np.isnan(part["value"])]
            for number in np.unique(of_board := boards.codes[valued["series"]]).tolist():
                values, counts = np.unique(valued["value"][of_board == number], return_counts=True)
                board = repeat(boards.values[number])
                self.scales.add(zip(board, values.tolist(), counts.tolist(), strict=False))

    def _check_references(self) -> None:
        stored = self.reading.known.prompts
        staged = {key for (key,) in self.db.execute("SELECT key FROM prompts")}
        rows = self.db.execute("SELECT prompt, file, row FROM outputs")
        outputs = ((key, self.where(file, row)) for key, file, row in rows if key not in staged)
        named = dict.fromkeys(key for key in self.votes.codes("prompt") if key not in staged)
        unknown = named.keys() - stored
        scores = self.scores.rows("prompt", prompt=unknown)
        votes = self.votes.rows("prompt", prompt=unknown - {""})
        for key, (file, row) in chain(outputs, scores, votes):
            if key in stored:
                named[key] = None
            elif self.reading.prompts or not self.report.problems:
                self.report.problem(file, f"no prompt has the id {quoted(key)}.", row)
        for key in filter(stored.__contains__, named):
            self._prompt(PromptRecord(key))

    def add_what_is_implied(self) -> None:
        """Add the outputs and elements that only a score names, and check the names' lengths."""
        outputs = self.scores.firsts("prompt", "model", "sample")
        self.db.executemany(
            "INSERT OR IGNORE INTO outputs (prompt, model, sample, file, row) VALUES (?,?,?,?,?)",
            ((*place, *self._where(where)) for *place, where in outputs),
        )
        given = set(filter(None, self.scores.codes("element")))
        elements = self.scores.firsts("prompt", "element", element=given) if given else ()
        self.db.executemany(
            "INSERT OR IGNORE INTO elements (prompt, label) VALUES (?, ?)",
            ((key, element_label(element)) for key, element, _ in elements),
        )
        most = limits.NAME_CHARACTERS
        query = "SELECT model, file, row FROM outputs WHERE length(model) > ? LIMIT 10"
        for name, file, row in self.db.execute(query, [most]):
            self._check_length(self.where(file, row), "the model", name)
        if models := {name for name in self.votes.codes("model") if len(name) > most}:
            for side in ("model_a", "model_b"):
                for name, where in self.votes.firsts(side, **{side: models}):  # type: ignore[arg-type]
                    self._check_length(where, "the model", name)
        if long := {each for each in self.series if any(len(str(x)) > most for x in each)}:
            for labels in (self.scores, self.votes):
                for series, where in labels.firsts("series", series=long):
                    self._check_series(series, where)
