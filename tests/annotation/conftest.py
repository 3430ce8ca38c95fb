import random

import pytest

from annotation import choosing, studies
from tests.factories import make_benchmark


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    monkeypatch.setattr(choosing, "rng", random.Random(1))
    random.seed(1)


@pytest.fixture
def open_study(db):
    def create(protocol="pairwise", *, prompts=3, models=("alpha", "beta", "gamma"), **settings):
        benchmark = make_benchmark(prompts=prompts, models=models)
        return studies.create(benchmark, protocol=protocol, **settings)

    return create
