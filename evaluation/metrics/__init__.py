"""The metrics by name: ours, and those of the entry point group `imagejury.metrics`."""

from functools import cache
from importlib.metadata import entry_points

from evaluation.metrics.autoeval import AutoEval
from evaluation.metrics.base import Metric
from evaluation.metrics.clip_score import ClipScore
from evaluation.metrics.color_shift import ColorShift
from evaluation.metrics.face_identity import FaceIdentity
from evaluation.metrics.fga import Fga
from evaluation.metrics.kris import Kris
from evaluation.metrics.pairwise_judge import PairwiseJudge
from evaluation.metrics.pn_vqa import PnVqa
from evaluation.metrics.spatial_preservation import SpatialPreservation
from evaluation.metrics.text_rendering import TextRendering
from evaluation.metrics.vqa_score import VqaScore
from imagejury.core.errors import UserError

BUILT_IN = (
    AutoEval,
    Kris,
    PnVqa,
    VqaScore,
    PairwiseJudge,
    TextRendering,
    ClipScore,
    ColorShift,
    FaceIdentity,
    SpatialPreservation,
    Fga,
)


@cache
def known() -> dict[str, type[Metric]]:
    added = [entry.load() for entry in entry_points(group="imagejury.metrics")]
    return {metric.name: metric for metric in (*BUILT_IN, *added)}


def named(name: str) -> type[Metric]:
    if name not in known():
        raise UserError(f'There is no metric "{name}". Known: {", ".join(known())}.')
    return known()[name]
