"""What there is to predict: a score board's value for each prompt."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from django.db.models import Avg

from benchmarks.files.findings import quoted
from benchmarks.models import Benchmark, Output
from benchmarks.visibility import Visible
from evaluation.predictors.base import Table
from evaluation.training import labels, splits
from evaluation.training.training_progress import digest
from imagejury.core.errors import UserError

MOST_TARGETS = 32
FEWEST_PROMPTS = 3  # In each split. A correlation needs that many.


@dataclass(frozen=True)
class Part:
    """One split."""

    prompts: list[int]
    texts: list[str]
    values: Table


@dataclass(frozen=True)
class Dataset:
    targets: list[str]
    parts: dict[str, Part]

    @property
    def digest(self) -> str:
        held = [(each.texts, each.values.tolist()) for each in self.parts.values()]
        return digest(self.targets, held)


def of_board(name: str, board: labels.Scores) -> dict[str, dict[int, float]]:
    """By target and prompt. `BOARD` is the mean over the public models, `BOARD:MODEL` is one."""
    rows = board.of_outputs().filter(output__model__in=Visible(board.source.benchmark).models)
    means = rows.values_list("output__model__name", "output__prompt").annotate(Avg("value"))
    found: dict[str, dict[int, float]] = defaultdict(dict)
    every = defaultdict(list)
    for model, prompt, mean in sorted(means):
        found[f"{name}:{model}"][prompt] = mean
        every[prompt].append(mean)
    return {name: {prompt: fmean(each) for prompt, each in every.items()}, **found}


def dataset(benchmark: Benchmark, target: str, *, with_images: bool = False) -> Dataset:
    """The prompts that have the target, and with it the human targets that all of them have."""
    boards = labels.boards(benchmark)
    known: dict[str, dict[int, float]] = {}
    for name, board in boards.items():
        if board.by_people or target == name or target.startswith(f"{name}:"):
            known |= of_board(name, board)
    if target not in known:
        advice = f"Known: {', '.join(boards)}, or BOARD:MODEL." if boards else "It has no scores."
        raise UserError(f"{benchmark.slug} has no target {quoted(target)}. {advice}")
    prompts = benchmark.prompts.exclude(text="").order_by("pk")
    if with_images:
        prompts = prompts.filter(pk__in=Output.objects.exclude(image=None).values("prompt"))
        if not prompts.exists():
            raise UserError(f"This predictor looks at images, and {benchmark.slug} has none.")
    rows = prompts.values_list("pk", "text", "split")
    usable = {pk: (text, split) for pk, text, split in rows if pk in known[target]}
    others = [name for name in known if name != target and usable.keys() <= known[name].keys()]
    names = sorted([target, *sorted(others, key=lambda name: ":" in name)[: MOST_TARGETS - 1]])
    assigned, parts = splits.assign(usable), {}
    for split in splits.SPLITS:
        ids = [pk for pk in usable if assigned[pk] == split]
        if len(ids) < FEWEST_PROMPTS:
            raise UserError(
                f"{quoted(target)} has {len(ids)} {split} prompts with a text and a value. "
                f"Each split needs at least {FEWEST_PROMPTS}."
            )
        # Rounded, so that 0.1 + 0.2 ties with 0.3, and both databases give the same sums.
        values = np.array([[known[name][pk] for name in names] for pk in ids]).round(9)
        parts[split] = Part(ids, [usable[pk][0] for pk in ids], values)
    return Dataset(names, parts)
