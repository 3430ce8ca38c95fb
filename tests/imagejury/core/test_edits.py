"""No form writes what its user did not change."""

import pytest
from django.contrib.auth.models import User

from annotation.models import Control
from annotation.studies import lifecycle
from annotation.tasks import drawing
from benchmarks.models import Benchmark
from evaluation.runs import metric_runs
from imagejury.core import jobs
from tests.annotation.crowd import as_shown
from tests.factories import make_benchmark

SETTINGS = "/manage/benchmarks/shapes/settings/"

pytestmark = pytest.mark.once


@pytest.fixture
def benchmark(db):
    benchmark = make_benchmark(editing=True)
    for key, split in (("p0", "test"), ("p1", "dev")):
        benchmark.prompts.filter(key=key).update(split=split)
    return benchmark


@pytest.fixture
def tab(admin_client):
    return lambda path: as_shown(admin_client.get(path).context["form"])


def private(benchmark):
    return set(benchmark.ranked_models.filter(public=False).values_list("name", flat=True))


def test_saving_the_description_in_an_old_tab_publishes_nothing(benchmark, admin_client, tab):
    old = tab(SETTINGS)
    hide = {"private_models": ["beta"], "hidden_splits": ["test"], "public": "", "licence": "MIT"}
    admin_client.post(SETTINGS, tab(SETTINGS) | hide)
    refused = admin_client.post(SETTINGS, old | {"name": ""})
    retyped = as_shown(refused.context["form"]) | {"name": "shapes", "description": "New."}
    assert admin_client.post(SETTINGS, retyped).status_code == 302
    benchmark.refresh_from_db()
    assert (benchmark.description, benchmark.licence, benchmark.public) == ("New.", "MIT", False)
    assert (benchmark.hidden_splits, private(benchmark)) == (["test"], {"beta"})


def test_of_a_set_only_what_was_ticked_or_unticked_is_applied(benchmark, admin_client, tab):
    ann, bo, cy = (User.objects.create_user(n, is_staff=True).pk for n in ("ann", "bo", "cy"))
    promoted = User.objects.create_superuser("di").pk
    benchmark.members.add(ann, promoted)
    benchmark.ranked_models.filter(name="alpha").update(public=False)
    first, second = tab(SETTINGS), tab(SETTINGS)
    ticks = {"private_models": ["alpha", "beta"], "hidden_splits": ["test"], "members": [ann, bo]}
    admin_client.post(SETTINGS, first | ticks)
    ticks = {"private_models": ["gamma"], "hidden_splits": ["dev"], "members": [cy]}
    admin_client.post(SETTINGS, second | ticks)
    benchmark.refresh_from_db()
    assert (benchmark.hidden_splits, private(benchmark)) == (["dev", "test"], {"beta", "gamma"})
    assert {each.pk for each in benchmark.members.all()} == {bo, cy, promoted}


def test_the_line_breaks_that_a_browser_sends_are_no_change(benchmark, admin_client, tab):
    Benchmark.objects.update(credit="One\ntwo\n")
    old = tab(SETTINGS)
    Benchmark.objects.update(credit="Three")
    admin_client.post(SETTINGS, old | {"credit": "One\r\ntwo\r\n"})
    assert Benchmark.objects.get().credit == "Three"


def test_a_script_needs_no_hidden_field(benchmark, admin_client):
    Benchmark.objects.update(licence="MIT")
    admin_client.post(SETTINGS, {"name": "New", "public": "on", "private_models": ["beta"]})
    benchmark.refresh_from_db()
    assert (benchmark.name, benchmark.licence, private(benchmark)) == ("New", "MIT", {"beta"})
    assert "out of date" in admin_client.post(SETTINGS, {"name": "X", "shown_values": "?"}).text


def test_a_study_and_its_controls_keep_what_another_tab_saved(benchmark, admin_client, tab):
    study = lifecycle.create(benchmark, protocol="pairwise", share_answers=True)
    path = f"/manage/studies/{study.name}/settings/"
    old = tab(path)
    admin_client.post(path, tab(path) | {"max_tasks": 5, "share_answers": ""})
    admin_client.post(path, old | {"consent": "Look closely."})
    study.refresh_from_db()
    assert (study.max_tasks, study.share_answers, study.consent) == (5, False, "Look closely.")

    drawing.draw_all(study)
    control = Control.objects.create(task=study.tasks.first(), labels=[], feedback="Old.")
    path = f"/manage/studies/{study.name}/controls/"
    old = as_shown(admin_client.get(path).context["rows"][0][2]) | {"control": control.pk}
    admin_client.post(path, old | {"feedback": "New."})
    admin_client.post(path, old)
    assert Control.objects.get().feedback == "New."


def test_resuming_from_an_old_page_keeps_a_lowered_budget(benchmark, admin_client, tab):
    jobs.cancel(run := metric_runs.start(benchmark, "color-shift", budget=900))
    path = f"/manage/benchmarks/shapes/runs/{run.pk}/"
    old = tab(path)
    admin_client.post(path + "act", old | {"budget": 50})
    admin_client.post(path + "act", old)
    assert benchmark.runs.get().budget == 50
