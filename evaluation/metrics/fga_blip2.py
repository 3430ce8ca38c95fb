"""EvalMuse's own evaluator, from its published checkpoint (Han et al., 2024)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evaluation.encoders import memory, weights
from evaluation.metrics import papers
from evaluation.metrics.base import OVERALL, Dimension, Metric, Option, Result, Sample
from evaluation.training import backbones, fga_network, lavis_checkpoints
from imagejury.core.errors import UserError


class FgaBlip2(Metric):
    name = "fga-blip2"
    summary = "EvalMuse's published evaluator, from its file fga_blip2.pth"
    title, citation = "FGA-BLIP2", papers.EVALMUSE
    in_a_paper = "is the alignment that the published evaluator predicts"
    dimensions = (Dimension(OVERALL, "FGA-BLIP2's score of alignment, 1–5"),)
    takes = (
        Option("checkpoint", "", "The path of fga_blip2.pth on the worker.", admin_only=True),
        Option("weights", backbones.BLIP2_COCO, "The BLIP-2 that it was trained from.", True),
    )

    def identity(self) -> dict[str, Any]:
        file = Path(self.options["checkpoint"]).expanduser()
        if not file.is_file():
            raise UserError("Set checkpoint to the path of EvalMuse's fga_blip2.pth on the worker.")
        fingerprint = f"{weights.fingerprint(self.options['weights'])} {weights.file_hash(file)}"
        self.backbone = _loaded(self.options["weights"], file, fingerprint)
        return self.options | {"checkpoint": file.name, "fingerprint": fingerprint}

    def facts(self) -> dict[str, str]:
        return {"scorer": self.name}

    def prepare(self, sample: Sample) -> Sample:
        sample.image.decode()  # Here a bad image fails alone, and not with its batch.
        return sample

    def score(self, batch: Sequence[Sample]) -> list[Result]:
        pairs = [
            fga_network.Pair(s.text, s.image, [each.text for each in s.elements]) for s in batch
        ]
        return [
            Result(
                {OVERALL: said.overall},
                {e.id: v or 0.0 for e, v in zip(sample.elements, said.elements, strict=True)},
            )
            for sample, said in zip(batch, fga_network.predict(self.backbone, pairs), strict=True)
        ]


@memory.kept
def _loaded(pretrained: str, file: Path, fingerprint: str) -> backbones.Blip2Backbone:
    backbone = backbones.Blip2Backbone(pretrained, own_tower=True)
    lavis_checkpoints.load(file, backbone.model, backbone.module["mask"])
    # The checkpoint changes the vision tower's last layer, and so the features that are cached.
    backbone.fingerprint = fingerprint
    return backbone
