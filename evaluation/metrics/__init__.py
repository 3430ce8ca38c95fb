"""The metrics by name: ours, and those of the entry point group `imagejury.metrics`."""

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
from imagejury.core.plugins import Plugins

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

_METRICS = Plugins[Metric]("metric", Metric, BUILT_IN)
known, named = _METRICS.known, _METRICS.named
