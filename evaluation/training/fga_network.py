"""FGA-BLIP2 (Han et al., 2024): one matching head scores the whole image and each token."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaluation.pictures import Picture

LOW, HIGH = 1.0, 5.0
ELEMENT_WEIGHT = MASK_WEIGHT = 0.1


@dataclass(frozen=True)
class Pair:
    text: str
    image: Picture
    elements: Sequence[str] = ()


@dataclass(frozen=True)
class Labelled:
    pair: Pair
    prompt: int
    overall: float  # From LOW to HIGH.
    elements: Sequence[float | None] = ()  # The share of raters who saw each, if they were asked.
    weight: float = 1.0


@dataclass(frozen=True)
class Prediction:
    overall: float
    elements: list[float | None]  # None for an element that has no token in the prompt.


class Backbone:
    """Reads an image with learned queries, together with the prompt's tokens.

    `module` holds all that is learned, with `match` (two logits) and `mask` (one) among it.
    """

    module: Any

    def tokens(self, text: str, *, special: bool = True) -> list[int]:
        raise NotImplementedError

    def read(self, pairs: Sequence[Pair]) -> tuple[Any, Any]:
        """The states of the queries and of the tokens, padded on the right."""
        raise NotImplementedError

    def calibrate(self, pairs: Sequence[Pair]) -> None:
        """Called with some training pairs before the first step."""

    def baseline(self, pairs: Sequence[Pair]) -> list[float] | None:
        """`clip-score` with the same weights, if they are a dual encoder's."""
        return None


def mask_head(width: int) -> Any:
    from torch import nn

    return nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 1))


def locate(element: Sequence[int], prompt: Sequence[int]) -> list[int]:
    """Where the element's tokens stand in a row or, failing that, wherever any of them stands."""
    for start in range(len(prompt) - len(element) + 1):
        if list(prompt[start : start + len(element)]) == list(element):
            return list(range(start, start + len(element)))
    return [place for place, token in enumerate(prompt) if token in element]


def element_positions(backbone: Backbone, pair: Pair) -> list[list[int]]:
    prompt = backbone.tokens(pair.text)
    return [locate(backbone.tokens(each, special=False), prompt) for each in pair.elements]


def forward(backbone: Backbone, pairs: Sequence[Pair]) -> tuple[Any, Any, Any]:
    """The overall scores, each token's score, and each token's chance of being in an element."""
    queries, tokens = backbone.read(pairs)
    match, mask = backbone.module["match"], backbone.module["mask"]
    overall = LOW + (HIGH - LOW) * match(queries).softmax(-1)[..., 1].mean(1)
    return overall, match(tokens).softmax(-1)[..., 1], mask(tokens)[..., 0].sigmoid()


def loss(backbone: Backbone, batch: Sequence[Labelled]) -> Any:
    """The weighted mean of: L1 overall + 0.1 × L1 on elements' tokens + 0.1 × L1 on the mask."""
    overall, scores, mask = forward(backbone, [each.pair for each in batch])
    wanted, labelled, inside, real = np.zeros((4, *scores.shape), dtype=np.float32)
    for row, each in enumerate(batch):
        real[row, : len(backbone.tokens(each.pair.text))] = bool(each.pair.elements)
        for where, value in zip(element_positions(backbone, each.pair), each.elements, strict=True):
            inside[row, where] = 1
            if value is not None:
                wanted[row, where], labelled[row, where] = value, 1

    def mean_distance(predicted: Any, truth: Any, counted: Any) -> Any:
        counted = predicted.new_tensor(counted)
        return ((predicted - predicted.new_tensor(truth)).abs() * counted).sum(1) / counted.sum(
            1
        ).clamp(1)

    each_loss = (
        (overall - overall.new_tensor([each.overall for each in batch])).abs()
        + ELEMENT_WEIGHT * mean_distance(scores, wanted, labelled)
        + MASK_WEIGHT * mean_distance(mask, inside, real)
    )
    return (each_loss * overall.new_tensor([each.weight for each in batch])).mean()


def predict(backbone: Backbone, pairs: Sequence[Pair], batch: int = 16) -> list[Prediction]:
    """Score each pair overall and by element, without gradients."""
    import torch

    backbone.module.eval()
    found = []
    for start in range(0, len(pairs), batch):
        some = pairs[start : start + batch]
        with torch.no_grad():
            overall, scores, _ = forward(backbone, some)
        for pair, value, row in zip(some, overall.tolist(), scores.cpu().numpy(), strict=True):
            elements = [
                float(row[at].mean()) if at else None for at in element_positions(backbone, pair)
            ]
            found.append(Prediction(value, elements))
    return found
