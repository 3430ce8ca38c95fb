"""Any one table with a row for each output or each label. Its columns can be mapped to ours."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.files import cells
from benchmarks.files.findings import Report, quoted, refusal
from benchmarks.files.rows import Row
from benchmarks.files.tables import Table
from benchmarks.formats import plain
from benchmarks.formats.base import plain_writer
from benchmarks.formats.base.interface import Format
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import OutputRecord, Picture, Record
from benchmarks.formats.base.writing import Export

ALIASES = plain.PROMPT_ALIASES | {
    "id": ["prompt_id", "id"],
    "prompt": [*plain.PROMPT_ALIASES["prompt"], "edit_prompt", "edit_instruction", "prompt_text"],
    "image": [
        "file_name",
        "output",
        "output_image",
        "edited_image",
        "generated_image",
        "image_path",
    ],
    "input": [
        "inputs",
        "input_image",
        "input_images",
        "source_image",
        "original_image",
        "input_file_name",
    ],
    "model": ["model_name", "generator"],
    "value": ["score", "rating"],
    "rater": ["annotator", "rater_id"],
}
_FIELDS = ["id", "prompt", "model", "image", "value"]
_FIELDS += [*plain.PROMPT_FIELDS, *plain.SERIES_FIELDS, *plain.SCORE_FIELDS]
_COLUMNS = {
    **dict.fromkeys(["prompt_id", "prompt", "image"], "text"),
    **plain_writer.HUMAN_SCORES,
    **plain_writer.METRIC_SCORES,
}


class Flat(Format):
    name = "flat"
    summary = (
        "One table with a row for each output or label; map its columns if they have other names"
    )
    single_file_suffixes = (".csv", ".json", ".jsonl", ".parquet")

    def detect(self, reading: Reading) -> bool:
        return any(fits(reading, path) for path in reading.data_files)

    def read(self, reading: Reading) -> Iterator[Record]:
        files = [path for path in reading.data_files if fits(reading, path)]
        return read_tables(reading, files or reading.data_files, lambda path: "")

    def write(self, export: Export) -> None:
        for case in export.cases():
            if not case.prompt.text:
                continue
            prompt = case.take_prompt("text")
            rows: list[dict[str, object]] = []
            for output in list(case.outputs):
                image = f"images/{output.image.name}" if output.image else ""
                if output.image:
                    export.put_image(image, output.image)
                case.take_output(output, "image")
                scores = case.take_scores(output.has)
                base = {
                    "model": output.model,
                    "sample": output.sample,
                    "image": "" if export.single_file else image,
                }
                rows += [plain_writer.score_fields(score) | base for score in scores] or [base]
            for row in rows or [{}]:
                record = row | {"prompt_id": prompt.key, "prompt": prompt.text}
                export.add(export.single_file or "table.csv", _COLUMNS, record)


def fits(reading: Reading, path: Path) -> bool:
    stored = bool(reading.prompts) and reading.has_columns(
        path, ALIASES["id"], ["image", *ALIASES["image"], "model"]
    )
    return (
        stored
        or reading.has_columns(path, ["prompt", *ALIASES["prompt"]])
        or ("id" in reading.options.columns and reading.has_columns(path, "id"))
    )


def read_tables(
    reading: Reading, files: list[Path], split_of: Callable[[Path], str]
) -> Iterator[Record]:
    by_id = not _ids_number_rows(reading, files)
    for path in files:
        with reading.noting_faults():
            table = reading.table(path, [], _FIELDS, ALIASES)
            if not table.columns.keys() & {"id", "prompt"}:
                raise refusal(table.name, 'has no column "prompt" or "id".')
            used = {table.header[index] for index in table.columns.values()}
            for row in table:
                yield from _records(reading, row, by_id, split_of(path), used)
            if unread := [name for name in table.header if name and name not in used]:
                cause = f"these columns were not read: {', '.join(map(quoted, unread[:20]))}."
                reading.report.warn(table.name, cause)


def _ids_number_rows(reading: Reading, files: list[Path]) -> bool:
    """Tell whether `id` numbers the rows instead of naming their prompts."""
    if "id" in reading.options.columns or reading.known.prompts:
        return False
    rows, ids, texts = 0, set[str](), set[str]()
    for path in files:
        if reading.has_columns(path, "prompt_id") or not reading.has_columns(
            path, "id", ["model", *ALIASES["model"]]
        ):
            return False
        with reading.noting_faults():
            aliases = reading.aliases(ALIASES)
            found = Table(path, [], ["id", "prompt"], aliases=aliases, report=Report()).columnar()
            rows += len(found["id"].codes)
            ids.update(found["id"].values)
            texts.update(found["prompt"].values if "prompt" in found else ())
    return len(ids) == rows and 0 < len(texts) <= rows / 2


def _records(
    reading: Reading, row: Row, by_id: bool, split: str, used: set[str]
) -> Iterator[Record]:
    key, text = row.text("id") if by_id else "", row.text("prompt")
    if not key:
        key = text if text in reading.known.prompts else reading.key_for(row.need("prompt"))
        text = "" if text == key else text
    if row.faulty:
        return
    prompt = plain.prompt_in(reading, row, key, text)
    prompt.split = prompt.split if "split" in row.columns else split
    if "prompt" in row.columns:
        yield prompt
    image = reading.image(row.raw("image"), row)
    valued = bool(row.text("value") or row.text("state"))
    if image or valued or row.text("model"):
        output = _output(reading, row, key, row.text("model") or _unnamed(reading, row), image)
        yield output
        if valued and (score := plain.score_in(reading, row, key, output.model, output.sample)):
            yield score
    # Any other column of embedded images is a model's, named by it or by the column beside it.
    for index, (name, value) in enumerate(zip(row.header, row.values, strict=True)):
        if isinstance(value, dict) and "bytes" in value and index not in row.columns.values():
            named = dict(zip(map(cells.header_key, row.header), row.values, strict=True))
            beside = named.get(cells.header_key(name).replace("image", "model"))
            model = cells.text(beside if isinstance(beside, str) else name)
            used.update(n for n in row.header if n == name or re.match("model", n, re.I))
            if picture := reading.image(value, row):
                yield _output(reading, row, key, model, picture)


def _unnamed(reading: Reading, row: Row) -> str:
    if "model" in row.columns and not reading.options.model:
        return row.need("model")
    if not reading.options.model:
        cause = f"names no model, so it was called {quoted(reading.title)}."
        reading.report.warn(row.table.name, cause)
    return reading.model(reading.title)


def _output(
    reading: Reading, row: Row, key: str, model: str, image: Picture | None
) -> OutputRecord:
    if row.text("sample") or not image:
        return OutputRecord(key, model, row.whole("sample"), image, where=row.where)
    name = reading.identity(image)
    sample = reading.numbering.sample(key, model, name)
    return OutputRecord(key, model, sample, image, name=name, where=row.where)
