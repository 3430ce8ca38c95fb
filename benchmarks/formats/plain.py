"""The plain folder: prompts.csv, outputs/<model>/<id>.<ext>, votes, ratings and scores."""

import dataclasses
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from benchmarks.files import cells, paths, tables
from benchmarks.files.blocks import Distinct
from benchmarks.files.findings import quoted, refusal
from benchmarks.files.json_files import json_object
from benchmarks.files.rows import Row
from benchmarks.formats.base import label_blocks, vote_tables
from benchmarks.formats.base.interface import Format
from benchmarks.formats.base.output_folders import is_image, names_a_prompt, outputs_in
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import (
    About,
    OutputRecord,
    PromptRecord,
    Record,
    SourceRecord,
)
from benchmarks.formats.base.row_records import prompt_in, score_in, structured_fields, vote_of
from benchmarks.formats.base.writing import Export
from benchmarks.formats.mapping import (
    category_ids,
    contents,
    doubts,
    embedded_prompts,
    fields,
    model_names,
    reader,
    trees,
)
from benchmarks.formats.mapping.patterns import Pattern
from benchmarks.formats.mapping.table_layout import Layout, columns_named

PROMPT_FIELDS = [
    *("category", "split", "input", "mask", "reference", "explanation", "elements", "extra")
]
PROMPT_ALIASES = {
    "id": ["prompt_id"],
    "prompt": ["text", "caption", "instruction"],
    "category": ["categories"],
    "input": ["inputs", "input_image"],
    "mask": fields.usual_names()["mask"],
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
        if reading.single_file and is_image(reading.single_file):
            return True
        if reading.single_file:
            kind = _table_kind(reading, reading.single_file)
            return kind is not None and all(
                _is_simple(each, kind) for each in reader.survey(reading).layouts
            )
        found = _tables(reading, reading.root)
        if _needs_mapping(reading, found):
            return False
        if found:
            return True
        others = reader.survey(reading)
        if others.usable or others.prompt_files.paths:
            return False
        has_outputs = reading.folder.folder_named("outputs")(reading.root)
        if not has_outputs and embedded_prompts.are_in(reading, reading.image_files):
            return False
        return bool(has_outputs or (reading.prompts and reading.image_files))

    def read(self, reading: Reading) -> Iterator[Record]:
        if reading.single_file and is_image(reading.single_file):
            if not (reading.prompts and reading.model()):
                cause = "is one image. Import the prompts first, and name the model that made it."
                raise refusal(reading.source_name, cause)
            return outputs_in(reading, reading.root, reading.model())
        if reading.single_file:
            found = {_table_kind(reading, reading.single_file) or "prompts": reading.single_file}
            return _FolderReader(reading, reading.root, found).records()
        found = _tables(reading, reading.root)
        own = _FolderReader(reading, reading.root, found).records()
        return chain(own, _read_others(reading, found))

    def write(self, export: Export) -> None:
        """Take nothing, since whatever a format leaves is written in this one."""


def is_certain(reading: Reading) -> bool:
    """Tell whether it is a plain folder, whatever other tables lie in it."""
    if reading.single_file:
        return False
    found, folder = (
        _tables(reading, reading.root),
        reading.folder.folder_named("outputs")(reading.root),
    )
    if _needs_mapping(reading, found):
        return False
    if "prompts" in found:
        return not reading.has_columns(
            found["prompts"], ["input_images", "ins_en", "best_caption", "img_path"]
        )
    labelled = folder and found.keys() & {"votes", "ratings"}
    return bool(labelled or reading.folder.child(reading.root, "benchmark.json"))


def is_mapped_beside(reading: Reading) -> bool:
    """Tell whether it is a plain folder, and the user's mapping is for further tables in it."""
    options = reading.options
    if any(Pattern(text).for_images for text in options.patterns) or not is_certain(reading):
        return False
    found = _tables(reading, reading.root)
    others = _other_labels(reading, found)
    headers = [name for layout in others for name in layout.header]
    mapped = [name for ours in options.columns for name in options.columns_of(ours)]
    return bool(others) and all(columns_named(headers, name) for name in mapped)


def read_supplement(reading: Reading, folder: Path) -> Iterator[Record]:
    return _FolderReader(reading, folder, _tables(reading, folder), supplement=True).records()


def _tables(reading: Reading, folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in reading.folder.entries(folder):
        kind = path.stem.lower()
        is_table = kind in _TABLES and path.suffix.lower() in set(tables.SUFFIXES) - {".txt"}
        if is_table and found.setdefault(kind, path) != path:
            cause = f"{paths.shown(found[kind].name)} is there too. Remove one of the two."
            reading.report.problem(reading.name(path), cause)
    return found


def _read_others(reading: Reading, found: dict[str, Path]) -> Iterator[Record]:
    if not reading.report.problems and (others := _other_labels(reading, found)):
        doubts.check_mapping(reading, reader.survey(reading).layouts, [])
        yield from reader.read_tables(reading, others)


def _other_labels(reading: Reading, found: dict[str, Path]) -> list[Layout]:
    """The folder's tables of labels under other names than ours, which the mapping can read.

    With no mapping, one of a kind that the folder has under our name is left: it may be a copy.
    """
    own = {*found.values(), reading.folder.child(reading.root, "benchmark.json")}
    if own.issuperset(reading.data_files):
        return []
    usable = [each for each in reader.survey(reading).usable if each.path not in own]
    others = [each for each in usable if each.has_labels or each.is_key]
    if reading.options.maps or reading.options.columns.keys() - {"id", "prompt", *PROMPT_FIELDS}:
        return others
    return [
        each
        for each in others
        if each.has & {"model", "model_a"}
        and ("scores" if "metric" in each.has else "ratings" if "value" in each.has else "votes")
        not in found
        and not doubts.unread_labels(reading, each)
    ]


def _needs_mapping(reading: Reading, found: dict[str, Path]) -> bool:
    """Are these our names on tables of another shape, such as prompts that have no ids?"""
    ours: dict[str, list[Any]] = {
        "prompts": [["id", "prompt_id"]],
        "votes": [["model_a", "left", "model_1", "left_model"], ["winner", "outcome", "vote"]],
        "ratings": ["model", ["value", *_LABEL_ALIASES["value"]]],
        "scores": ["model", "metric"],
    }
    others = {p for kind, p in found.items() if not reading.has_columns(p, *ours.get(kind, []))}
    if not others and ("prompts" in found or reading.prompts or found.keys() <= {"votes"}):
        return False
    if reading.folder.child(reading.root, "benchmark.json"):
        return False
    survey = reader.survey(reading)
    readable = {each.path for each in survey.usable} | survey.prompt_files.paths
    if reading.folder.folder_named("outputs")(reading.root) and not reading.options.model:
        # Scores that name no model would go to a new one, beside those that have the images.
        scored = (each for each in survey.usable if "value" in each.has)
        readable -= {each.path for each in scored if not each.has & {"model", "image"}}
    return bool(found) and (others or set(found.values())) <= readable


def _is_simple(layout: Layout, kind: str) -> bool:
    """Is it no more than its headers say: prompts alone, or a row for each score?"""
    if layout.sheet:
        return False
    if kind == "prompts":
        return not (
            layout.has_labels
            or "image" in layout.has
            or doubts.numeric_columns(layout)[1:]
            or any(map(fields.sounds_like_labels, layout.unused))
        )
    return not any(map(contents.several, layout.cells_of("value")))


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
            about := self.reading.folder.child(self.path, "benchmark.json")
        ):
            yield from self._about(about)
        if "prompts" in self.tables:
            yield from self._prompts(self.tables["prompts"])
        if not self.reading.single_file:
            yield from self._outputs()
        for kind, read in readers.items():
            with self.reading.noting_faults():
                yield from read(self.tables[kind]) if kind in self.tables else ()
        if self.tables and not (self.supplement or self.reading.report.problems):
            numbered = any("sample" in table.columns for table in self.reading.tables)
            yield from trees.outputs(self.reading, numbered)

    def _about(self, path: Path) -> Iterator[Record]:
        name = self.reading.name(path)
        self.reading.opened.add(path)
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
        table = self.reading.table(path, ["id", "prompt"], PROMPT_FIELDS, PROMPT_ALIASES)
        start_again = "category" in table.columns and category_ids.start_again(table)
        for row in table:
            key = row.need("id") and category_ids.key_of(row) if start_again else row.need("id")
            # An export may hold prompts that a vote log named by id alone.
            exported = self.supplement or self.about.models
            text = row.text("prompt") if exported else row.need("prompt")
            if key and rows.setdefault(key, row.line) != row.line:
                row.problem(f"the id {quoted(key)} is on row {rows[key]} too. Ids must differ.")
            elif key:
                prompt = prompt_in(self.reading, row, key, text)
                yield dataclasses.replace(prompt, extra=structured_fields(row) | prompt.extra)

    def _outputs(self) -> Iterator[Record]:
        reading = self.reading
        outputs = reading.folder.child(self.path, "outputs")
        if outputs is None or not outputs.is_dir():
            yield from self._bare_images() if not (self.supplement or self.tables) else ()
            return
        if not reading.prompts:
            raise refusal("prompts.csv", "is missing or has no rows, so outputs/ has no prompts.")
        if not (self.supplement or self.about.models) and _says_more(reading, outputs, models_at=1):
            yield from trees.outputs(reading, within=outputs)
            return
        entries = reading.folder.entries(outputs)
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

    def _bare_images(self) -> Iterator[Record]:
        """Read outputs for stored prompts from one model's folder, or a folder of such folders."""
        reading = self.reading
        if _says_more(reading, self.path, models_at=0 if reading.options.model else None):
            yield from trees.outputs(reading)
            return
        if reading.options.model:
            yield from outputs_in(reading, reading.boundary, reading.model())
            return
        top = reading.folder.folder_named("results")(self.path) or self.path
        folders = {paths.key_of(path.name): path for path in reading.folder.subfolders(top)}
        groups = {key.partition("__")[0] for key in reading.prompts}
        if groups & folders.keys() or any(map(is_image, reading.folder.entries(top))):
            folders = {model_names.unnamed(reading, reading.title): top}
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
        reading, table = self.reading, _open_votes(self.reading, path)
        if not reading.in_columns or reading.notes.statuses:
            return self._vote_rows(table)

        def winner(row: Row) -> str:
            return vote_tables.winner_in(row, "", "", reading.meanings)

        columns = label_blocks.votes(reading, self._model, winner)
        columns.subjects["prompt"] = Distinct("prompt"), self._prompt_of_vote
        return columns.read(table.in_blocks(), self._vote_rows)

    def _vote_rows(self, rows: Iterable[Row]) -> Iterator[Record]:
        for row in rows:
            a, b = self._model(row, "model_a"), self._model(row, "model_b")
            winner = vote_tables.winner_in(row, a, b, self.reading.meanings)
            samples = row.whole("sample_a"), row.whole("sample_b")
            if not row.faulty and (vote := vote_of(self.reading, row, "", a, b, winner, *samples)):
                yield vote._replace(prompt=(yield from self._prompt_of_vote(row)))

    def _prompt_of_vote(self, row: Row) -> Generator[Record, None, str]:
        key = self._key(row.text("prompt"))
        if key and "prompts" not in self.tables and not self.reading.known.prompts:
            yield PromptRecord(key, where=row.where)
        return key

    def _key(self, written: str) -> str:
        """A label names its prompt by the id or else, if no other prompt has it, by the text."""
        if written in self.reading.prompts or written in self.reading.index.shared:
            return written
        return self.reading.index.with_text(written) or written

    def _scores(self, path: Path, required: list[str]) -> Iterator[Record]:
        optional = [f for f in [*SERIES_FIELDS, *SCORE_FIELDS] if f not in required]
        table = self.reading.table(path, required, optional, _LABEL_ALIASES)
        if not self.reading.in_columns:
            return self._score_rows(table)
        columns = label_blocks.scores(self.reading, self._model)
        columns.fields["prompt"] = Distinct("prompt"), lambda row: self._key(row.need("prompt"))
        if "metric" in required:
            columns.only_where("metric", Row.need)
        return columns.read(table.in_blocks(), self._score_rows)

    def _score_rows(self, rows: Iterable[Row]) -> Iterator[Record]:
        for row in rows:
            if "metric" in row.table.required:
                row.need("metric")
            key, model = self._key(row.need("prompt")), self._model(row, "model")
            if score := score_in(self.reading, row, key, model, row.whole("sample")):
                yield score

    def _model(self, row: Row, column: str) -> str:
        model = row.need(column)
        if model and self.models is not None and model not in self.models:
            there = ", ".join(sorted(self.models)[:20]) or "none"
            row.problem(f"the model {quoted(model)} has no folder under outputs/. Models: {there}.")
        return model


def _says_more(reading: Reading, folder: Path, models_at: int | None) -> bool:
    """Do the images' names hold more than an id and a sample: a model, say, or a prompt's text?

    `models_at` is how far below `folder` each model's own folder is, if that is known.
    """
    images = [path for path in reading.image_files if path.is_relative_to(folder)]
    if models_at is not None:
        tried = [path.relative_to(folder).parts for path in images[:: len(images) // 100 + 1]]
        inner = [Path(*parts[min(models_at, len(parts) - 1) :]) for parts in tried]
        if 2 * sum(names_a_prompt(reading, path) for path in inner) >= len(inner):
            return False
    pattern = trees.guess(reading, images)
    if pattern is None:
        return False
    usual = r"\{id\}(([_-]\{sample\}_?)?|(/samples)?/(gen_)?\{sample\})\.\w+$"
    return not re.search(f"(^|/){usual}", pattern.text)


def _open_votes(reading: Reading, path: Path) -> tables.Table:
    optional = [field for field in (*SERIES_FIELDS, *VOTE_FIELDS) if field != "rater"]
    aliases = reading.aliases(vote_tables.ALIASES)
    reading.opened.add(path)
    table = vote_tables.open_votes(
        path, reading.report, name=reading.name(path), optional=optional, aliases=aliases
    )
    for name in ("blind", "not_blind"):
        if name in table.columns and reading.options.skips(table.header[table.columns[name]]):
            del table.columns[name]
    reading.tables.append(table)
    return table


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
