"""What the metrics that ask a judge have in common."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, ClassVar

from evaluation.judging.questions import Answer, Question, quoted
from evaluation.metrics.base import Figure, Metric, Option, Picture, Result, Sample
from imagejury.core import judge_names

Interview = Generator[list[Question], list[Answer], Result]

OWN_WORDS = "Its judge is asked in imagejury's own words, and not in the paper's."
JUDGE = Option("judge", "", "The judge to ask.")
REASON_LENGTH = Option("reason_length", 1200, "The most characters of a judge's reasons.", least=1)


class Judged(Metric):
    """Each sample is an interview. Those of a batch go side by side, a round at a time."""

    #: What the judge is told about the form of its reply, whatever its instructions are.
    form: ClassVar[str] = ""
    #: Whether papers report a metric of this name.
    is_published: ClassVar[bool] = False
    needs_model_libraries = False  # A judge that runs in the worker asks for them itself.

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(options)
        self.options["judge"] = self.options["judge"] or self.default_judge()

    def default_judge(self) -> str:
        return judge_names.names()[0]

    def judges(self) -> list[str]:
        return [self.options["judge"], *super().judges()]

    def identity(self) -> dict[str, Any]:
        return super().identity() | ({"form": self.form} if self.form else {})

    def facts(self) -> dict[str, str]:
        return {"differs": OWN_WORDS} if self.is_published else {}

    def interview(self, sample: Sample) -> Interview:
        """Yields questions, is sent their answers, and in the end returns the result."""
        raise NotImplementedError

    def score(self, batch: Sequence[Sample]) -> list[Result]:
        going = dict(enumerate(map(self.interview, batch)))
        results: dict[int, Result] = {}
        answers: dict[int, Any] = dict.fromkeys(going)
        while answers:
            asked = {}
            for i, given in answers.items():
                try:
                    asked[i] = going[i].send(given)
                except StopIteration as end:
                    results[i] = end.value
            got = iter(self.session.ask([each for some in asked.values() for each in some]))
            answers = {i: [next(got) for _ in some] for i, some in asked.items()}
        return [results[i] for i in going]

    def told(self, rubric: str = "", form: str = "") -> str:
        length = self.options["reason_length"]
        brief = f"Keep reasons within {length} characters."
        return f"{rubric or self.options['instructions']}\n\n{brief} {form or self.form}"

    @property
    def max_tokens(self) -> int:
        """With room for a judge that cannot be held to the length."""
        return int(self.options["reason_length"]) + 300


def instructions(text: str, name: str = "instructions", about: str = "") -> Option:
    return Option(name, text, about or "What the judge is told.", admin_only=True, long=True)


def request_of(sample: Sample) -> list[str | Picture]:
    """The prompt, then its input images, numbered if there are several."""
    parts: list[str | Picture] = [quoted("Prompt", sample.text)]
    for number, picture in enumerate(sample.inputs, 1):
        parts += [f"Input image {number}:" if len(sample.inputs) > 1 else "Input image:", picture]
    return parts


def remark(label: str, answer: Answer, verdict: object = None, text: str | None = None) -> Any:
    """An entry of `details["remarks"]`, which an output's page shows beside the image."""
    if answer.failure:
        return {"label": label, "failure": answer.failure, "text": answer.text}
    shown = str(answer.value if verdict is None else verdict)
    return {"label": label, "verdict": shown, "text": answer.text if text is None else text}


def concluded(remarks: list[Any], details: Mapping[str, Any] | None = None, **more: Any) -> Result:
    """A failure if any remark is one."""
    faults = " ".join(dict.fromkeys(each["failure"] for each in remarks if "failure" in each))
    state = "failed" if faults else "ok"
    return Result(
        reason=faults, details={"remarks": remarks, **(details or {})}, state=state, **more
    )


def means(cells: Iterable[tuple[str, str, str, str, float]]) -> list[Figure]:
    """Each cell is (by, group, model, dimension, value)."""
    values = defaultdict(list)
    for by, group, model, dimension, value in cells:
        values[by, group, model, dimension].append(value)
    return [Figure(*key, fmean(own), len(own)) for key, own in values.items()]
