"""Label Studio's JSON export, with its choices, ratings and pairwise results."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from benchmarks.files import cells, pixels
from benchmarks.files.findings import quoted
from benchmarks.files.rows import Row
from benchmarks.formats.base import vote_tables
from benchmarks.formats.base.interface import Format
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import (
    OVERALL,
    RATINGS,
    VOTES,
    OutputRecord,
    PromptRecord,
    Record,
    ScoreRecord,
    Series,
    VoteRecord,
)
from benchmarks.formats.base.writing import Case, Export

_SIDES = (("a", "1", "left"), ("b", "2", "right"))
_INPUTS = re.compile(r"input|source|original|reference|before")
_YES_NO = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


class LabelStudio(Format):
    name = "label-studio"
    summary = "Label Studio's JSON export of choices, ratings and pairwise results"
    single_file_suffixes = (".json",)

    def detect(self, reading: Reading) -> bool:
        return bool(reading.tables_with("data", "annotations"))

    def read(self, reading: Reading) -> Iterator[Record]:
        for path in reading.tables_with("data", "annotations") or reading.data_files:
            with reading.noting_faults():
                table = reading.table(path, ["data", "annotations"])
                reader = _Reader(reading)
                for row in table:
                    reader.survey(row)
                for row in table:
                    yield from reader.task(row)

    def write(self, export: Export) -> None:
        for case in export.cases():
            if case.outputs:
                for task in _tasks(export, case):
                    export.add(export.single_file or "tasks.json", {}, task)


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _results(row: Row) -> Iterator[tuple[dict[str, Any], str, str, dict[str, Any]]]:
    """Yield each result's annotation, type, control and value. Skipped tasks have none."""
    for annotation in _objects(row.nested("annotations")):
        if annotation.get("was_cancelled"):
            continue
        for result in _objects(annotation.get("result")):
            value = result["value"] if isinstance(result.get("value"), dict) else {}
            kind, control = cells.text(result.get("type")), cells.text(result.get("from_name"))
            yield annotation, kind, control or OVERALL, value | {"to": result.get("to_name")}


def _choices(value: dict[str, Any]) -> list[str]:
    chosen = value.get("choices")
    return [cells.text(choice) for choice in (chosen if isinstance(chosen, list) else [])]


def _choice_as_number(choice: str) -> float | None:
    """Read a choice as a number: `4 - good` is 4, and yes is 1."""
    leading = re.match(r"(-?[0-9]{1,6}(?:[.,][0-9]+)?)($|[\s:.)-])", choice)
    return float(leading[1].replace(",", ".")) if leading else _YES_NO.get(choice.lower())


def _winner(kind: str, value: dict[str, Any]) -> str | None:
    said = [cells.text(value.get("selected"))] if kind == "pairwise" else _choices(value)
    if len(said) != 1:
        return None
    return "tie" if kind == "pairwise" and said == ["none"] else vote_tables.winner_spelled(said[0])


def _images(row: Row) -> dict[str, str]:
    """Find the data fields that name outputs, left before right."""
    found = {}
    for name, value in row.mapping("data").items():
        address = re.split(r"[?&#](?!d=)", value)[0] if isinstance(value, str) else ""
        is_image = Path(address).suffix.lower() in pixels.SUFFIXES and "prompt" not in name.lower()
        if (is_image or re.fullmatch("(image|img).?(|a|b|1|2|left|right)", name)) and address:
            found[name] = value
    outputs = [name for name in found if not _INPUTS.search(name.lower())]
    return {name: found[name] for name in sorted(outputs)}


