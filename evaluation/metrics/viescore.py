"""A judge's scores of consistency and quality, and their geometric mean (Ku et al., 2024)."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from evaluation.judging import reply_parsing
from evaluation.judging.questions import Question
from evaluation.metrics import papers
from evaluation.metrics.base import OVERALL, Dimension, Picture, Sample
from evaluation.metrics.judged import (
    JUDGE,
    REASON_LENGTH,
    Interview,
    Judged,
    concluded,
    instructions,
    remark,
    request_of,
)

GENERATION = """\
You are shown a prompt and the image that a model made for it. Leave aside how well it is made.
following: 0 if the image has nothing of what the prompt asks for, 10 if it has all of it."""
EDITING = """\
You are shown an instruction, the images to be edited, and the result. Leave aside how well it is \
made.
following: 0 if the edit was not made at all, 10 if it was made just as asked.
restraint: 0 if the result is another picture, 10 if nothing changed that did not have to."""
QUALITY = """\
You are shown an image that a model made. Leave aside what it depicts.
naturalness: 0 if its light, shadows and distances are all wrong, 10 if they are all believable.
cleanness: 0 if much of it is spoilt by warped shapes, blur, seams, watermarks or malformed \
bodies, 10 if it has none of these."""


class VieScore(Judged):
    name = "viescore"
    summary = "VIEScore: a judge scores consistency with the prompt, and perceptual quality"
    title, citation = "VIEScore", papers.VIESCORE
    in_a_paper = "combines an image's consistency with its prompt and its perceptual quality"
    is_published = True
    form = "Reply in JSON with these fields, each score a whole number from 0 to 10:"
    dimensions = (
        Dimension(OVERALL, "The geometric mean of consistency and quality, 0–10", range=(0, 10)),
        Dimension(
            "consistency",
            "The least of a judge's scores for following the prompt, 0–10",
            range=(0, 10),
        ),
        Dimension(
            "quality",
            "The lesser of a judge's scores for naturalness and artefacts, 0–10",
            range=(0, 10),
        ),
    )
    takes = (
        JUDGE,
        REASON_LENGTH,
        instructions(GENERATION, "generation", "The rubric for consistency, with no input image."),
        instructions(EDITING, "editing", "The rubric for the consistency of an edit."),
        instructions(QUALITY, "quality", "The rubric for quality."),
    )

    def interview(self, sample: Sample) -> Interview:
        shown = [*request_of(sample), "Result:", sample.image]
        answers = yield [
            self._question("editing", ("following", "restraint"), shown)
            if sample.inputs
            else self._question("generation", ("following",), shown),
            self._question("quality", ("naturalness", "cleanness"), [sample.image]),
        ]
        remarks, values = [], {}
        for name, answer in zip(("consistency", "quality"), answers, strict=True):
            if answer.failure:
                remarks.append(remark(name, answer))
                continue
            scores, reason = answer.value
            values[name] = float(min(scores.values()))
            verdict = ", ".join(f"{part} {score}" for part, score in scores.items())
            remarks.append(remark(name, answer, verdict, reason))
        if len(values) == len(answers):
            values[OVERALL] = math.sqrt(values["consistency"] * values["quality"])
        return concluded(remarks, values=values)

    def _question(self, rubric: str, names: Sequence[str], parts: list[str | Picture]) -> Question:
        fields: dict[str, Any] = {
            "reason": {"type": "string", "maxLength": self.options["reason_length"]},
            **{name: {"type": "integer", "enum": list(range(11))} for name in names},
        }
        return Question(
            self.options["judge"],
            self.told(self.options[rubric], f"{self.form} {', '.join(fields)}."),
            parts,
            partial(_read, names),
            reply_parsing.object_schema(fields),
            max_tokens=self.max_tokens,
        )


def _read(names: Sequence[str], reply: str) -> tuple[dict[str, int], str]:
    found = reply_parsing.json_object(reply)
    scores = {name: reply_parsing.whole_number(found.get(name), 0, 10) for name in names}
    return scores, str(found.get("reason") or "")
