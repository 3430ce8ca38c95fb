"""ECHO (Ge, Luo et al., 2025): three judges score each image; their majority gives a win rate."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import ClassVar

from PIL import Image

from benchmarks.files import paths, pixels
from benchmarks.formats import echo
from benchmarks.formats.base import PromptRecord, Reading, Record, ScoreRecord
from evaluation.judging.questions import Unreadable
from evaluation.metrics import papers
from evaluation.metrics.autoeval import SHORT_SIDE, AutoEval, judges_dimension
from evaluation.metrics.base import OVERALL, Dimension, Picture, Sample
from evaluation.metrics.judged import Interview, concluded, remark
from evaluation.standards.base import Dataset, Files, GitHub, Outputs, Scorer, Standard, prompt
from evaluation.standards.official_judge import (
    OfficialJudge,
    as_jpeg,
    as_written,
    judge_with,
    served_bytes,
)
from evaluation.standards.script_texts import yaml_keys

SOURCE = GitHub("para-lost/ECHO", "d01182106088a04cbc35725efe1367dd206cd0d3")
HUB, METRICS = "echo-bench/echo2025", "eval/community_driven_metrics"
TEXTS = SOURCE.file(
    "eval/autoeval/configs/auto_eval.yaml",
    1_464,
    "58ef218a8df5f99d941425376458c64682bbeac1",
    yaml_keys("system_prompt", "prompt"),
)
#: As its script names their files. The first breaks ties.
JUDGES = ("gpt", "gemini", "qwen")


class EchoJudge(OfficialJudge, AutoEval):
    name = "echo-judge"
    summary = "ECHO's AutoEval, with its own texts"
    models = ("chatgpt-4o-latest", "google/gemini-2.0-flash-001", "qwen/qwen2.5-vl-32b-instruct")
    files, takes, revision = (TEXTS,), AutoEval.takes[:1], 1

    def default_judge(self) -> str:
        return ",".join(filter(None, map(judge_with, self.models))) or AutoEval.default_judge(self)

    def interview(self, sample: Sample) -> Interview:
        images = {"<input_images>": sample.inputs, "<output_image>": [sample.image]}
        parts: list[str | Picture] = []
        # The text is cut before the prompt goes in, which therefore cannot move an image.
        for piece in re.split(f"({'|'.join(images)})", self.texts["prompt"]):
            if piece in images:
                parts += [as_jpeg(each, 85, "short side", _scaled) for each in images[piece]]
            elif piece.strip():
                parts.append(piece.replace("<input_prompt>", as_written(sample)))
        system = self.texts["system_prompt"]
        answers = yield [
            self.question(parts, _first, system=system, judge=j) for j in self.judges()
        ]
        said = dict(zip(self.judges(), answers, strict=True))
        values = {judges_dimension(name): a.value for name, a in said.items() if not a.failure}
        return concluded([remark(name, answer) for name, answer in said.items()], values=values)


AUTOEVAL = Scorer(
    "echo",
    "ECHO",
    [Dimension(OVERALL, "Pairs of outputs, by the judges' majority", pairs="win-rate")],
    judge=EchoJudge,
    note="This is the paper's majority. The released script lets the first judge decide, which is "
    "the win rate on that judge's own board.",
    unlike="A win rate depends on the rivals, and ECHO's paper had others.",
)


class EchoTextToImage(Standard):
    name, title = "echo-text-to-image", "ECHO text-to-image"
    summary = "What people really asked GPT-4o to draw, judged by three models"
    home, paper = SOURCE.address, "https://arxiv.org/abs/2510.15021"
    credit = "Prompts collected from public posts by Ge, Luo and others (2025)."
    citation = papers.ECHO
    part: ClassVar[str] = "text_to_image"
    files = (
        Dataset(HUB, (f"*{part}*.parquet", f"*{part}*.jsonl")),
        SOURCE.file(
            f"{METRICS}/{part}_assignment.json", 49_184, "9016418b0949848f39ae59c4a08d267dd65bacf5"
        ),
        TEXTS,
    )
    prompts, samples, scorers, result = 848, 1, (AUTOEVAL,), "gpt.csv, gemini.csv and qwen.csv"

    def read(self, reading: Reading) -> Iterator[Record]:
        yield from (each for each in echo.Echo().read(reading) if isinstance(each, PromptRecord))
        for row in (
            r
            for p in reading.tables_with("id", "prompt")
            for r in reading.table(p, ["id", "prompt"])
        ):
            if (record := prompt(row.text("id"), row.raw("prompt"))).extra:
                yield record

    def results(self, reading: Reading) -> list[Path]:
        found = reading.tables_with("question_id", "model", "score")
        return sorted(found, key=lambda path: (*JUDGES, path.stem).index(path.stem))

    def read_result(self, reading: Reading, path: Path) -> Iterator[Record]:
        judge = paths.key_of(path.stem)
        for row in reading.table(path, ["question_id", "model", "score"]):
            key, model, value = row.need("question_id"), row.need("model"), row.number("score")
            for dimension in () if row.faulty else (OVERALL, judges_dimension(judge)):
                series = AUTOEVAL.series(reading, dimension)._replace(observer=judge)
                yield ScoreRecord(series, key, model, 0, value, row.where)

    def read_images(self, reading: Reading) -> Iterator[Record]:
        return echo.outputs(reading)

    def layout(self, model: str, prompts: Iterable[Outputs]) -> Files:
        for sample in (outputs[min(outputs)] for outputs in prompts):
            data = served_bytes(sample.image)
            ending = pixels.EXTENSIONS[pixels.format_of(data)]
            yield f"{self.part}/{model}/{sample.key}.{ending}", data
        yield "Give this folder to script_eval.py as root_path, and import the folder of its CSVs."


class EchoEditing(EchoTextToImage):
    name, title, job = "echo-editing", "ECHO editing", "editing"
    summary = "What people really asked GPT-4o to do with their images, judged by three models"
    part, prompts, other_forms = "image_to_image", 710, ("input_images/*", "crops/*")
    files = (
        Dataset(HUB, (f"*{part}*.parquet", f"*{part}*.jsonl")),
        SOURCE.file(
            f"{METRICS}/{part}_assignment.json", 83_780, "96cd03d97f7893814ab6e9247f97f5215a6cdb8e"
        ),
        TEXTS,
    )


def _scaled(image: Image.Image) -> Image.Image:
    factor = SHORT_SIDE / min(image.size)
    return image.resize((int(image.width * factor), int(image.height * factor)))


def _first(reply: str) -> int:
    if found := re.search(r"\[\[\s*(10|[1-9])\s*\]\]", reply):
        return int(found[1])
    raise Unreadable("The reply has no score from 1 to 10 in double square brackets.")
