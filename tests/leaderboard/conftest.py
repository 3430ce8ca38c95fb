import pytest

from tests.factories import make_benchmark
from tests.leaderboard.labels import judged_benchmark


@pytest.fixture
def shapes(db):
    """Three models and three prompts, with no observation."""
    return make_benchmark()


@pytest.fixture
def judged(db):
    return judged_benchmark()


@pytest.fixture
def board(cli):
    """The rows of `board --format json`, by model and in their order."""

    def rows(name, *flags):
        found = cli("board", "shapes", "--board", name, "--format", "json", *flags).json
        return {row["model"]: row for row in found["rows"]}

    return rows
