"""How well the text in an image is written, 1-10 (ECHO: Ge, Luo et al., 2025)."""

from dataclasses import replace

from evaluation.judging import reply_parsing
from evaluation.judging.questions import Question, quoted
from evaluation.metrics import papers
from evaluation.metrics.assignment import ASSIGNING, Assigned
from evaluation.metrics.autoeval import as_echo_shows
from evaluation.metrics.base import OVERALL, Dimension, Sample
from evaluation.metrics.judged import (
    JUDGE,
    REASON_LENGTH,
    Interview,
    Judged,
    concluded,
    instructions,
    remark,
)

INSTRUCTIONS = """\
You are shown a prompt and the image that a model made for it. Judge only the writing in the \
image. First copy out what is written, letter by letter, correcting nothing. Then look for faults \
of spelling, punctuation and grammar, and for characters that are missing, malformed or cropped.
Where the prompt gives the words, they must match exactly. Where it does not, the writing must \
make sense and fit the request.
A score of 10 is faultless, 5 readable with several faults, and 1 illegible or missing."""
NONE = "none"
VERDICTS = [*map(str, range(1, 11)), NONE]


class TextRendering(Judged, Assigned):
    name = "text-rendering"
    summary = "ECHO: a judge reads the text in an image and scores it 1–10"
    title, citation = "Text rendering", papers.ECHO
    in_a_paper = "scores the text in an image from 1 to 10"
    revision = 2
    is_published = True
    form = (
        "End with a whole number from 1 to 10 in double square brackets, in the form [[n]]. "
        "Only if no writing is asked for and none is shown, put the word none in the brackets."
    )
    dimensions = (
        Dimension(OVERALL, "A judge's score of the text in the image, 1–10", range=(1, 10)),
    )
    takes = (JUDGE, REASON_LENGTH, instructions(INSTRUCTIONS), *ASSIGNING)

    def interview(self, sample: Sample) -> Interview:
        judge = self.options["judge"]
        parts = as_echo_shows([quoted("Prompt", sample.text), sample.image])
        pattern = reply_parsing.bracket_pattern(VERDICTS, self.options["reason_length"])
        (answer,) = yield [
            Question(judge, self.told(), parts, _read, pattern=pattern, max_tokens=self.max_tokens)
        ]
        result = concluded([remark(judge, answer)])
        if answer.value == NONE:
            return replace(result, state="not-applicable", reason="No text is asked for or shown.")
        return result if answer.failure else replace(result, values={OVERALL: answer.value})


def _read(reply: str) -> int | str:
    verdict = reply_parsing.closing_brackets(reply)
    return NONE if verdict.lower() == NONE else reply_parsing.whole_number(verdict, 1, 10)
