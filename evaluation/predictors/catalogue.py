"""The predictors by name."""

from benchmarks.files.findings import quoted
from evaluation.predictors.base import Predictor
from evaluation.predictors.bert import Bert
from evaluation.predictors.image_heads import Clip, CorrelationCnn
from evaluation.predictors.kernels import Best, Fast, Ngrams
from evaluation.predictors.linguistic import COUNTS, Linguistic, Synsets
from evaluation.predictors.result_lists import QueryDrift, ScoreVariation
from evaluation.predictors.word_graphs import NeuralEmbeddings
from imagejury.core.errors import UserError

_OF_TEXT = (Ngrams, Fast, Best, Bert, NeuralEmbeddings, Linguistic, *COUNTS, Synsets)
_EVERY: list[type[Predictor]] = [*_OF_TEXT, Clip, CorrelationCnn, ScoreVariation, QueryDrift]
KNOWN = {each.name: each for each in _EVERY}


def named(name: str) -> type[Predictor]:
    if name not in KNOWN:
        raise UserError(f"There is no predictor {quoted(name)}. Known: {', '.join(KNOWN)}.")
    return KNOWN[name]
