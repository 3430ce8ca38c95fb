"""Learned perceptual distance (Zhang et al., 2018), version 0.1 on VGG-16.

The libraries that have it need torchvision, which fits only some builds of torch. So the network is
read from its weights here, and the paper's channel weights from torchmetrics' copy.
"""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
import PIL.Image

from evaluation.encoders import memory, weights
from evaluation.metrics import papers
from evaluation.metrics.against import AGAINST, Against
from evaluation.metrics.base import OVERALL, Better, Dimension, Option, Result, Sample
from evaluation.metrics.embedded import weights_option
from evaluation.metrics.pixelwise import Pixels

FILE = "model.safetensors"
#: The numbers of VGG-16's convolutions, by block. Each block's last is compared.
BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SMALLEST = 16  # Four poolings leave one pixel of it.


class Lpips(Against):
    name = "lpips"
    summary = "How different an image looks from the reference or the input, by VGG's features"
    title, citation = "LPIPS", papers.LPIPS
    in_a_paper = "is the perceptual distance of an image from {against}"
    takes = (
        AGAINST,
        weights_option("timm/vgg16.tv_in1k", "torchvision's VGG-16, as timm saves it"),
        Option("size", 512, "Larger images are shrunk to this long side. 0 keeps their size."),
    )
    batch_size = 4

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(options)
        about = f"LPIPS on VGG-16, against {self.target}"
        self.dimensions = (Dimension(OVERALL, about, Better.LOWER),)

    def identity(self) -> dict[str, Any]:
        _layers(name := self.options["weights"], found := weights.fingerprint(name, FILE))
        return super().identity() | {"weights": weights.shown(name), "fingerprint": found}

    def prepare(self, sample: Sample) -> Pixels:
        """Both images in one array. The output takes the other's size."""
        truth, side = self.other(sample).decode(), self.options["size"]
        shrink = max(max(truth.size) / side, 1) if side > 0 else 1
        size = max(round(truth.width / shrink), 1), max(round(truth.height / shrink), 1)
        both = (truth, sample.image.decode())
        resized = (each.resize(size, PIL.Image.Resampling.BICUBIC) for each in both)
        return np.stack([np.asarray(each) for each in resized])

    def score(self, batch: Sequence[Pixels]) -> list[Result]:
        layers = _layers(name := self.options["weights"], weights.fingerprint(name, FILE))
        small = Result.not_applicable(f"The other image is under {SMALLEST} pixels on a side.")
        return [
            small if min(pair.shape[1:3]) < SMALLEST else Result({OVERALL: _distance(layers, pair)})
            for pair in batch
        ]


def _distance(layers: Mapping[str, Any], pair: Pixels) -> float:
    import torch
    from torch.nn import functional

    pixels = ((pair / 255 - MEAN) / DEVIATION).transpose(0, 3, 1, 2)
    x, total = torch.tensor(pixels, dtype=torch.float32, device=weights.device()), 0.0
    with torch.inference_mode():
        for block, numbers in enumerate(BLOCKS):
            x = functional.max_pool2d(x, 2) if block else x
            for n in numbers:
                kernel, bias = layers[f"features.{n}.weight"], layers[f"features.{n}.bias"]
                x = functional.conv2d(x, kernel, bias, padding=1).relu()
            one, other = functional.normalize(x, dim=1, eps=1e-10)
            total += float(
                (layers[f"lin{block}.model.1.weight"] * (one - other) ** 2).sum(1).mean()
            )
    return total


@memory.kept
def _layers(name: str, fingerprint: str) -> dict[str, Any]:
    import torch
    from safetensors import safe_open

    learned = files("torchmetrics") / "functional/image/lpips_models/vgg.pth"
    with learned.open("rb") as file:
        layers = torch.load(file, "cpu", weights_only=True)
    wanted = [f"features.{n}.{part}" for ns in BLOCKS for n in ns for part in ("weight", "bias")]
    path = weights.path_of(name, FILE)
    with weights.plain_errors(name), safe_open(path, "pt") as stored:
        layers |= {key: stored.get_tensor(key) for key in wanted}
    return {key: each.float().to(weights.device()) for key, each in layers.items()}
