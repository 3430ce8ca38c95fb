"""Several judges' scores of 1-10, turned into a win rate (ECHO: Ge, Luo et al., 2025)."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from evaluation.judging import reply_parsing
from evaluation.judging.questions import Question
from evaluation.metrics import papers
from evaluation.metrics.base import OVERALL, Dimension, Option, Picture, Sample
from evaluation.metrics.judged import (
    REASON_LENGTH,
    Interview,
    Judged,
    concluded,
    instructions,
    remark,
    request_of,
)
from imagejury.core import judge_names
from imagejury.core.errors import UserError

INSTRUCTIONS = """\
You are shown a request to an image model, any input images that came with it, and the model's \
result. Weigh three things.
Following the prompt: is everything that was asked for there, and nothing against it?
Fidelity to the inputs: are the people, things and details that should carry over still the same?
Realism and aesthetics: is the result well made and free of artefacts, for the style asked for?
A score of 1 is a result of no use, 5 one with clear faults, and 10 one that could not be better."""
SHORT_SIDE = 512
SCORES = [str(n) for n in range(1, 11)]


class AutoEval(Judged):
    name = "autoeval"
    summary = "ECHO: judges score each image 1–10, and their majority gives a win rate"
    title, citation = "ECHO win rate", papers.ECHO
    in_a_paper = "is the share of comparisons that a model wins, by judges' scores from 1 to 10"
    revision = 2
    is_published = True
    form = "End with a whole number from 1 to 10 in double square brackets, in the form [[n]]."
    takes: ClassVar[Sequence[Option]] = (
        Option("judge", "", "The judges, with commas between. The first breaks ties."),
        REASON_LENGTH,
        instructions(INSTRUCTIONS),
    )

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(options)
        if not self.judges():
            raise UserError("Name at least one judge.")
        self.options["judge"] = ",".join(self.judges())
        self.dimensions = (
            Dimension(OVERALL, "Pairs of outputs, by the judges' majority", pairs="win-rate"),
            *(
                Dimension(judges_dimension(name), f"The score of {name}, 1–10", range=(1, 10))
                for name in self.judges()
            ),
        )

    def default_judge(self) -> str:
        return ",".join(judge_names.names()[:-1]) or judge_names.LOCAL

    def judges(self) -> list[str]:
        return list(dict.fromkeys(self.options["judge"].replace(",", " ").split()))

    def interview(self, sample: Sample) -> Interview:
        parts = as_echo_shows([*request_of(sample), "Result:", sample.image])
        pattern = reply_parsing.bracket_pattern(SCORES, self.options["reason_length"])
        answers = yield [
            Question(name, self.told(), parts, _read, pattern=pattern, max_tokens=self.max_tokens)
            for name in self.judges()
        ]
        said = dict(zip(self.judges(), answers, strict=True))
        return concluded(
            [remark(name, answer) for name, answer in said.items()],
            values={judges_dimension(name): a.value for name, a in said.items() if not a.failure},
        )

    def compare(self, one: Mapping[str, float], other: Mapping[str, float]) -> float | None:
        """Among the judges that scored both. Where the counts are equal, the first one decides."""
        shared = [
            name for name in map(judges_dimension, self.judges()) if name in one and name in other
        ]
        signs = [_sign(one[name] - other[name]) for name in shared]
        return ((_sign(sum(signs)) or signs[0]) + 1) / 2 if signs else None


def as_echo_shows(parts: list[str | Picture]) -> list[str | Picture]:
    return [each if isinstance(each, str) else each.with_short_side(SHORT_SIDE) for each in parts]


def judges_dimension(judge: str) -> str:
    return f"by-{judge}"


def _read(reply: str) -> int:
    return reply_parsing.whole_number(reply_parsing.closing_brackets(reply), 1, 10)


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)
