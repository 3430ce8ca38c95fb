"""A figure of prompts by models."""

import io
import math
import random
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import PIL.Image

from benchmarks.files.findings import quoted
from benchmarks.images import renditions
from benchmarks.models import Image, Output, Prompt
from imagejury.core.bulk_delete import batches
from imagejury.core.plurals import counted
from leaderboard.rendering import drawing
from leaderboard.reports.markup import enumerated
from leaderboard.reports.subject import Subject
from leaderboard.reports.wins import Bar

MOST_MODELS, MOST_INPUTS, MOST_PROMPTS = 8, 2, 20
SIZE = 7.5
TEXT, LARGEST, TALLEST, LINE = 1.2, 1.25, 6.2, 0.125  # In inches. TEXT is the least for prompts.
WIDEST_TEXT, IN_ONE_FIGURE = 1.9, 6
LETTERS = 15  # In an inch.


def choose(subject: Subject, bars: list[Bar]) -> tuple[list[Prompt], str]:
    """Return the prompts, and a sentence that says how they were chosen."""
    choices, ours = subject.choices, subject.titles[subject.ours]
    if named := subject.selected.prompts[:MOST_PROMPTS]:
        return named, f"The {'prompts were' if named[1:] else 'prompt was'} chosen by hand."
    for column in dict.fromkeys([*(bar.column for bar in bars), *subject.boards]):
        outputs = column.visible.outputs.filter(withdrawn=False)
        if (own := outputs.filter(model__name=subject.ours)).exclude(image=None).exists():
            break
    # Where our model refused or failed is drawn too, or the figure would flatter it.
    usable = set(own.exclude(image=None, state=Output.State.OK).values_list("prompt", flat=True))
    rivals = outputs.filter(model__name__in=subject.models).exclude(image=None)
    ids = column.computed.arrays.prompts.ids
    judged = {int(ids[n]) for n in set(column.computed.observations.prompt.tolist()) if n >= 0}
    pool, count = sorted(usable & judged or usable), min(choices.count, MOST_PROMPTS)
    leads = defaultdict(list)
    for bar in (each for each in bars if each.column is column):
        for number, lead in zip(bar.votes.prompt.tolist(), bar.leads.tolist(), strict=True):
            if number >= 0 and ids[number] in usable:
                leads[int(ids[number])].append(lead)
    if choices.pick == "extremes" and leads:
        # With two ties added, 5 wins of 5 come before 1 of 1.
        order = sorted(leads, key=lambda pk: (-sum(leads[pk]) / (len(leads[pk]) + 2), pk))
        losses = (count := min(count, len(order))) // 2
        chosen, wins = order[: count - losses] + order[len(order) - losses :], count - losses
        first = f"first {wins} prompts are those" if wins > 1 else "first prompt is the one"
        worst = f"{losses} are those" if losses > 1 else "is the one"
        last = f", and the last {worst} where it did worst"
        met = [subject.titles[bar.against] for bar in bars if bar.column is column]
        best = f"did best against {'the other models' if met[1:] else met[0]} by {column.title}"
        said = f"The {first} where {ours} {best}{last * bool(losses)}."
    else:
        chosen = random.Random(choices.seed).sample(pool, min(count, len(pool)))
        drawn = f"The {'prompts were' if chosen[1:] else 'prompt was'} drawn at random."
        said = drawn * (len(chosen) < len(pool))
    if lacking := len(set(rivals.values_list("prompt", flat=True)) - usable):
        said += f" We left out {counted(lacking, 'prompt')} for which {ours} has no output."
    found = Prompt.objects.in_bulk(chosen)
    return [found[pk] for pk in chosen], said.strip()


def unpictured(subject: Subject) -> Iterator[str]:
    """A note on each prompt that was chosen by hand, and for which no row has an image."""
    for prompt in subject.selected.prompts:
        own = subject.selected.views[prompt.benchmark_id].outputs.exclude(image=None)
        if not own.filter(prompt=prompt, model__name__in=subject.models, withdrawn=False).exists():
            yield f"No model of the table has an image for the prompt {quoted(prompt.key)}."


