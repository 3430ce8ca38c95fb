"""Public pages of 10,000 prompts and 30 models, on SQLite: python -m tests.perf.public_pages

Each is timed when first asked for, and as the median of five more times. Then 16 visitors ask for
pages that nobody has, while `/healthz` and a rater's image are timed.
"""

import statistics
import threading
import time
from itertools import permutations

import httpx
import numpy as np

from leaderboard.boards import refresh
from tests.perf.stand import embedded_install, large_benchmark
from tests.processes import environment, eventually, serving

PROMPTS, MODELS, VOTES = 10_000, 30, 200_000
BASE = "/benchmarks/large/"
PAGES = [
    *("", "gallery/", "gallery/grid/", "gallery/grid/?differ=ratings", "models/model-3/"),
    *("about/", "prompts/", "prompts.csv", "prompts.zip"),
    *("versions/", "submissions/", "metrics/", "difficulty/"),
]
OF_A_BOARD = [
    *("", "compare/", "compare/?order=difference&page=9", "pairs/", "strengths/", "hardest/"),
    *("history/", "embed/", *(f"board.{form}" for form in ("csv", "json", "tex", "svg", "pdf"))),
]


def fill():
    from benchmarks import observations
    from benchmarks.models import Output, Preference, Prompt, Score
    from imagejury.core import bulk_rows
    from tests.leaderboard.labels import observer, source

    benchmark, rng = large_benchmark("large", PROMPTS, MODELS), np.random.default_rng(0)
    rows = np.array(Output.objects.order_by("prompt", "model").values_list("pk", "prompt", "model"))
    prompts, models = np.unique(rows[:, 1]), np.unique(rows[:, 2])
    for k in range(4):
        benchmark.categories.create(name=f"kind {k}").prompts.set(prompts[k::4].tolist())
    raters = [observer(benchmark, f"r{k}").pk for k in range(20)]
    votes, ratings = source(benchmark).pk, source(benchmark, "ratings").pk
    common = ["source_id", "observer_id", "dimension", "active"]
    values = (rng.normal(3, 1, len(rows)) + rows[:, 2] / MODELS).round().tolist()
    scores = zip(rows[:, 0].tolist(), values, strict=True)
    bulk_rows.insert(
        Score,
        [*common, "output_id", "value", "state"],
        [(ratings, raters[pk % 20], "overall", True, pk, value, "ok") for pk, value in scores],
    )
    a = rng.integers(MODELS, size=VOTES)
    b = (a + rng.integers(1, MODELS, size=VOTES)) % MODELS
    outcome = np.where(rng.random(VOTES) < 0.5 + (a - b) / 100, "a", "b")
    columns = (rng.choice(raters, VOTES), rng.choice(prompts, VOTES), models[a], models[b], outcome)
    bulk_rows.insert(
        Preference,
        [*common, "prompt_id", "model_a_id", "model_b_id", "outcome", "category"],
        [
            (votes, r, "overall", True, *rest, "")
            for r, *rest in zip(*(c.tolist() for c in columns), strict=True)
        ],
    )
    bulk_rows.analyse(Prompt, Output, Score, Preference)
    observations.mark_all_changed(benchmark)
    return benchmark


def timed(client, path):
    started = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def main():
    from django.db import transaction

    from annotation.models import Study
    from annotation.studies import lifecycle
    from tests.annotation.crowd import Worker

    with transaction.atomic():
        benchmark = fill()
    refresh.settle(benchmark)
    study = lifecycle.create(benchmark, protocol="pairwise", prompts=10)
    image = f"/shown/{Worker(study).lease.pk}/0/screen"
    lifecycle.set_state(study, Study.State.CLOSED)
    boards = [f"boards/{name}/{page}" for name in ("ratings", "votes") for page in OF_A_BOARD]
    with serving("--no-worker", env=environment()) as site:
        client = httpx.Client(base_url=site.url, timeout=120)
        eventually(lambda: client.get("/healthz"))
        for path in ["/", *(BASE + each for each in (*PAGES, *boards))]:
            first, again = timed(client, path), [timed(client, path) for _ in range(5)]
            print(
                f"{path}: first {first:.0f} ms, then {statistics.median(again):.0f} ms", flush=True
            )
        pairs, ends = permutations(range(MODELS), 2), time.monotonic() + 15

        def visit():
            with httpx.Client(base_url=site.url + BASE, timeout=120) as own:
                while time.monotonic() < ends:
                    own.get("boards/ratings/compare/?a=model-{}&b=model-{}".format(*next(pairs)))

        client.get(image)
        visitors, waits = [threading.Thread(target=visit) for _ in range(16)], []
        for each in visitors:
            each.start()
        while time.monotonic() < ends:
            waits.append([timed(client, "/healthz"), timed(client, image)])
            time.sleep(0.1)
        for each in visitors:
            each.join()
        for name, own in zip(("/healthz", "A rater's image"), np.transpose(waits), strict=True):
            print(f"{name} meanwhile: median {np.median(own):.0f} ms, at most {own.max():.0f} ms")


if __name__ == "__main__":
    with embedded_install():
        main()
