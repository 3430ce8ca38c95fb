"""A picture of what a study's raters saw: the real screen or, with no browser, a drawing of it."""

import textwrap
from collections.abc import Collection
from typing import Any, NamedTuple

from annotation.models import Assignment, Study
from annotation.protocols.label_wording import LETTERS
from annotation.rating import payloads, task_images
from annotation.views import screen
from benchmarks.models import Output
from leaderboard.rendering import drawing
from leaderboard.reports import screenshots
from leaderboard.reports.image_grid import show

MOST_QUESTIONS = 4
WINDOW = (720, 540)  # At a page's width, its smallest text is then 7 pt.


class Screen(NamedTuple):
    png: bytes
    is_real: bool


def of_study(study: Study, hidden_models: Collection[int]) -> Screen | None:
    answered = study.assignments.filter(state=Assignment.State.ANSWERED, task__withdrawn=False)
    outputs = Output.objects.filter(withdrawn=False).exclude(model__in=hidden_models)
    for assignment in answered.order_by("created", "number")[:50]:
        found = outputs.select_related("image").in_bulk(assignment.task.outputs)
        if len(found) < len(assignment.task.outputs):
            continue
        if png := _photographed(study, assignment):
            return Screen(png, is_real=True)
        prompt = assignment.task.prompt
        shown = [found[pk].image if pk in found else prompt.reference for pk in assignment.shown]
        images: list[tuple[str, Any]] = [("Input", each.image) for each in prompt.inputs.all()]
        images += list(zip(LETTERS if shown[1:] else [""], shown, strict=False))
        (subject,) = payloads.subjects(study, [assignment])
        return Screen(_drawn(prompt.text, images, study.configured_protocol.form(subject)), False)
    return None


def _photographed(study: Study, assignment: Assignment) -> bytes | None:
    (task,) = payloads.of_assignments(study, [assignment])
    config = {"rehearsal": task | {"at": 0, "qualification": False}, "token": "none"}
    page = screen.page(None, study, study.language, config, {})
    files = {}
    for each in filter(None, [*task["images"], *task["inputs"], task["mask"]]):
        slot = each["url"].split("/")[-2]
        files[each["url"]] = task_images.on_screen(assignment.pk, slot, 1024, "jpeg") or b""
    if script := study.configured_protocol.script:
        files[str(config["script"])] = script.read_bytes()
    return screenshots.take(page, files, WINDOW, ready="#form > :not(.muted, .error)")


def _drawn(prompt: str, images: list[tuple[str, Any]], form: dict[str, Any]) -> bytes:
    questions = form.get("questions") or [{"text": form.get("text", ""), "choices": []}]
    questions, side = questions[:MOST_QUESTIONS], min(6.2 / len(images), 2.8)
    height = 0.8 + side + 0.7 * len(questions)
    words = [
        prompt,
        *(q["text"] for q in questions),
        *(c["label"] for q in questions for c in q["choices"]),
    ]
    with drawing.figure(6.6, height, words) as figure:
        title = textwrap.fill(prompt, 90, max_lines=2, placeholder="…")
        figure.text(0.5, 1 - 0.3 / height, title, ha="center", va="center", weight="bold")
        for at, (label, image) in enumerate(images):
            left = 0.5 + (at - len(images) / 2) * side / 6.6
            axes = figure.add_axes(
                (left + 0.005, 1 - (0.7 + side) / height, side / 6.6 - 0.01, side / height)
            )
            show(axes, image or "no image")
            axes.set_title(label, size=8, pad=2)
        for row, question in enumerate(questions):
            top = 1 - (0.95 + side + 0.7 * row) / height
            figure.text(0.5, top, question["text"], ha="center", va="center")
            button = {"boxstyle": "round,pad=0.45", "facecolor": "#f3f3f1", "edgecolor": "#85857f"}
            for at, choice in enumerate(question["choices"]):
                across = (at + 0.5) / len(question["choices"])
                figure.text(
                    across,
                    top - 0.3 / height,
                    choice["label"],
                    ha="center",
                    va="center",
                    size=8,
                    bbox=button,
                )
        return drawing.saved(figure, "png")
