"""The plain folder: prompts.csv, outputs/<model>/<id>.<ext>, votes, ratings and scores."""

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.files import cells, paths, tables
from benchmarks.files.findings import quoted, refusal
from benchmarks.files.json_files import json_object
from benchmarks.files.rows import Row
from benchmarks.formats.base import vote_tables
from benchmarks.formats.base.interface import Format
from benchmarks.formats.base.output_folders import is_image, outputs_in
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import (
    OVERALL,
    RATINGS,
    VOTES,
    About,
    OutputRecord,
    PromptRecord,
    Record,
    ScoreRecord,
    Series,
    SourceRecord,
    VoteRecord,
    split_element,
)
from benchmarks.formats.base.writing import Export

PROMPT_FIELDS = ["category", "split", "input", "reference", "explanation", "elements", "extra"]
PROMPT_ALIASES = {
    "id": ["prompt_id"],
    "prompt": ["text", "caption", "instruction"],
    "category": ["categories"],
    "input": ["inputs", "input_image"],
    "reference": ["reference_image"],
}
SERIES_FIELDS = ["board", "metric", "dimension", "rater", "version"]
SCORE_FIELDS = ["sample", "element", "state"]
VOTE_FIELDS = ["sample_a", "sample_b"]
_LABEL_ALIASES = {
    "prompt": ["prompt_id", "prompt", "id"],
    "value": ["score", "rating"],
    "rater": ["judge", "annotator", "rater_id", "worker"],
}
_TABLES = ("prompts", "outputs", "votes", "ratings", "scores")


class Plain(Format):
    name = "plain"
    summary = "A folder with prompts.csv, outputs/ and optional votes, ratings and scores"

    def detect(self, reading: Reading) -> bool:
        if reading.single_file:
            return is_image(reading.single_file) or bool(_table_kind(reading, reading.single_file))
        if _tables(reading, reading.root) or reading.folder_named("outputs")(reading.root):
            return True
        listed = reading.tables_with(["image", "file_name", "image_path"])
        return (
            bool(reading.prompts) and not listed and any(map(is_image, reading.walk(reading.root)))
        )

    def read(self, reading: Reading) -> Iterator[Record]:
        if reading.single_file and is_image(reading.single_file):
            if not (reading.prompts and reading.model()):
                cause = "is one image. Import the prompts first, and name the model that made it."
                raise refusal(reading.source_name, cause)
            return outputs_in(reading, reading.root, reading.model())
        if reading.single_file:
            found = {_table_kind(reading, reading.single_file) or "prompts": reading.single_file}
            return _FolderReader(reading, reading.root, found).records()
        return _FolderReader(reading, reading.root, _tables(reading, reading.root)).records()

    def write(self, export: Export) -> None:
        """Take nothing, since whatever a format leaves is written in this one."""


def is_certain(reading: Reading) -> bool:
    """Tell whether it is a plain folder, whatever other tables lie in it."""
    if reading.single_file:
        return False
    found, folder = _tables(reading, reading.root), reading.folder_named("outputs")(reading.root)
    if "prompts" in found:
        return not reading.has_columns(
            found["prompts"], ["input_images", "ins_en", "best_caption", "img_path"]
        )
    labelled = folder and found.keys() & {"votes", "ratings"}
    return bool(labelled or reading.child(reading.root, "benchmark.json"))


def read_supplement(reading: Reading, folder: Path) -> Iterator[Record]:
    return _FolderReader(reading, folder, _tables(reading, folder), supplement=True).records()


