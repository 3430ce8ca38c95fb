"""How well an image fits its prompt, by a dual encoder (CLIPScore: Hessel et al., 2021)."""

from collections.abc import Sequence
from typing import Any

from evaluation import dual_encoder, weights
from evaluation.metrics.base import OVERALL, Dimension, Metric, Option, Result, Sample


class ClipScore(Metric):
    name = "clip-score"
    summary = "How well an image fits its prompt, by CLIP or SigLIP"
    # Not cut off at 0 as in the paper: SigLIP gives a poor match a negative cosine.
    dimensions = (Dimension(OVERALL, "100 × the cosine between image and prompt"),)
    takes = (
        Option(
            "weights",
            dual_encoder.DEFAULT,
            "A CLIP or SigLIP model on the Hugging Face hub, or a folder.",
            admin_only=True,
        ),
    )

    def identity(self) -> dict[str, Any]:
        self.encoder = dual_encoder.loaded(self.options["weights"])
        return self.options | {"fingerprint": weights.fingerprint(self.options["weights"])}

    def prepare(self, sample: Sample) -> tuple[str, dict[str, Any]]:
        return sample.text, self.encoder.inputs(sample.image.decode())

    def score(self, batch: Sequence[tuple[str, dict[str, Any]]]) -> list[Result]:
        texts = list(dict.fromkeys(text for text, _ in batch))
        meanings = dict(zip(texts, self.encoder.texts(texts), strict=True))
        images = self.encoder.images([inputs for _, inputs in batch])
        return [
            Result({OVERALL: 100 * float(image @ meanings[text])})
            for (text, _), image in zip(batch, images, strict=True)
        ]
