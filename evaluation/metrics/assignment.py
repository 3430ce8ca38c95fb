"""ECHO's first step: which of its four metrics apply to a prompt."""

import re
from collections.abc import Sequence
from typing import Any

from evaluation.judging import reply_parsing
from evaluation.judging.questions import Question, Unreadable
from evaluation.metrics.base import Metric, Option, Result, Sample
from evaluation.metrics.judged import instructions, request_of

INSTRUCTIONS = """\
You are shown a request to an image model, with its input images. Decide which of these checks \
would be fair to make of the result.
color-shift: the result should keep the colours of the input. Not if the request changes the \
colours, the light or the style.
face-identity: the input shows a person's face, and the result should show the same person.
spatial-preservation: things should stay where they are in the input. Not if the request moves \
them, or changes the view or the framing.
text-rendering: the result should contain readable text."""
FORM = "Reply in JSON, with true or false under the name of each check."
# With the words that name each in an imported assignment.
CHECKS = {
    "color-shift": "colou?r.shift",
    "face-identity": "face",
    "spatial-preservation": "spatial",
    "text-rendering": r"\btext",
}
SCHEMA = reply_parsing.object_schema({name: {"type": "boolean"} for name in CHECKS})
ASSIGNING = (
    Option("assign", "", "A judge that first decides whether this applies to each prompt."),
    instructions(INSTRUCTIONS, "assign_instructions", "What that judge is told."),
)


class Assigned(Metric):
    """An imported assignment stands. Else a judge decides, if one is named; else it applies.

    The four metrics ask the same question, so that it is paid for once.
    """

    def judges(self) -> list[str]:
        return [self.options["assign"]] if self.options["assign"] else []

    def screen(self, batch: Sequence[Sample]) -> Sequence[Result | None]:
        imported = [self._imported(sample) for sample in batch]
        found: list[Result | None] = [
            Result.not_applicable("The imported assignment rules it out.")
            if each is False
            else None
            for each in imported
        ]
        asked = [i for i, each in enumerate(imported) if each is None and self.options["assign"]]
        answers = self.session.ask([self._question(batch[i]) for i in asked])
        for i, answer in zip(asked, answers, strict=True):
            if answer.failure:
                found[i] = Result.failed(f"Whether it applies is unknown. {answer.failure}")
            elif not answer.value[self.name]:
                found[i] = Result.not_applicable("The judge ruled it out for this prompt.")
        return found

    def _imported(self, sample: Sample) -> bool | None:
        given = sample.extra.get("metrics")
        for name, applies in given.items() if isinstance(given, dict) else ():
            if re.search(CHECKS[self.name], name, re.I):
                return bool(applies)
        return None

    def _question(self, sample: Sample) -> Question:
        return Question(
            self.options["assign"],
            f"{self.options['assign_instructions']}\n\n{FORM}",
            request_of(sample),
            _read,
            SCHEMA,
            max_tokens=400,
            typical=dict.fromkeys(CHECKS, True),
        )


def _read(reply: str) -> dict[str, Any]:
    found = reply_parsing.json_object(reply)
    for name in CHECKS:
        if found.get(name) not in (True, False):
            raise Unreadable(f"The reply has no true or false for {name}.")
    return found
