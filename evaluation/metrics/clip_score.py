"""How well an image fits its prompt, by a dual encoder (CLIPScore: Hessel et al., 2021)."""

from collections.abc import Mapping, Sequence
from typing import Any

from evaluation.encoders import dual_encoder
from evaluation.metrics import papers
from evaluation.metrics.base import OVERALL, Dimension, Option, Result, Sample
from evaluation.metrics.embedded import Embedded, weights_option

PUBLISHED_WEIGHTS, PREFIX, SCALE = "openai/clip-vit-base-patch32", "A photo depicts ", 2.5


class PromptCosine(Embedded):
    """A function of the cosine between an image and its prompt."""

    def identity(self) -> dict[str, Any]:
        self.meanings: dict[str, dual_encoder.Vectors] = {}
        return super().identity()

    def caption(self, text: str) -> str:
        return text

    def value(self, cosine: float) -> float:
        raise NotImplementedError

    def results(self, samples: Sequence[Sample]) -> list[Result]:
        texts = dict.fromkeys(sample.text for sample in samples)
        self.meanings = {text: self.meanings[text] for text in texts if text in self.meanings}
        if unknown := [text for text in texts if text not in self.meanings]:
            vectors = self.encoder.texts([self.caption(text) for text in unknown])
            self.meanings.update(zip(unknown, vectors, strict=True))
        cosines = (self.vectors[s.image.sha256] @ self.meanings[s.text] for s in samples)
        return [Result({OVERALL: self.value(float(cosine))}) for cosine in cosines]


class ClipScore(PromptCosine):
    name = "clip-score"
    summary = "How well an image fits its prompt, by CLIP or SigLIP"
    title, citation = "CLIP score", papers.CLIP_SCORE
    in_a_paper = "is the scaled cosine between an image and its prompt"
    takes = (
        weights_option(dual_encoder.DEFAULT, "A CLIP or SigLIP model"),
        Option(
            "published",
            False,
            "yes gives the CLIPScore of papers, by CLIP ViT-B/32 unless other weights are named.",
        ),
    )

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(options)
        about = self.by_weights("100 × the cosine between image and prompt")
        if self.options["published"]:
            about = self.by_weights("CLIPScore: 2.5 × the cosine, cut off at 0")
        if "siglip" in self.weights.lower():
            about += ". SigLIP's figures are not comparable with the CLIPScore of papers"
        self.dimensions = (Dimension(OVERALL, about),)

    @property
    def weights(self) -> str:
        unnamed = self.options["published"] and self.options["weights"] == dual_encoder.DEFAULT
        return PUBLISHED_WEIGHTS if unnamed else super().weights

    def identity(self) -> dict[str, Any]:
        found = super().identity() | {"weights": self.weights}
        # Left out where it is off, so that scores from before the setting keep their version.
        return {name: value for name, value in found.items() if name != "published" or value}

    def caption(self, text: str) -> str:
        return PREFIX + text if self.options["published"] else text

    def value(self, cosine: float) -> float:
        # By default it is not cut off at 0, because SigLIP gives a poor match a negative cosine.
        return SCALE * max(cosine, 0) if self.options["published"] else 100 * cosine
