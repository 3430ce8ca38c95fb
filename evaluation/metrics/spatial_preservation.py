"""Whether things stayed where they were, by DINO's self-similarity (ECHO: Ge, Luo et al., 2025)."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from evaluation.encoders import memory, weights
from evaluation.metrics import papers
from evaluation.metrics.assignment import ASSIGNING, Assigned
from evaluation.metrics.base import OVERALL, Better, Dimension, Needs, Option, Result, Sample
from imagejury.core.errors import UserError

SIZE = 224
MEAN, SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # ImageNet.

Floats = NDArray[np.float32]
Prepared = tuple[Sample, dict[str, Floats]]  # With its images' pixels, by hash.


class SpatialPreservation(Assigned):
    name = "spatial-preservation"
    summary = "Whether an edit left things where they were"
    title, citation = "Spatial preservation", papers.ECHO
    in_a_paper = "compares the layout of an edit with that of its input"
    revision = 2
    needs = frozenset({Needs.INPUT_IMAGE})
    dimensions = (
        Dimension(
            OVERALL,
            "The mean squared difference between the self-similarities of input and output",
            Better.LOWER,
        ),
    )
    takes = (
        Option("weights", "facebook/dino-vits16", "A DINO model on the hub, or a folder.", True),
        *ASSIGNING,
    )
    batch_size = 8

    def identity(self) -> dict[str, Any]:
        fingerprint = weights.fingerprint(self.options["weights"])
        self.dino = _loaded(self.options["weights"], fingerprint)
        self.grams: dict[str, Floats] = {}
        return self.options | {"fingerprint": fingerprint}

    def prepare(self, sample: Sample) -> Prepared:
        pictures = *sample.inputs, sample.image
        return sample, {each.sha256: pixels(each.decode()) for each in pictures}

    def score(self, batch: Sequence[Prepared]) -> list[Result]:
        images = {key: image for *_, own in batch for key, image in own.items()}
        # A matrix is as large as its image, so none is stored. A prompt's outputs come in a row,
        # which lets its input's last from batch to batch.
        self.grams = {key: self.grams[key] for key in images if key in self.grams}
        if new := [key for key in images if key not in self.grams]:
            self.grams.update(zip(new, self.dino.grams([images[k] for k in new]), strict=True))
        return [Result({OVERALL: self._difference(sample)}) for sample, _ in batch]

    def _difference(self, sample: Sample) -> float:
        """Of several inputs, that from the one which the output is least like."""
        after = self.grams[sample.image.sha256]
        return max(float(np.mean((self.grams[each.sha256] - after) ** 2)) for each in sample.inputs)


class _Reached(Exception):
    """Ends the forward pass: nothing after the last keys is needed."""


class Dino:
    def __init__(self, name: str) -> None:
        import torch
        from transformers import AutoModel

        self.device = weights.device()
        self.model = weights.load(AutoModel, name, dtype=torch.float32).to(self.device).eval()
        keys = [m for path, m in self.model.named_modules() if path.endswith((".key", ".k_proj"))]
        if not keys or self.model.main_input_name != "pixel_values":
            raise UserError(f'"{name}" is no vision transformer such as DINO.')
        self.last_keys = keys[-1]

    def grams(self, images: Sequence[Floats]) -> Floats:
        """The cosines between the keys of every two tokens, the class token included."""
        import torch

        found = []

        def take(module: Any, inputs: Any, keys: Any) -> None:
            found.append(torch.nn.functional.normalize(keys, dim=-1))
            raise _Reached

        with torch.inference_mode(), self.last_keys.register_forward_hook(take):
            with suppress(_Reached):
                self.model(pixel_values=torch.from_numpy(np.stack(images)).to(self.device))
            return np.asarray((found[0] @ found[0].mT).cpu())


def pixels(image: PIL.Image.Image) -> Floats:
    """Squeezed to a square, so that images of any two shapes have the same tokens."""
    small = image.resize((SIZE, SIZE), PIL.Image.Resampling.BILINEAR)
    return np.asarray(((np.asarray(small, np.float32) / 255 - MEAN) / SPREAD).transpose(2, 0, 1))


@memory.kept
def _loaded(name: str, fingerprint: str) -> Dino:
    return Dino(name)
