import random

import pytest

from annotation.rating import next_task
from annotation.studies import lifecycle
from tests.factories import make_benchmark


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    monkeypatch.setattr(next_task, "rng", random.Random(1))
    random.seed(1)


@pytest.fixture
def open_study(db):
    def create(protocol="pairwise", *, prompts=3, models=("alpha", "beta", "gamma"), **settings):
        benchmark = make_benchmark(prompts=prompts, models=models)
        return lifecycle.create(benchmark, protocol=protocol, **settings)

    return create
