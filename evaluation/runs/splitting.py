"""Splits prompts into elements with their skills (EvalMuse: Han et al., 2024)."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from benchmarks import models
from evaluation.judging import judges, reply_parsing
from evaluation.judging.questions import Question, Unreadable, quoted
from evaluation.judging.session import Rehearsal, Session
from evaluation.metrics.base import Element
from evaluation.models import Split
from evaluation.runs import spending
from imagejury.core import jobs, judge_names
from imagejury.core.errors import UserError

SKILLS = (
    *("object", "animal/human", "attribute", "color", "material", "shape", "food"),
    *("activity", "location", "spatial", "counting"),
)
INSTRUCTIONS = f"""\
Split a prompt for an image generator into elements: the smallest pieces that someone looking at \
the image could check one by one. Copy each element from the prompt, in at most five words and in \
the prompt's order. Leave out words that ask for nothing. Give each its skill, one of: \
{", ".join(SKILLS)}.
For "three green boats near a pier", they are "three" (counting), "green" (color), "boats" \
(object), "near" (spatial) and "pier" (location).
Reply in JSON: {{"elements": [{{"text": ..., "skill": ...}}]}}"""
MOST_ELEMENTS, MOST_PHRASES = 40, 240  # Servers limit the size of an enum.


def start(benchmark: models.Benchmark, judge: str = "", *, budget: int | None = None) -> Split:
    judge = judges.named(judge or judge_names.names()[0]).name
    if not unsplit(benchmark).exists():
        raise UserError(f"Every prompt of {benchmark.slug} that has a text has its elements.")
    with transaction.atomic():
        for earlier in benchmark.splits.filter(state__in=Split.UNFINISHED):
            jobs.cancel(earlier)
        job = benchmark.splits.create(judge=judge, budget=budget, retried=timezone.now())
        jobs.enqueue(job)
    return job


def unsplit(benchmark: models.Benchmark) -> QuerySet[models.Prompt]:
    return benchmark.prompts.filter(elements=None).exclude(text="")


def steps(job: Split) -> Iterator[tuple[int, int]]:
    session, size = spending.session(job), spending.batch_size([job.judge])
    every = unsplit(job.benchmark).order_by("pk").values_list("pk", "key", "text")
    left = [row for row in every if row[1] not in job.failures]
    done, total = job.done, job.done + len(left)
    yield done, total
    for start in range(0, len(left), size):
        batch = left[start : start + size]
        found = split(session, job.judge, {pk: text for pk, _, text in batch})
        job.failures |= {key: found[pk] for pk, key, _ in batch if isinstance(found[pk], str)}
        job.save(update_fields=["failures"])
        done += len(batch)
        yield done, total


def split(session: Session, judge: str, texts: Mapping[int, str]) -> dict[int, list[Element] | str]:
    """Split prompts and store their elements.

    Returns, by id, the elements or why there are none.
    """
    asked = {pk: _question(judge, text) for pk, text in texts.items() if text.strip()}
    found: dict[int, list[Element] | str] = dict.fromkeys(texts, "It has no text.")
    for pk, answer in zip(asked, session.ask(list(asked.values())), strict=True):
        if answer.failure:
            found[pk] = answer.failure
        elif isinstance(session, Rehearsal):
            found[pk] = [Element(i, *pair) for i, pair in enumerate(answer.value)]
        else:
            found[pk] = _store(pk, answer.value)
    return found


@transaction.atomic
def _store(pk: int, pairs: list[tuple[str, str]]) -> list[Element]:
    """Store a prompt's elements, unless a file or another run has given it some meanwhile."""
    prompt = models.Prompt.objects.select_for_update(no_key=True).get(pk=pk)
    rows = list(prompt.elements.all()) or models.Element.objects.bulk_create(
        models.Element(prompt=prompt, position=i, text=text, skill=skill)
        for i, (text, skill) in enumerate(pairs)
    )
    return [Element(each.pk, each.text, each.skill) for each in rows]


def _question(judge: str, text: str) -> Question:
    words = list(re.finditer(r"\w+(?:['-]\w+)*", text))
    spans = (text[a.start() : b.end()] for i, a in enumerate(words) for b in words[i : i + 5])
    phrases = [each for each in dict.fromkeys(spans) if not re.search(r'["\\\x00-\x1f<]', each)]
    # Where it can be done, the judge is held to the prompt's own words, which raters then see
    # highlighted. Other scripts may have no spaces to find them by.
    piece: dict[str, Any] = {"type": "string"}
    most = MOST_ELEMENTS
    if text.isascii() and 0 < len(phrases) <= MOST_PHRASES:
        piece, most = piece | {"enum": phrases}, min(len(words), most)
    element = reply_parsing.object_schema(
        {"text": piece, "skill": {"type": "string", "enum": SKILLS}}
    )
    elements = {"type": "array", "items": element, "minItems": 1, "maxItems": most}
    return Question(
        judge,
        INSTRUCTIONS,
        [quoted("Prompt", text)],
        _read,
        reply_parsing.object_schema({"elements": elements}),
        typical=[(f"piece {i}", "object") for i in range(min(len(words) // 2 + 1, most))],
    )


def _read(reply: str) -> list[tuple[str, str]]:
    listed = reply_parsing.json_object(reply).get("elements")
    if not isinstance(listed, list) or not 0 < len(listed) <= MOST_ELEMENTS:
        raise Unreadable(f"The reply does not list between 1 and {MOST_ELEMENTS} elements.")
    found: dict[str, str] = {}
    for each in listed:
        fields = [each.get(name) for name in ("text", "skill")] if isinstance(each, dict) else [0]
        if not all(isinstance(field, str) and field.strip() for field in fields):
            raise Unreadable("An element lacks its text or its skill.")
        found.setdefault(each["text"].strip(), each["skill"].strip().lower())
    return list(found.items())
