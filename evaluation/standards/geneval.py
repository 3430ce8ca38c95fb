"""GenEval (Ghosh et al., 2023). Its scorer is an object detector with a stack of its own."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath

from benchmarks.files.findings import quoted
from benchmarks.files.rows import Row
from benchmarks.formats.base import Reading, Record, ScoreRecord
from benchmarks.formats.base.answers import flag_spelled
from evaluation.metrics.base import OVERALL, Dimension
from evaluation.standards.base import (
    Files,
    GitHub,
    Outputs,
    Published,
    Scorer,
    Standard,
    model_of,
    prompt,
)
from evaluation.standards.official_judge import png_bytes

SOURCE = GitHub("djghosh13/geneval", "af4902f24d3ca90ebbb446dd9891a59e0f82725f")
PROMPTS = SOURCE.file(
    "prompts/evaluation_metadata.jsonl", 85_209, "efc21c7e639cd45554a1e44fac87157211f16d51"
)
TASKS = ("single_object", "two_object", "counting", "colors", "position", "color_attr")
FIELDS = ("tag", "include", "exclude")
REWRITTEN = "Its images were made from other texts than GenEval's prompts."
DETECTOR = Scorer(
    "geneval",
    "GenEval",
    [Dimension(OVERALL, "The share of correct images, as a mean over the tasks", range=(0, 1))],
    tasks=dict.fromkeys(TASKS, 1),
    published=Published(
        f"README of {SOURCE.repository}",
        (OVERALL, *TASKS),
        {
            "CLIP retrieval": (0.35, 0.89, 0.22, 0.37, 0.62, 0.03, 0.00),
            "minDALL-E": (0.23, 0.73, 0.11, 0.12, 0.37, 0.02, 0.01),
            "Stable Diffusion v1.5": (0.43, 0.97, 0.38, 0.35, 0.76, 0.04, 0.06),
            "Stable Diffusion v2.1": (0.50, 0.98, 0.51, 0.44, 0.85, 0.07, 0.17),
            "Stable Diffusion XL": (0.55, 0.98, 0.74, 0.39, 0.85, 0.15, 0.23),
            "IF-XL": (0.61, 0.97, 0.74, 0.66, 0.81, 0.13, 0.35),
        },
    ),
)


class GenEval(Standard):
    name, title = "geneval", "GenEval"
    summary = "Objects, counts, colours and positions, checked by an object detector"
    home, paper, licence = SOURCE.address, "https://arxiv.org/abs/2310.11513", "MIT"
    credit = "Prompts by Ghosh, Hajishirzi and Schmidt (2023)."
    citation = """@inproceedings{ghosh2023geneval,
  title = {{GenEval}: An Object-Focused Framework for Evaluating Text-to-Image Alignment},
  author = {Ghosh, Dhruba and Hajishirzi, Hannaneh and Schmidt, Ludwig},
  booktitle = {NeurIPS}, year = {2023},
}"""
    files, prompts, samples, scorers = (PROMPTS,), 553, 4, (DETECTOR,)
    result = "results.jsonl"

    def read(self, reading: Reading) -> Iterator[Record]:
        rows = reading.table(reading.boundary / PROMPTS.path, ["prompt", *FIELDS[:2]], FIELDS[2:])
        for number, row in enumerate(rows):
            spec = {name: value for name in FIELDS if (value := row.nested(name))}
            text, tags = row.need("prompt"), [row.need("tag")]
            yield prompt(f"{number:05d}", text, categories=tags, extra=spec, where=row.where)

    def results(self, reading: Reading) -> list[Path]:
        return reading.tables_with("filename", "tag", "correct")

    def read_result(self, reading: Reading, path: Path) -> Iterator[Record]:
        model = model_of(reading)
        rows = list(reading.table(path, ["filename", "tag", "correct"], ["prompt"]))
        by_text = [reading.index.with_text(row.text("prompt")) for row in rows]
        rewritten = any(r.text("prompt") and not k for r, k in zip(rows, by_text, strict=True))
        series = DETECTOR.series(reading, name=f"{DETECTOR.name}-rewritten" * rewritten)
        yield DETECTOR.source(series.source, REWRITTEN * rewritten)
        named: dict[str, dict[str, int]] = {}
        for row, known in zip(rows, by_text, strict=True):
            key, correct = known or _by_folder(reading, row), flag_spelled(row.need("correct"))
            if correct is None and not row.faulty:
                row.problem(f"correct is {quoted(row.text('correct'))}. Use true or false.")
            if not row.faulty:
                sample = _sample(row.text("filename"), named.setdefault(key, {}))
                yield ScoreRecord(series, key, model, sample, float(bool(correct)), row.where)

    def read_images(self, reading: Reading) -> Iterator[Record]:
        reading.opened.update(path for path in reading.files if path.name == "metadata.jsonl")
        return super().read_images(reading)

    def layout(self, model: str, prompts: Iterable[Outputs]) -> Files:
        for outputs in prompts:
            for number, sample in outputs.items():
                yield f"{sample.key}/samples/{number:04d}.png", png_bytes(sample.image)
            spec = {name: sample.extra[name] for name in FIELDS if name in sample.extra}
            yield (
                f"{sample.key}/metadata.jsonl",
                json.dumps(spec | {"prompt": sample.text}).encode(),
            )
        yield "Give this folder to evaluation/evaluate_images.py, and import its results.jsonl."


def _by_folder(reading: Reading, row: Row) -> str:
    """The prompt of a row that has another text, or none. The detector never reads the text."""
    folders = PureWindowsPath(row.text("filename")).parts[:-1]
    key = next(filter(None, map(reading.index.id_in_path, folders[:-3:-1])), "")
    if not key or reading.known.extra(key).get("tag") != row.text("tag"):
        row.problem("neither its prompt nor its folder's number is one of GenEval's.")
    return key


def _sample(filename: str, taken: dict[str, int]) -> int:
    """The number in the file's name, or else the first that is free."""
    if filename not in taken:
        own = re.search(r"(?<!\d)(\d{1,9})\.\w+$", filename)
        wanted = [*([int(own[1])] if own else ()), *range(len(taken) + 1)]
        taken[filename] = next(each for each in wanted if each not in taken.values())
    return taken[filename]
