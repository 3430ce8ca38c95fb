"""What an assignment shows. All that reaches a rater about a task is put together here."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.urls import get_script_prefix

from annotation.models import Assignment, Study, Task
from annotation.protocols.base import JSON, REFERENCE, Subject
from benchmarks.models import Element, Image, Output, Prompt, PromptInput


def subjects(study: Study, assignments: Sequence[Assignment]) -> list[Subject]:
    tasks = Task.objects.filter(pk__in=[each.task_id for each in assignments])
    facts = ("pk", "prompt", "prompt__text", "prompt__explanation", "prompt__inputs")
    prompts: dict[int, tuple[int, str, str]] = {}
    inputs: dict[int, int] = defaultdict(int)
    for task, prompt, text, explanation, given in tasks.values_list(*facts):
        prompts[task] = prompt, text, explanation
        inputs[task] += given is not None
    categories, elements = defaultdict(list), defaultdict(list)
    if study.rules.reads_details:
        ids = [prompt for prompt, _, _ in prompts.values()]
        links = Prompt.categories.through.objects.filter(prompt__in=ids)
        for prompt, name in links.values_list("prompt", "category__name"):
            categories[prompt].append(name)
        pieces = Element.objects.filter(prompt__in=ids)
        for prompt, pk, text in pieces.values_list("prompt", "pk", "text"):
            elements[prompt].append((pk, text))
    found = []
    for each in assignments:
        prompt, text, explanation = prompts[each.task_id]
        details = (categories[prompt], elements[prompt], inputs[each.task_id])
        found.append(Subject(text, each.shown, explanation, *details))
    return found


def payloads(study: Study, assignments: Sequence[Assignment]) -> list[JSON]:
    """A control and a repeat look like any other task. Only the qualification round says so."""
    if not assignments:
        return []
    return [
        {
            "id": str(each.pk),
            "protocol": study.protocol,
            "prompt": subject.text,
            "images": [_addresses(each, str(i)) for i in range(len(each.shown))],
            "inputs": [_addresses(each, f"input-{i}") for i in range(subject.inputs)],
            "form": study.rules.form(subject),
            "qualification": each.kind == Assignment.Kind.QUALIFICATION,
        }
        for each, subject in zip(assignments, subjects(study, assignments), strict=True)
    ]


def image_in(assignment: Assignment, slot: str) -> Image | None:
    """The image behind one of `_addresses`."""
    number = int(slot.removeprefix("input-"))
    row: Any
    if slot.startswith("input-"):
        inputs = PromptInput.objects.filter(prompt=assignment.task.prompt_id)
        row = inputs.select_related("image")[number : number + 1].first()
    elif number >= len(assignment.shown):
        return None
    elif assignment.shown[number] == REFERENCE:
        return assignment.task.prompt.reference
    else:
        row = Output.objects.select_related("image").get(pk=assignment.shown[number])
    return row.image if row else None


def _addresses(assignment: Assignment, slot: str) -> dict[str, str]:
    """New for each assignment, so that not even a browser's cache tells a known image."""
    stem = f"{get_script_prefix()}shown/{assignment.pk}/{slot}"
    return {"url": f"{stem}/screen", "full": f"{stem}/full"}
