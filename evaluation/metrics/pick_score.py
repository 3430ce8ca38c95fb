"""A reward model of CLIP's form, tuned on people's choices (PickScore: Kirstain et al., 2023)."""

from collections.abc import Mapping
from typing import Any

from evaluation.metrics import papers
from evaluation.metrics.base import OVERALL, Dimension
from evaluation.metrics.clip_score import PromptCosine
from evaluation.metrics.embedded import weights_option


class PickScore(PromptCosine):
    name = "pick-score"
    summary = "How much people would like an image for its prompt, by a reward model"
    title, citation = "PickScore", papers.PICK_SCORE
    in_a_paper = (
        "is a reward model's estimate of how much people would like an image for its prompt"
    )
    takes = (weights_option("yuvalkirstain/PickScore_v1", "A reward model of CLIP's form"),)

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(options)
        about = self.by_weights("The reward model's logit for image and prompt")
        self.dimensions = (Dimension(OVERALL, about),)

    def value(self, cosine: float) -> float:
        return float(self.encoder.model.logit_scale.detach().exp()) * cosine
