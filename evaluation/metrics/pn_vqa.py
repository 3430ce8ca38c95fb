"""Each element, asked with the right and the wrong answer (EvalMuse: Han et al., 2024)."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

from evaluation.judging import reply_parsing
from evaluation.judging.questions import Question, Unreadable, quoted
from evaluation.metrics import papers
from evaluation.metrics.base import OVERALL, Dimension, Element, Figure, Needs, Sample, Scored
from evaluation.metrics.judged import (
    JUDGE,
    Interview,
    Judged,
    concluded,
    instructions,
    means,
    remark,
)

WRITING = """\
You are given a prompt for an image generator and one element of it. Write one short yes-or-no \
question in English about the image, which checks this element and nothing else, and give the \
answer that a faithful image would get. For the element "green" of "three green boats", the \
question is "Are the boats green?" and the answer is yes."""
CHECKING = """\
You are shown an image, the prompt that it was made from, a question about the image, and a \
proposed answer. Go by what the image shows, not by what the prompt asked for."""
WRITING_FORM = 'Reply in JSON: {"question": ..., "answer": "yes" or "no"}'
OPPOSITE = {"yes": "no", "no": "yes"}
SCHEMA = reply_parsing.object_schema(
    {
        "question": {
            "type": "string",
            "pattern": r'^(Is|Are|Does|Do|Has|Have) [^?"\\\n]{3,160}\?$',
        },
        "answer": {"type": "string", "enum": list(OPPOSITE)},
    }
)


class PnVqa(Judged):
    name = "pn-vqa"
    summary = "EvalMuse: a judge checks each element of the prompt"
    title, citation = "PN-VQA", papers.EVALMUSE
    in_a_paper = "checks each element of a prompt with a question about the image"
    is_published = True
    form = "Is the proposed answer right? Answer yes or no."
    needs = frozenset({Needs.ELEMENTS})
    dimensions = (Dimension(OVERALL, "The mean over the prompt's elements, 0–1", range=(0, 1)),)
    takes = (
        JUDGE,
        instructions(CHECKING),
        instructions(WRITING, "question_instructions", "How it is told to write questions."),
    )

    def interview(self, sample: Sample) -> Interview:
        written = yield [self._writing(sample, element) for element in sample.elements]
        if any(each.failure for each in written):
            pairs = zip(sample.elements, written, strict=True)
            return concluded([remark(element.text, a) for element, a in pairs if a.failure])
        answers = yield [
            self._checking(sample, question, proposed)
            for question, expected in (each.value for each in written)
            for proposed in (expected, OPPOSITE[expected])
        ]
        remarks, scores, skills = [], {}, []
        for element, asked, right, wrong in zip(
            sample.elements, written, answers[::2], answers[1::2], strict=True
        ):
            label = f"{element.text} ({element.skill})" if element.skill else element.text
            if right.failure or wrong.failure:
                remarks.append(remark(label, right if right.failure else wrong))
                continue
            scores[element.id] = score = element_score(right.value, wrong.value)
            skills.append([element.skill or "none", score])
            question, expected = asked.value
            text = (
                f"{question}\nIt accepts the expected “{expected}” with probability "
                f"{right.value:.2f}, and “{OPPOSITE[expected]}” with {wrong.value:.2f}."
            )
            remarks.append(remark(label, right, f"{score:.2f}", text))
        whole = len(scores) == len(sample.elements)
        values = {OVERALL: fmean(scores.values())} if whole else {}
        return concluded(remarks, {"skills": skills}, values=values, elements=scores)

    @classmethod
    def report(cls, scored: Iterable[Scored]) -> list[Figure]:
        return means(
            ("skill", skill, each.model, "element", score)
            for each in scored
            for skill, score in each.details.get("skills", ())
        )

    def _writing(self, sample: Sample, element: Element) -> Question:
        """Without the image, so that every output of the prompt gets the same question."""
        return Question(
            self.options["judge"],
            f"{self.options['question_instructions']}\n\n{WRITING_FORM}",
            [quoted("Prompt", sample.text), quoted("Element", element.text)],
            _read,
            SCHEMA,
            max_tokens=400,
            typical=(f"Does the image show {element.text}?", "yes"),
        )

    def _checking(self, sample: Sample, question: str, proposed: str) -> Question:
        lines = [quoted("Prompt", sample.text), quoted("Question", question)]
        text = "\n".join([*lines, f"Proposed answer: {proposed}", self.form])
        told = self.options["instructions"]
        return Question(self.options["judge"], told, [sample.image, text], yes_no=True)


def element_score(right: float, wrong: float) -> float:
    """From the probabilities of accepting the expected answer and its opposite."""
    return (right + 1 - wrong) / 2


def _read(reply: str) -> tuple[str, str]:
    found: dict[str, Any] = reply_parsing.json_object(reply)
    if not isinstance(question := found.get("question"), str) or not question.strip():
        raise Unreadable("The reply has no question.")
    return question.strip(), reply_parsing.one_of(found.get("answer"), list(OPPOSITE))