class Grid:
    def __init__(self, subject: Subject, prompts: list[Prompt]) -> None:
        self.subject, self.prompts, self.width = subject, prompts, subject.choices.width
        self.outputs = {
            (each.prompt_id, each.model.name): each
            for visible in subject.views
            for each in visible.outputs.filter(prompt__in=prompts, withdrawn=False)
            .select_related("image", "model")
            .order_by("-sample")
        }
        pictured = {name for (_, name), each in self.outputs.items() if each.image}
        self.every = [m for m in dict.fromkeys([subject.ours, *subject.models]) if m in pictured]
        self.models = self.every[:MOST_MODELS]
        self.inputs = {
            each.pk: [i.image for i in each.inputs.all()][:MOST_INPUTS] for each in prompts
        }
        self.given = max(map(len, self.inputs.values()), default=0)
        ours = subject.selected.ours
        self.headings = ["Input"] * self.given
        self.headings += [subject.titles[m] + " (ours)" * (m == ours) for m in self.models]
        fitting = TALLEST / min(len(prompts) or 1, IN_ONE_FIGURE)
        self.side = min((self.width - TEXT) / (len(self.headings) or 1), LARGEST, fitting)
        self.text = min(self.width - self.side * len(self.headings), WIDEST_TEXT)
        most = int(max(self.side, TALLEST / IN_ONE_FIGURE) / LINE)
        whole = {p: textwrap.wrap(p.text or p.key, int(self.text * LETTERS)) for p in prompts}
        self.is_cut = any(lines[most:] for lines in whole.values())
        self.lines = {
            p: "\n".join(lines[:most]) + "…" * bool(lines[most:]) for p, lines in whole.items()
        }
        #: A row of small images grows to hold its prompt.
        self.heights = {
            p: max(self.side, min(len(lines), most) * LINE + 0.03) for p, lines in whole.items()
        }

    def in_figures(self) -> list[list[Prompt]]:
        """As many as fit on a page."""
        if not (self.models and self.prompts):
            return []
        figures = math.ceil(len(self.prompts) / int(TALLEST / max(self.heights.values()) + 1e-9))
        return list(batches(self.prompts, math.ceil(len(self.prompts) / figures)))

    def caption(self, how: str) -> list[str]:
        benchmarks = dict.fromkeys(each.benchmark for each in self.prompts)
        some = f" of {len(self.models)} of the {len(self.every)} models" * (
            self.every != self.models
        )
        names = enumerated(each.name for each in benchmarks)
        said = [f"Outputs{some} for {counted(len(self.prompts), 'prompt')} from {names}.", how]
        said += ["Long prompts are cut short."] * self.is_cut
        if Output.objects.filter(
            prompt__in=self.prompts, model__name__in=self.models, sample__gt=0
        ).exists():
            said.append("Each is the model's first sample.")
        return said + ["The images are simulated."] * any(each.simulated for each in benchmarks)

    def as_figure(self, prompts: list[Prompt], forms: list[str]) -> dict[str, bytes]:
        side, width = self.side, self.width
        titles = [_wrapped(each, int(side * (LETTERS - 1))) for each in self.headings]
        below = sum(self.heights[each] for each in prompts)
        height = below + LINE * max(map(len, titles)) + 0.06
        left = (width - self.text - side * len(titles)) / 2
        with drawing.figure(
            width, height, [*self.headings, *(p.text for p in prompts)], SIZE
        ) as figure:
            for row, prompt in enumerate(prompts):
                below -= self.heights[prompt]
                middle = below + self.heights[prompt] / 2
                bottom = (middle - side / 2) / height
                figure.text(left / width, middle / height, self.lines[prompt], va="center")
                for column, cell in enumerate(self._cells(prompt)):
                    across = (left + self.text + side * column) / width
                    axes = figure.add_axes(
                        (across, bottom, 0.97 * side / width, 0.97 * side / height)
                    )
                    show(axes, cell)
                    if not row:
                        axes.set_title("\n".join(titles[column]), size=SIZE, pad=3, y=1)
            return {form: drawing.saved(figure, form, as_sized=True) for form in forms}

    def _cells(self, prompt: Prompt) -> list[Image | str]:
        inputs = self.inputs[prompt.pk]
        cells: list[Image | str] = [*inputs, *[""] * (self.given - len(inputs))]
        for output in (self.outputs.get((prompt.pk, name)) for name in self.models):
            absent = output.state if output and output.state != "ok" else "no image"
            cells.append((output and output.image) or absent)
        return cells


def _wrapped(title: str, letters: int) -> list[str]:
    """A long name breaks at its joints."""
    jointed = re.sub(r"(?<=[/_+])(?=\w)", "\u200b ", title)
    lines = textwrap.wrap(jointed, max(letters, 10))
    return [each.replace("\u200b ", "").replace("\u200b", "") for each in lines]


def show(axes: Any, image: Image | str) -> None:
    """Fill the axes with an image, or with the words for its absence."""
    axes.set_axis_off()
    if isinstance(image, str):
        axes.text(0.5, 0.5, image, ha="center", va="center", color=drawing.GREY)
    else:
        picture = PIL.Image.open(io.BytesIO(renditions.rendition(image, "thumb")))
        picture.thumbnail((int(LARGEST * 300),) * 2)  # As printers ask.
        axes.imshow(picture, interpolation="none")
