"""Arena vote logs: one row a vote, as CSV, JSON, JSON Lines or Parquet."""

from collections.abc import Iterator

from benchmarks.formats.base import plain_writer
from benchmarks.formats.base.interface import Format
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import Record
from benchmarks.formats.base.writing import Export
from benchmarks.formats.huggingface import shard_split
from benchmarks.formats.mapping import reader

_COLUMNS = {"prompt_id": "text", **plain_writer.PREFERENCES}


class Arena(Format):
    name = "arena"
    summary = "A log of votes with model_a, model_b and winner"
    single_file_suffixes = (".csv", ".json", ".jsonl", ".parquet")

    def detect(self, reading: Reading) -> bool:
        return any(layout.compares for layout in reader.survey(reading).usable)

    def read(self, reading: Reading) -> Iterator[Record]:
        return reader.read(
            reading, split_of=lambda path: shard_split(path) if path.suffix == ".parquet" else ""
        )

    def write(self, export: Export) -> None:
        for case in export.cases():
            # With no text beside it, an id with a space would be read back as the text.
            if not case.votes or (" " in case.prompt.key and not case.prompt.text):
                continue
            text = case.take_prompt("text").text
            for vote in plain_writer.as_rows(case.take_votes(bool)):
                record = vote | {"prompt_id": vote["prompt"], "prompt": text}
                export.add(export.single_file or "votes.csv", _COLUMNS, record)
