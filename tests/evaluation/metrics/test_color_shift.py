import numpy as np
import pytest
from scipy.stats import wasserstein_distance

from evaluation.metrics.base import Picture
from evaluation.metrics.color_shift import LEVELS, histograms, shift
from tests.factories import png


def between(before, after):
    return shift(*(histograms(Picture("", lambda c=color: png(c))) for color in (before, after)))


def test_the_same_image_has_no_shift():
    assert set(between((90, 120, 30), (90, 120, 30)).values.values()) == {0}


def test_a_warm_tint():
    values = between((100, 100, 100), (130, 115, 100)).values
    assert values == pytest.approx({"overall": 15, "red": 30, "green": 15, "blue": 0})


def test_the_distance_is_scipys():
    before, after = np.random.default_rng(0).integers(0, 99, (2, 3, len(LEVELS)))
    pairs = zip(before, after, strict=True)
    expected = np.mean([wasserstein_distance(LEVELS, LEVELS, a, b) for a, b in pairs])
    assert shift(before, after).values["overall"] == pytest.approx(expected)


def test_an_image_that_is_all_clipped_is_not_scored():
    assert between((100, 100, 100), (255, 255, 255)).state == "not-applicable"


@pytest.mark.once
def test_real_edits(shared, cli):
    cli("import", shared / "echo-edit", "--benchmark", "echo")
    assert cli("evaluate", "echo", "--metric", "color-shift", "--wait").code == 0
    rows = cli("board", "echo", "--board", "color-shift", "--format", "json").json["rows"]
    scores = [row["score"] for row in rows]
    assert len(rows) == 8 and sum(row["n"] for row in rows) == 22
    assert scores == sorted(scores) and 0 < scores[0] < scores[-1] < 128