@dataclass
class _Reader:
    reading: Reading
    # `survey` fills these in: the controls that compare, and the choices that are categories.
    comparisons: set[str] = field(default_factory=set)
    categories: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def survey(self, row: Row) -> None:
        paired = len(_images(row)) == 2
        for _, kind, control, value in _results(row):
            if paired and _winner(kind, value):
                self.comparisons.add(control)
            elif kind == "choices":
                self.categories[control].update(_choices(value))

    def task(self, row: Row) -> Iterator[Record]:
        reading = self.reading
        data = {cells.header_key(name): value for name, value in row.mapping("data").items()}
        named = reading.aliases(
            {"prompt": ["prompt", "caption", "text", "instruction"], "id": ["prompt_id"]}
        )
        text, key = (_first(data, *named[name]) for name in ("prompt", "id"))
        images = _images(row)
        if not (text or key):
            row.problem("its data has no prompt, caption, text or prompt_id.")
        if len(images) not in {1, 2}:
            row.problem(f"its data names {len(images)} images to judge. It should be one or two.")
        if row.faulty:
            return
        key = key or reading.key_for(text)
        given = [
            v for name, v in row.mapping("data").items() if re.match("input|source|original", name)
        ]
        inputs = [self._file(row, value) for value in given if isinstance(value, str)]
        pictures = [reading.picture(path, row.where) for path in inputs if path]
        yield PromptRecord(key, text, inputs=pictures, where=row.where)
        sides = _SIDES if len(images) == 2 else (("",),)
        outputs = {
            name: self._output(row, key, data, name, address, side)
            for (name, address), side in zip(images.items(), sides, strict=True)
        }
        yield from outputs.values()
        for annotation, kind, control, value in _results(row):
            yield from self._labels(row, outputs, annotation, kind, control, value)

    def _file(self, row: Row, address: str) -> Path | None:
        """Find the file whose path ends as the address does. An address is never fetched."""
        name, home = _path_in(address), row.table.path.parent
        return self.reading.find_by_ending(name, home, home / "images", home / "upload")

    def _output(
        self,
        row: Row,
        key: str,
        data: dict[str, Any],
        field: str,
        address: str,
        side: tuple[str, ...],
    ) -> OutputRecord:
        reading, name = self.reading, _path_in(address)
        folder = Path(name).parent.name
        unhelpful = folder.isdigit() or folder.lower() in {"", "images", "upload"}
        model = _first(data, *(f"model{s}" for s in side), *(f"{s}model" for s in side))
        if not model:
            model = field if unhelpful else folder
            model = reading.model(model) if len(side) == 1 else model
            cause = f"names no model for {quoted(field)}, so it was called {quoted(model)}."
            reading.report.warn(row.table.name, cause)
        given = data.get(f"sample{side[0]}")
        numbered = type(given) is int and 0 <= given < 2**31
        sample = (
            given if numbered and given is not None else reading.numbering.sample(key, model, name)
        )
        path = self._file(row, address)
        if not path:
            reading.report.warn(row.table.name, "names images that are not beside it: left out.")
        image = reading.picture(path, row.where) if path else None
        return OutputRecord(
            key, model, sample, image, name="" if numbered else name, where=row.where
        )

    def _labels(
        self,
        row: Row,
        outputs: dict[str, OutputRecord],
        annotation: dict[str, Any],
        kind: str,
        control: str,
        value: dict[str, Any],
    ) -> Iterator[Record]:
        by = annotation.get("completed_by")
        by = cells.text(by.get("id", by.get("email")) if isinstance(by, dict) else by)
        rater = cells.text(annotation.get("rater")) or (by and f"rater-{by}")
        exported = cells.text(annotation.get("board"))
        board = exported or self.reading.options.board
        if len(outputs) == 2 and (winner := _winner(kind, value)):
            a, b = outputs.values()
            dimension = control if exported or len(self.comparisons) > 1 else OVERALL
            series = Series(board or VOTES, True, dimension, rater)
            yield VoteRecord(
                series, a.prompt, a.model, b.model, winner, row.where, a.sample, b.sample
            )
            return
        about = (
            next(iter(outputs.values()))
            if len(outputs) == 1
            else outputs.get(cells.text(value["to"]))
        )
        values = self._values(row, kind, control, value)
        if about is None or values is None:
            cause = f"the {kind} results of {quoted(control)} are not of a kind that is read."
            self.reading.report.warn(row.table.name, cause)
            return
        for dimension, number in values.items():
            series = Series(board or RATINGS, True, dimension, rater)
            if number is not None:
                yield ScoreRecord(
                    series, about.prompt, about.model, about.sample, number, row.where
                )

    def _values(
        self, row: Row, kind: str, control: str, value: dict[str, Any]
    ) -> dict[str, float | None] | None:
        if kind in {"rating", "number"}:
            return {control: row.as_number(value.get(kind), control)}
        if kind != "choices":
            return None
        chosen, offered = _choices(value), self.categories[control]
        if len(chosen) == 1 and all(_choice_as_number(choice) is not None for choice in offered):
            return {control: _choice_as_number(chosen[0])}
        return {f"{control}.{choice}": float(choice in chosen) for choice in sorted(offered)}


def _first(data: dict[str, Any], *names: str) -> str:
    return next(filter(None, (cells.text(data.get(cells.header_key(n))) for n in names)), "")


def _path_in(address: str) -> str:
    if not re.match(r"/data/|[a-z0-9]+://", address):
        return address
    try:
        parts = urlsplit(address)
    except ValueError:
        return address
    return cells.text(parse_qs(parts.query).get("d", [unquote(parts.path)])[0])


def _tasks(export: Export, case: Case) -> Iterator[dict[str, Any]]:
    prompt = case.take_prompt("text")
    shown: dict[tuple[str, int], str] = {}
    for output in list(case.outputs):
        name = f"images/{output.image.name}" if output.image else "images/none.png"
        shown[output.model, output.sample] = name
        if output.image:
            export.put_image(name, output.image)
        case.take_output(output, "image")
    tasks: dict[tuple[tuple[str, int], ...], list[dict[str, Any]]] = {(each,): [] for each in shown}
    for score in case.take_scores(
        lambda s: s.series.human and s.value is not None and not s.element
    ):
        stars = score.value in range(1, 11)
        kind, value = ("rating", int(score.value or 0)) if stars else ("number", score.value)
        tasks[((score.model, score.sample),)].append(
            _annotation(score.series, kind, {kind: value}, "image")
        )

    def pair(vote: VoteRecord) -> tuple[tuple[str, int], ...]:
        return (vote.model_a, vote.sample_a), (vote.model_b, vote.sample_b)

    for vote in case.take_votes(
        lambda v: v.series.human and not v.category and set(pair(v)) <= shown.keys()
    ):
        side = {"model_a": "left", "model_b": "right"}.get(vote.winner)
        said: dict[str, Any] = {"selected": side} if side else {"choices": [vote.winner]}
        annotation = _annotation(vote.series, "pairwise" if side else "choices", said, "image_a")
        tasks.setdefault(pair(vote), []).append(annotation)
    for outputs, annotations in tasks.items():
        data: dict[str, Any] = {"prompt_id": prompt.key, "prompt": prompt.text}
        for ending, (model, sample) in zip(
            ["_a", "_b"] if outputs[1:] else [""], outputs, strict=True
        ):
            data |= {
                f"image{ending}": shown[model, sample],
                f"model{ending}": model,
                f"sample{ending}": sample,
            }
        yield {"data": data, "annotations": annotations}


def _annotation(series: Series, kind: str, value: dict[str, Any], to: str) -> dict[str, Any]:
    # `completed_by` would have to be a user of the Label Studio that imports this.
    result = {"from_name": series.dimension, "to_name": to, "type": kind, "value": value}
    return {"rater": series.judge, "board": series.source, "result": [result]}
