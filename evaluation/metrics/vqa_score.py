"""The probability that a judge says an image shows its prompt (VQAScore: Lin et al., 2024)."""

from evaluation.judging.questions import Question, quoted
from evaluation.metrics import papers
from evaluation.metrics.base import OVERALL, Dimension, Picture, Sample
from evaluation.metrics.judged import JUDGE, Interview, Judged, concluded, instructions, remark

INSTRUCTIONS = "You check whether an image shows everything that a description says."


class VqaScore(Judged):
    name = "vqa-score"
    summary = "The probability that a judge says an image shows its prompt"
    title, citation = "VQAScore", papers.VQA_SCORE
    in_a_paper = "is the probability of the answer that an image shows its prompt"
    is_published = True
    form = "Does the image show this? Answer yes or no."
    dimensions = (Dimension(OVERALL, "The probability of yes against no"),)
    takes = (JUDGE, instructions(INSTRUCTIONS))

    def interview(self, sample: Sample) -> Interview:
        judge, told = self.options["judge"], self.options["instructions"]
        parts: list[str | Picture] = [sample.image, quoted("Description", sample.text), self.form]
        (answer,) = yield [Question(judge, told, parts, yes_no=True)]
        if answer.failure:
            return concluded([remark(judge, answer)])
        said = remark(judge, answer, f"{answer.value:.3f}", f"Its first word: {answer.text}")
        return concluded([said], values={OVERALL: answer.value})
