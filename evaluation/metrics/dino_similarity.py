"""The cosine between two images' class tokens (DINO score: Ruiz et al., 2023)."""

from typing import Any

from evaluation.encoders import dino
from evaluation.metrics import papers
from evaluation.metrics.against import AGAINST
from evaluation.metrics.base import Option
from evaluation.metrics.clip_image import ImageCosine
from evaluation.metrics.embedded import weights_option


class DinoSimilarity(ImageCosine):
    name = "dino-similarity"
    summary = "Whether an image shows the same things as the reference or the input, by DINOv2"
    title, citation = "DINO similarity", papers.DINO
    in_a_paper = "is the cosine between the features of an image and of {against}"
    family = dino
    takes = (
        AGAINST,
        weights_option(dino.DEFAULT, "A DINO or DINOv2 model"),
        Option("crop", False, "Resize to 256 pixels and take the middle 224, as papers do."),
    )

    @property
    def preparation(self) -> dict[str, Any]:
        return {"cropped": True} if self.options["crop"] else {}

    def identity(self) -> dict[str, Any]:
        return {name: x for name, x in super().identity().items() if name != "crop" or x}
