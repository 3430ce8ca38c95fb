"""A judge chooses between two outputs, shown in both orders."""

from collections.abc import Iterable

from evaluation.judging import reply_parsing
from evaluation.judging.questions import Question
from evaluation.metrics.base import OVERALL, Dimension, Figure, Needs, Picture, Sample, Scored
from evaluation.metrics.judged import (
    JUDGE,
    REASON_LENGTH,
    Interview,
    Judged,
    concluded,
    instructions,
    means,
    remark,
    request_of,
)

INSTRUCTIONS = """\
You are shown a request to an image model, any input images that came with it, and two results, \
A and B. Say which serves the request better: first by how fully it does what was asked, then by \
how well it keeps what should carry over from the inputs, then by how well it is made. Their \
order means nothing. Call a tie only if you cannot prefer either."""
FIRST_WINS = {"A": 1.0, "B": 0.0, "tie": 0.5}


class PairwiseJudge(Judged):
    name = "pairwise-judge"
    summary = "A judge chooses between two images, in both orders"
    title = "Pairwise judge"
    in_a_paper = "ranks models by a judge's choices between two images, each shown in both orders"
    form = "End with A, B or tie in double square brackets, in the form [[verdict]]."
    needs = frozenset({Needs.RIVALS})
    dimensions = (Dimension(OVERALL, "A judge's choices in both orders", pairs="bradley-terry"),)
    takes = (JUDGE, REASON_LENGTH, instructions(INSTRUCTIONS))

    def interview(self, sample: Sample) -> Interview:
        answers = yield [
            self._question(sample, *order)
            for rival in sample.rivals.values()
            for order in ((sample.image, rival), (rival, sample.image))
        ]
        remarks, wins, verdicts = [], {}, []
        for rival, first, second in zip(sample.rivals, answers[::2], answers[1::2], strict=True):
            remarks += [
                remark("", first) | {"rival": rival, "side": "A"},
                remark("", second) | {"rival": rival, "side": "B"},
            ]
            if not (first.failure or second.failure):
                verdicts.append([first.value, second.value])
                # Verdicts that follow the side cancel out. A win and a tie make a win.
                lead = FIRST_WINS[first.value] - FIRST_WINS[second.value]
                wins[rival] = 1.0 if lead > 0 else 0.0 if lead < 0 else 0.5
        return concluded(remarks, {"rivals": list(sample.rivals), "verdicts": verdicts}, wins=wins)

    @classmethod
    def report(cls, scored: Iterable[Scored]) -> list[Figure]:
        """A fair judge picks the first image half the time, and never changes its mind."""
        pairs = [pair for each in scored for pair in each.details.get("verdicts", ())]
        shares = [("picks the first image", v == "A") for pair in pairs for v in pair if v != "tie"]
        shares += [
            ("changes its mind with the order", FIRST_WINS[one] + FIRST_WINS[other] != 1)
            for one, other in pairs
        ]
        return means(("side bias", what, "", "share", value) for what, value in shares)

    def _question(self, sample: Sample, a: Picture, b: Picture) -> Question:
        return Question(
            self.options["judge"],
            self.told(),
            [*request_of(sample), "Result A:", a, "Result B:", b],
            lambda reply: reply_parsing.one_of(
                reply_parsing.closing_brackets(reply), list(FIRST_WINS)
            ),
            pattern=reply_parsing.bracket_pattern(list(FIRST_WINS), self.options["reason_length"]),
            max_tokens=self.max_tokens,
        )
