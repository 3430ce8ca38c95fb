"""Many raters at once, against the real site."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from annotation import studies
from tests.factories import make_benchmark


@pytest.mark.parametrize("ahead", [0, 3])
def test_16_raters_give_every_task_exactly_3_judgments(site_without_worker, ahead):
    study = studies.create(make_benchmark(prompts=25), protocol="pairwise", raters_per_task=3)

    def rate(_):
        with httpx.Client(base_url=f"{site_without_worker.url}/api/v1/", timeout=60) as client:

            def post(path, **body):
                return client.post(path, json=body | {"ahead": ahead}).raise_for_status().json()

            post(f"studies/{study.name}/join", invite=study.invite)
            reply = post(f"studies/{study.name}/next")
            while task := reply["assignment"]:
                reply = post(f"assignments/{task['id']}/answer", answer={"choice": "left"})

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(rate, range(16)))
    for task in study.tasks.prefetch_related("judgments"):
        raters = [each.rater_id for each in task.judgments.all()]
        assert len(raters) == len(set(raters)) == task.judged == 3
    assert study.source.preferences.count() == 3 * 75
