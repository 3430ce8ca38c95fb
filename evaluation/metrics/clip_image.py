"""The cosine between two images by a dual encoder (CLIP-I: Ruiz et al., 2023)."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.linalg import norm

from evaluation.encoders import dual_encoder
from evaluation.metrics import papers
from evaluation.metrics.against import AGAINST, Against
from evaluation.metrics.base import OVERALL, Dimension, Picture, Result, Sample
from evaluation.metrics.embedded import Embedded, weights_option


class ImageCosine(Against, Embedded):
    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(options)
        self.dimensions = (Dimension(OVERALL, self.by_weights(f"The cosine with {self.target}")),)

    def pictures(self, sample: Sample) -> Sequence[Picture]:
        return [sample.image, *self.others(sample)]

    def results(self, samples: Sequence[Sample]) -> list[Result]:
        pairs = ([self.vectors[each.sha256] for each in self.pictures(s)] for s in samples)
        return [Result({OVERALL: float(a @ b / (norm(a) * norm(b)))}) for a, b in pairs]


class ClipImage(ImageCosine):
    name = "clip-image"
    summary = "How like an image is to the reference or the input in meaning, by CLIP or SigLIP"
    title, citation = "CLIP-I", papers.CLIP
    in_a_paper = "is the similarity in meaning of an image to {against}"
    takes = (AGAINST, weights_option(dual_encoder.DEFAULT, "A CLIP or SigLIP model"))
