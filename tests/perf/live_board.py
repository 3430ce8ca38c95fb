"""A board of 1,000,000 stored judgments, served and followed: python -m tests.perf.live_board

An adaptive pairwise study of 100 models is filled with simulated judgments by 2,000 raters. Then
`serve` runs with its workers, a rater votes over the API, and Chromium watches the board's page.
With DATABASE_URL (an empty database) and REDIS_URL it measures those. With IMAGEJURY_HOME the
study is kept for the next run.
"""

import argparse
import http.client
import json
import os
import random
import shutil
import statistics
import tempfile
import time
import uuid
from urllib.parse import urlsplit

from scipy.special import expit

from imagejury import install
from tests.processes import eventually, serving

MODELS, PROMPTS, CATEGORIES, RATERS = 100, 70, 7, 2000
PAGE = "/benchmarks/large/boards/large/"


def open_study():
    from annotation.studies import lifecycle
    from benchmarks.models import Benchmark, Output
    from tests.factories import make_image

    benchmark = Benchmark.objects.create(slug="large", name="Large", simulated=True)
    categories = [benchmark.categories.create(name=f"c{k}") for k in range(CATEGORIES)]
    prompts = [benchmark.prompts.create(key=f"p{j}", text=f"{j} squares") for j in range(PROMPTS)]
    for j, prompt in enumerate(prompts):
        prompt.categories.add(categories[j % CATEGORIES])
    for k in range(MODELS):
        model, image = benchmark.ranked_models.create(name=f"model-{k}"), make_image((k, 0, 0))
        Output.objects.bulk_create(Output(prompt=p, model=model, image=image) for p in prompts)
    return lifecycle.create(benchmark, protocol="pairwise", name="large", sampling="adaptive")


def fill(study, judgments):
    """Writes the rows that answers leave, three a task, without a request for each."""
    from django.db import connection
    from django.db.models import F

    from annotation.models import Assignment, Judgment
    from annotation.seating import raters
    from annotation.tasks import drawing
    from benchmarks.models import Output, Preference
    from imagejury.core import bulk_rows

    crowd, rng = [raters.join(study)[0] for _ in range(RATERS)], random.Random(0)
    model = dict(Output.objects.values_list("pk", "model"))
    drawing.draw_all(study)
    tasks = study.tasks.order_by("position")[: -(-judgments // 3)]
    tasks = list(tasks.values_list("pk", "prompt", "outputs", "position"))
    now, count = "2026-01-01 00:00:00", 0
    for start in range(0, len(tasks), 20_000):
        rows = {Assignment: [], Judgment: [], Preference: []}
        for task, prompt, outputs, _ in tasks[start : start + 20_000]:
            for rater in rng.sample(crowd, 3):
                (a, b), count = rng.sample(outputs, 2), count + 1
                won, lease = rng.random() < expit((model[a] - model[b]) / 50), uuid.UUID(int=count)
                outcome = "a" if won else "b"
                seat = {"study_id": study.pk, "rater_id": rater.pk, "task_id": task, "seated": True}
                rows[Assignment].append(
                    {"id": lease.hex, **seat, "number": count, "kind": "task", "state": "answered"}
                    | {"shown": f"[{a}, {b}]", "reason": "", "note": "", "reviewed": False}
                    | {"created": now, "expires": now}
                )
                rows[Judgment].append(
                    {"assignment_id": lease.hex, **seat, "superseded": False, "seconds": 3}
                    | {"set_aside": ""}
                    | {"answer": json.dumps({"choice": "left" if won else "right"}), "created": now}
                    | {"labels": json.dumps([["overall", a, outcome, b, None]])}
                )
                rows[Preference].append(
                    {
                        "source_id": study.source_id,
                        "observer_id": rater.observer_id,
                        "origin": count,
                    }
                    | {"dimension": study.source.main_dimension, "active": True, "category": ""}
                    | {"prompt_id": prompt, "model_a_id": model[a], "model_b_id": model[b]}
                    | {"output_a_id": a, "output_b_id": b, "outcome": outcome}
                )
        for table, own in rows.items():
            bulk_rows.insert(table, list(own[0]), [tuple(row.values()) for row in own])
    study.tasks.filter(position__lte=tasks[-1][3]).update(taken=F("quota"), judged=F("quota"))
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def request(site, path, body=None, token=""):
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    if body is None:
        site.request("GET", path)
    else:
        site.request("POST", f"/api/v1/{path}", json.dumps(body), headers)
    response = site.getresponse()
    data = response.read()
    assert response.status == 200, data
    return data if body is None else json.loads(data)


def time_pages(site):
    for path in (PAGE, f"{PAGE}?category=c0", "/api/v1/benchmarks/large/boards/large"):
        took = []
        for _ in range(200):
            start = time.perf_counter()
            assert b"model-99" in request(site, path)
            took.append(1000 * (time.perf_counter() - start))
        median, worst = statistics.median(took), statistics.quantiles(took, n=20)[-1]
        print(f"{path}: median {median:.1f} ms, 95th percentile {worst:.1f} ms", flush=True)


def time_votes(site, url, study, votes):
    """Each is cast as soon as the last shows, while the worker is still at the filtered boards."""
    from playwright.sync_api import sync_playwright

    token = request(site, "studies/large/join", {"invite": study.invite})["token"]
    task = request(site, "studies/large/next", {}, token)["assignment"]
    count, took = study.source.preferences.count(), []
    with sync_playwright() as playwright:
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(url + PAGE)
        page.wait_for_selector("html[data-connected]")
        for cast in range(1, votes + 1):
            start, answer = time.perf_counter(), {"answer": {"choice": "left"}}
            task = request(site, f"assignments/{task['id']}/answer", answer, token)["assignment"]
            page.evaluate(_UNTIL, f"{count + cast:,} votes")
            took.append(time.perf_counter() - start)
    print(f"a vote shows after: median {statistics.median(took):.1f} s, worst {max(took):.1f} s")


_UNTIL = """text => new Promise(done => setInterval(
  () => document.querySelector("#board-head").textContent.includes(text) && done(), 50))"""


def measure(judgments, votes):
    install.start_django()
    install.migrate()
    from django.db import connection, transaction

    from annotation.models import Study
    from benchmarks.observations import mark_changed

    with transaction.atomic():
        if not Study.objects.exists():
            fill(open_study(), judgments)
    study = Study.objects.get(name="large")
    print(f"{study.judgments.count():,} judgments on {connection.vendor}", flush=True)
    mark_changed([study.source_id])
    start = time.perf_counter()
    with serving(env=os.environ) as running:
        eventually(lambda: not study.source.stale_marks.exists(), 120)
        print(f"from start-up to the first refresh's end: {time.perf_counter() - start:.1f} s")
        site = http.client.HTTPConnection(urlsplit(running.url).netloc)
        time_pages(site)
        time_votes(site, running.url, study, votes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--judgments", type=int, default=1_000_000)
    parser.add_argument("--votes", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("IMAGEJURY_HOME", home)
        measure(options.judgments, options.votes)