def _tables(reading: Reading, folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in reading.entries(folder):
        kind = path.stem.lower()
        is_table = kind in _TABLES and path.suffix.lower() in set(tables.SUFFIXES) - {".txt"}
        if is_table and found.setdefault(kind, path) != path:
            cause = f"{paths.shown(found[kind].name)} is there too. Remove one of the two."
            reading.report.problem(reading.name(path), cause)
    return found


def _table_kind(reading: Reading, path: Path) -> str | None:
    if reading.has_columns(path, _LABEL_ALIASES["prompt"], "model", ["value", "score", "rating"]):
        by_text = reading.has_columns(path, "prompt") and reading.has_columns(
            path, ["prompt_id", "id"]
        )
        if by_text or not reading.prompts or reading.has_columns(path, ["image", "file_name"]):
            return None
        return "scores" if reading.has_columns(path, "metric") else "ratings"
    named = reading.has_columns(path, ["id", "prompt_id"], ["prompt", *PROMPT_ALIASES["prompt"]])
    others = reading.has_columns(path, ["model", "model_a", "image", "file_name"])
    return "prompts" if named and not others and path.suffix.lower() != ".parquet" else None


@dataclasses.dataclass
class _FolderReader:
    """Reads one folder in the plain format."""

    reading: Reading
    path: Path
    tables: dict[str, Path]
    # A supplement adds to prompts and outputs that the files beside it have defined.
    supplement: bool = False
    # The models that labels may name. It is None, which allows any, where there is no outputs/.
    models: set[str] | None = None
    about: About = dataclasses.field(default_factory=About)

    def records(self) -> Iterator[Record]:
        readers: dict[str, Callable[[Path], Iterator[Record]]] = {
            "outputs": self._listed_outputs,
            "votes": self._votes,
            "ratings": lambda path: self._scores(path, ["prompt", "model", "value"]),
            "scores": lambda path: self._scores(path, ["prompt", "model", "metric", "value"]),
        }
        if not self.reading.single_file and (
            about := self.reading.child(self.path, "benchmark.json")
        ):
            yield from self._about(about)
        if "prompts" in self.tables:
            yield from self._prompts(self.tables["prompts"])
        if not self.reading.single_file:
            yield from self._outputs()
        for kind, reader in readers.items():
            with self.reading.noting_faults():
                yield from reader(self.tables[kind]) if kind in self.tables else ()

    def _about(self, path: Path) -> Iterator[Record]:
        name = self.reading.name(path)
        found = json_object(path, name, self.reading.report)
        self.about = _fill_from_json(About(), found, name)
        yield self.about
        sources = found.get("sources") or []
        for source in sources if isinstance(sources, list) else [None]:
            if not isinstance(source, dict) or not source.get("name"):
                raise refusal(name, "sources should be a list of objects, each with a name.")
            yield _fill_from_json(SourceRecord(""), source, name)

    def _prompts(self, path: Path) -> Iterator[PromptRecord]:
        rows: dict[str, int] = {}
        for row in self.reading.table(path, ["id", "prompt"], PROMPT_FIELDS, PROMPT_ALIASES):
            key = row.need("id")
            # An export may hold prompts that a vote log named by id alone.
            exported = self.supplement or self.about.models
            text = row.text("prompt") if exported else row.need("prompt")
            if key and rows.setdefault(key, row.line) != row.line:
                row.problem(f"the id {quoted(key)} is on row {rows[key]} too. Ids must differ.")
            elif key:
                yield prompt_in(self.reading, row, key, text)

    def _outputs(self) -> Iterator[OutputRecord]:
        reading = self.reading
        outputs = reading.child(self.path, "outputs")
        if outputs is None or not outputs.is_dir():
            yield from self._bare_images() if not (self.supplement or self.tables) else ()
            return
        if not reading.prompts:
            raise refusal("prompts.csv", "is missing or has no rows, so outputs/ has no prompts.")
        entries = reading.entries(outputs)
        folders = {paths.key_of(path.name): path for path in entries if path.is_dir()}
        loose = [path for path in entries if is_image(path)]
        if loose and not folders and reading.model():
            folders, loose = {reading.model(): outputs}, []
        for path in loose[:1]:
            cause = "is in no model's folder. Move it to outputs/<model>/, or name the model."
            reading.report.problem(reading.name(path), cause)
        if not self.supplement:
            self.models = {*folders, *reading.known.models, *self.about.models}
        for model, folder in folders.items():
            yield from outputs_in(reading, folder, model)

    def _bare_images(self) -> Iterator[OutputRecord]:
        """Read outputs for stored prompts from one model's folder, or a folder of such folders."""
        reading = self.reading
        if reading.options.model:
            yield from outputs_in(reading, reading.boundary, reading.model())
            return
        top = reading.folder_named("results")(self.path) or self.path
        folders = {paths.key_of(path.name): path for path in reading.subfolders(top)}
        groups = {key.partition("__")[0] for key in reading.prompts}
        if groups & folders.keys() or any(map(is_image, reading.entries(top))):
            reading.report.warn(reading.title, "names no model, so its own name was taken.")
            folders = {reading.title: top}
        for model, folder in folders.items():
            yield from outputs_in(reading, folder, model)

    def _listed_outputs(self, path: Path) -> Iterator[OutputRecord]:
        optional = ["sample", "image", "state", "name", "extra"]
        for row in self.reading.table(path, ["prompt", "model"], optional, _LABEL_ALIASES):
            state = row.text("state").lower() or "ok"
            if state not in {"ok", "refused", "failed"}:
                row.problem(f"state is {quoted(state)}. Use ok, refused or failed.")
            image = self.reading.image(row.text("image"), row)
            key, model, sample = row.need("prompt"), row.need("model"), row.whole("sample")
            name, extra = row.text("name"), row.mapping("extra")
            if self.models is not None:
                self.models.add(model)
            if not row.faulty:
                yield OutputRecord(key, model, sample, image, state, name, extra, row.where)

    def _votes(self, path: Path) -> Iterator[Record]:
        for row in open_votes(self.reading, path, {}):
            self._check_models(row, row.text("model_a"), row.text("model_b"))
            if vote := vote_in(self.reading, row, row.text("prompt")):
                if vote.prompt and "prompts" not in self.tables and not self.reading.known.prompts:
                    yield PromptRecord(vote.prompt, where=row.where)
                yield vote

    def _scores(self, path: Path, required: list[str]) -> Iterator[ScoreRecord]:
        optional = [f for f in [*SERIES_FIELDS, *SCORE_FIELDS] if f not in required]
        for row in self.reading.table(path, required, optional, _LABEL_ALIASES):
            if "metric" in required:
                row.need("metric")
            key, model = row.need("prompt"), row.need("model")
            self._check_models(row, model)
            if score := score_in(self.reading, row, key, model, row.whole("sample")):
                yield score

    def _check_models(self, row: Row, *models: str) -> None:
        for model in models:
            if model and self.models is not None and model not in self.models:
                there = ", ".join(sorted(self.models)[:20]) or "none"
                row.problem(
                    f"the model {quoted(model)} has no folder under outputs/. Models: {there}."
                )


def prompt_in(reading: Reading, row: Row, key: str, text: str) -> PromptRecord:
    """Read a prompt from a row with the columns `PROMPT_FIELDS`."""
    return PromptRecord(
        key,
        text,
        split=row.text("split"),
        explanation=row.text("explanation"),
        categories=row.labels("category"),
        elements=[split_element(label) for label in row.labels("elements")],
        inputs=reading.images(row, "input"),
        reference=reading.image(row.raw("reference"), row),
        extra=row.mapping("extra"),
        where=row.where,
    )


def series_in(reading: Reading, row: Row, default: str) -> Series:
    """Read a series from a row with the columns `SERIES_FIELDS`."""
    dimension, judge = row.text("dimension") or OVERALL, row.text("rater")
    if metric := row.text("metric"):
        return Series(metric, False, dimension, judge or metric, row.text("version"))
    source = row.text("board") or reading.options.board or default
    return Series(source, True, dimension, judge)


def score_in(reading: Reading, row: Row, key: str, model: str, sample: int) -> ScoreRecord | None:
    series, value = series_in(reading, row, RATINGS), row.number("value")
    state, label = row.text("state"), row.text("element")
    if row.faulty:
        return None
    if value is None and state not in {"failed", "not-applicable"}:
        fate = "was left out" if series.human else "counts as a failure of the metric"
        reading.report.warn(row.table.name, f"has no value, and {fate}.", row.line)
        if series.human:
            return None
    element = split_element(label) if label else None
    applicable = state != "not-applicable"
    return ScoreRecord(series, key, model, sample, value, row.where, element, applicable)


def open_votes(reading: Reading, path: Path, more: dict[str, list[str]]) -> tables.Table:
    """Open a table of votes. `more` gives further columns, each with its other names."""
    fields = [field for field in (*SERIES_FIELDS, *VOTE_FIELDS, *more) if field != "rater"]
    aliases = reading.aliases({**vote_tables.ALIASES, **more})
    reading.opened.add(path)
    return vote_tables.open_votes(
        path, reading.report, name=reading.name(path), optional=fields, aliases=aliases
    )


def vote_in(reading: Reading, row: Row, key: str) -> VoteRecord | None:
    """Read a vote from a row of `open_votes`. Returns None if the row is left out."""
    a, b, winner = vote_tables.read_vote(row)
    samples = row.whole("sample_a"), row.whole("sample_b")
    if row.faulty:
        return None
    if a == b and samples[0] == samples[1]:
        reading.report.warn(row.table.name, "sets a model against itself: left out.", row.line)
        return None
    series = series_in(reading, row, VOTES)
    return VoteRecord(series, key, a, b, winner, row.where, *samples, row.text("category"))


def _fill_from_json(record: Any, found: dict[str, Any], file: str) -> Any:
    for field in dataclasses.fields(record):
        value, default = found.get(field.name), getattr(record, field.name)
        if value is None:
            continue
        texts = not isinstance(value, list) or all(isinstance(each, str) for each in value)
        if type(value) is not type(default) or not texts:
            kinds = {str: "text", bool: "true or false", list: "a list of texts", dict: "an object"}
            raise refusal(file, f"{field.name} should be {kinds[type(default)]}.")
        setattr(record, field.name, cells.storable(value))
    return record
