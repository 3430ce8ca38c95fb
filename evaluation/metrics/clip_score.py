"""How well an image fits its prompt, by a dual encoder (CLIPScore: Hessel et al., 2021)."""

from collections.abc import Sequence
from typing import Any

from evaluation.encoders import dual_encoder, embeddings, weights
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
        fingerprint = weights.fingerprint(self.options["weights"])
        self.vectors = embeddings.EmbeddingStore(dual_encoder.space(self.options["weights"]))
        self.meanings: dict[str, dual_encoder.Vectors] = {}
        return self.options | {"fingerprint": fingerprint}

    def screen(self, batch: Sequence[Sample]) -> Sequence[Result | None]:
        self.vectors.recall(each.image.sha256 for each in batch)
        return super().screen(batch)

    def prepare(self, sample: Sample) -> tuple[Sample, dict[str, Any] | None]:
        if sample.image.sha256 in self.vectors:
            return sample, None
        return sample, self.encoder.inputs(sample.image.decode())

    def score(self, batch: Sequence[tuple[Sample, dict[str, Any] | None]]) -> list[Result]:
        new = {
            sample.image.sha256: inputs
            for sample, inputs in batch
            if inputs and sample.image.sha256 not in self.vectors
        }
        if new:
            self.vectors.keep(dict(zip(new, self.encoder.images(list(new.values())), strict=True)))
        texts = dict.fromkeys(sample.text for sample, _ in batch)
        self.meanings = {text: self.meanings[text] for text in texts if text in self.meanings}
        if unknown := [text for text in texts if text not in self.meanings]:
            self.meanings.update(zip(unknown, self.encoder.texts(unknown), strict=True))
        cosines = (self.vectors[s.image.sha256] @ self.meanings[s.text] for s, _ in batch)
        return [Result({OVERALL: 100 * float(cosine)}) for cosine in cosines]
