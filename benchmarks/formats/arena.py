"""Arena vote logs: one row a vote, as CSV, JSON, JSON Lines or Parquet."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.files import cells, limits
from benchmarks.files.findings import quoted
from benchmarks.files.rows import Row
from benchmarks.formats import plain
from benchmarks.formats.base import plain_writer, vote_tables
from benchmarks.formats.base.interface import Format
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import OutputRecord, PromptRecord, Record, VoteRecord
from benchmarks.formats.base.writing import Export

_ALIASES = {
    "prompt_text": ["text", "caption", "instruction", "prompt"],
    "image_a": ["image_1", "left_image", "image_left"],
    "image_b": ["image_2", "right_image", "image_right"],
    "conversation_a": [],
}
_COLUMNS = {"prompt_id": "text", **plain_writer.PREFERENCES}


class Arena(Format):
    name = "arena"
    summary = "A log of votes with model_a, model_b and winner"
    single_file_suffixes = (".csv", ".json", ".jsonl", ".parquet")

    def detect(self, reading: Reading) -> bool:
        return bool(_files(reading))

    def read(self, reading: Reading) -> Iterator[Record]:
        models = set(reading.known.models)
        for path in _files(reading) or reading.data_files:
            with reading.noting_faults():
                for row in plain.open_votes(reading, path, _ALIASES):
                    key, text = _prompt(reading, row)
                    vote = plain.vote_in(reading, row, key)
                    if vote is None:
                        continue
                    if key and key not in reading.prompts:
                        yield PromptRecord(key, text, where=row.where)
                    for model in {vote.model_a, vote.model_b} - models if models else ():
                        models.add(model)
                        cause = f"the model {quoted(model)} is new to this benchmark."
                        reading.report.warn(row.table.name, cause, row.line)
                    yield from _with_outputs(reading, row, vote)

    def write(self, export: Export) -> None:
        for case in export.cases():
            # With no text beside it, an id with a space would be read back as the text.
            if not case.votes or (" " in case.prompt.key and not case.prompt.text):
                continue
            text = case.take_prompt("text").text
            for vote in case.take_votes(bool):
                record = plain_writer.vote_fields(vote) | {"prompt_id": vote.prompt, "prompt": text}
                export.add(export.single_file or "votes.csv", _COLUMNS, record)


def _files(reading: Reading) -> list[Path]:
    sides = [[side, *vote_tables.ALIASES[side]] for side in ("model_a", "model_b")]
    return [
        path
        for path in reading.tables_with(*sides)
        if reading.has_columns(path, ["winner", *vote_tables.ALIASES["winner"], "winner_model_a"])
        or not reading.has_columns(path, ["image_a", "image_1"])
    ]


def _prompt(reading: Reading, row: Row) -> tuple[str, str]:
    """Return the prompt's key and text. The column `prompt` holds either, depending on the log."""
    key, text = row.text("prompt"), row.text("prompt_text")
    turns = None if text else row.nested("conversation_a")
    if isinstance(turns, list) and turns and isinstance(turns[0], dict):
        text = cells.text(turns[0].get("content"))
    if key in reading.prompts:
        return key, text
    if not text and (" " in key or len(key) > limits.NAME_CHARACTERS):
        key, text = "", key
    return key or (reading.key_for(text) if text else ""), text


def _with_outputs(reading: Reading, row: Row, vote: VoteRecord) -> Iterator[Record]:
    for side, model in (("a", vote.model_a), ("b", vote.model_b)):
        value = row.raw(f"image_{side}") if vote.prompt else None
        # Most logs give addresses of images, which are never fetched.
        there = isinstance(value, dict | bytes) or (
            value and reading.find(cells.text(value), row.table.path.parent, reading.root)
        )
        if there and (image := reading.image(value, row)):
            name = reading.identity(image)
            sample = reading.numbering.sample(vote.prompt, model, name)
            yield OutputRecord(vote.prompt, model, sample, image, name=name, where=row.where)
            vote = vote._replace(sample_a=sample) if side == "a" else vote._replace(sample_b=sample)
    yield vote
