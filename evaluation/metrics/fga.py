"""A trained FGA-BLIP2 evaluator as a metric."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evaluation.encoders import memory, weights
from evaluation.metrics import papers
from evaluation.metrics.base import OVERALL, Dimension, Metric, Option, Result, Sample
from evaluation.training import array_store, backbones, fga_network, gradient_descent, splits
from imagejury.core.errors import UserError

SEEN = "The evaluator learned from this prompt, or was tuned on it."


class Fga(Metric):
    name = "fga"
    summary = "An evaluator that was trained here on human scores (FGA-BLIP2)"
    title, citation = "FGA", papers.EVALMUSE
    in_a_paper = "is the alignment that an evaluator predicts, which we trained on human scores"
    dimensions = (Dimension(OVERALL, "The score that people would give, on their scale"),)
    # Names are the whole site's, and an evaluator may have learned from a private benchmark.
    takes = (Option("evaluator", "", "The name of a trained evaluator.", admin_only=True),)

    def identity(self) -> dict[str, Any]:
        from evaluation.training import (
            evaluators,
        )  # It loads SciPy, which listing metrics need not.

        found = evaluators.named(str(self.options["evaluator"]))
        if not found.file:
            raise UserError(f"The evaluator {found.name} has not finished training.")
        if weights.fingerprint(found.weights) != found.card["fingerprint"]:
            raise UserError(f"{found.weights} has changed since {found.name} was trained on it.")
        self.backbone = _loaded(
            found.backbone, found.weights, found.file, "revision" not in found.card
        )
        self.seen, self.card = set(found.seen), found.card
        return self.options | {"file": found.file, "card": found.card}

    def screen(self, batch: Sequence[Sample]) -> list[Result | None]:
        seen = Result.not_applicable(SEEN)
        return [seen if splits.text_hash(each.text) in self.seen else None for each in batch]

    def prepare(self, sample: Sample) -> Sample:
        sample.image.decode()  # Here a bad image fails alone, and not with its batch.
        return sample

    def score(self, batch: Sequence[Sample]) -> list[Result]:
        pairs = [
            fga_network.Pair(s.text, s.image, [each.text for each in s.elements]) for s in batch
        ]
        learned_elements, results = self.card["splits"][splits.TRAIN]["elements"], []
        for sample, said in zip(batch, fga_network.predict(self.backbone, pairs), strict=True):
            value = float(
                np.interp(said.overall, (fga_network.LOW, fga_network.HIGH), self.card["scale"])
            )
            elements = {
                element.id: score
                for element, score in zip(sample.elements, said.elements, strict=True)
                if score is not None and learned_elements
            }
            results.append(Result({OVERALL: value}, elements))
        return results


@memory.kept
def _loaded(kind: str, pretrained: str, file: str, early: bool) -> fga_network.Backbone:
    backbone = backbones.build(kind, pretrained, early=early)
    # The mask's head serves only in training, and an early evaluator's has another shape.
    learned = {k: v for k, v in array_store.load(file).items() if not k.startswith("mask.")}
    gradient_descent.restore(backbone.module, learned)
    return backbone
