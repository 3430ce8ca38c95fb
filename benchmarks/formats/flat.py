"""Any tables, lists of prompts and folders of images, read by the general mapping."""

from collections.abc import Iterator

from benchmarks.formats.base import plain_writer
from benchmarks.formats.base.interface import Format
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import Record
from benchmarks.formats.base.writing import Export
from benchmarks.formats.mapping import embedded_prompts, reader

_COLUMNS = {
    **dict.fromkeys(["prompt_id", "prompt", "image"], "text"),
    **plain_writer.HUMAN_SCORES,
    **plain_writer.METRIC_SCORES,
}


class Flat(Format):
    name = "flat"
    summary = "Any other tables, lists of prompts and folders of images, by a mapping"
    single_file_suffixes = (".csv", ".json", ".jsonl", ".parquet")

    def detect(self, reading: Reading) -> bool:
        found = reader.survey(reading)
        if found.usable or found.prompt_files.paths:
            return True
        return embedded_prompts.are_in(reading, reading.image_files)

    def read(self, reading: Reading) -> Iterator[Record]:
        return reader.read(reading)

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
                rows += [score | base for score in plain_writer.as_rows(scores)] or [base]
            for row in rows or [{}]:
                record = row | {"prompt_id": prompt.key, "prompt": prompt.text}
                export.add(export.single_file or "table.csv", _COLUMNS, record)
