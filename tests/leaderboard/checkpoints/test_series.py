"""Checkpoints in a series: where they show, and where they stay out."""

import csv
import json
from itertools import combinations

import pytest

from annotation.models import Study
from annotation.studies import lifecycle, scope
from benchmarks import series
from benchmarks.models import Benchmark, Model, Output, Score
from imagejury.core.errors import UserError
from imagejury.workflows import checkpoints
from tests.annotation.crowd import Person, alphabetical
from tests.evaluation.judge_servers import scripted
from tests.factories import add_model, make_benchmark
from tests.leaderboard.labels import settle, source, vote

BASE, ROUTE = "/benchmarks/shapes/", "/api/v1/benchmarks/shapes/series"


def places(slug="shapes"):
    every = Model.objects.filter(benchmark__slug=slug).exclude(series="")
    return {name: tuple(place) for name, *place in every.values_list("name", "series", "step")}


def computed(client, address, **query):
    """The reply once a worker has made the boards that it asks for."""
    for _ in range(2):
        client.get(address, query)
        settle(Benchmark.objects.get(slug="shapes"))
    return client.get(address, query)


def test_compare_sets_a_first_step_against_the_last_of_another_series(admin_client, cli):
    make_benchmark(models=("last", "filled-in", "first"))
    for name, run, step in (("last", "old", 9), ("filled-in", "old", 5), ("first", "new", 1)):
        assert cli("model", "set", "shapes", name, "--series", run, "--step", step).code == 0
    shown = admin_client.get(BASE + "compare/").context
    assert (shown["new"].name, shown["old"].name) == ("first", "last")


def test_a_model_is_given_its_place_by_the_command_or_on_its_page(shapes, cli, admin_client):
    done = cli("model", "set", "shapes", "alpha", "--series", "run", "--step", "0")
    assert done.out == "alpha is step 0 of run.\n"
    for wrong, why in ((["--series=run"], "both"), (["--series=run", "--step=0"], "already")):
        assert why in cli("model", "set", "shapes", "beta", "--private", *wrong).err
    assert shapes.ranked_models.get(name="beta").public
    cli("model", "set", "shapes", "alpha", "--step", "5")
    page = "/manage/benchmarks/shapes/checkpoint/?name=beta"
    assert "is already" in admin_client.post(page, {"series": "run", "step": 5}).text
    admin_client.post(page, {"series": "run", "step": 6})
    assert places() == {"alpha": ("run", 5), "beta": ("run", 6)}
    assert cli("model", "list", "shapes", "--format=json").json["rows"][-1]["step"] == 6
    cli("model", "set", "shapes", "alpha", "--series", "")
    admin_client.post(page, {"series": "", "step": ""})
    assert places() == {}


def test_only_the_latest_public_step_is_on_the_public_site(nightly, cli, board, client, tmp_path):
    cli("model", "set", "shapes", "run/3000", "--private")
    assert set(board("hps")) == {"base", "run/2000"}
    assert set(board("hps", "--private")) == {"base", "run/3000"}
    assert set(board("hps", "--series", "run")) == {"base", "run/1000", "run/2000"}
    for path in ("", "boards/hps/", "gallery/", "gallery/grid/"):
        text = client.get(BASE + path).text
        assert "run/2000" in text and "run/1000" not in text and "run/3000" not in text, path
    assert "leaves out 1 checkpoint" in client.get(BASE + "boards/hps/").text
    assert "See the series" in client.get(BASE + "models/run~2f1000/").text
    assert cli("report", "shapes", "--output", tmp_path / "report").code == 0
    assert "run/1000" not in (tmp_path / "report/results.csv").read_text()
    cli("snapshot", "shapes", "--board=hps", "--series=run", "--output", tmp_path / "b.zip")
    assert cli("verify", tmp_path / "b.zip").code == 0


def test_a_board_keeps_the_latest_step_that_it_has_labels_for(nightly, board, cli):
    Score.objects.filter(source__name="blur", output__model__name="run/3000").delete()
    Output.objects.filter(model__name="run/1000").update(state="refused")
    assert set(board("blur")) == {"base", "run/2000"}
    assert "run/1000" not in cli("board", "shapes", "--board=blur", "--format=json").out
    vote(source(nightly), "run/1000", "run/2000")
    vote(source(nightly), "run/2000", "run/3000")
    assert set(board("votes")) == {"run/2000", "run/3000"}


def test_the_route_and_the_page_have_each_board_against_the_step(
    nightly, client, admin_client, board, cli
):
    cli("model", "set", "shapes", "run/3000", "--private")
    assert client.get(ROUTE).status_code == 202
    (public,) = computed(client, ROUTE, prompt="p1").json()["rows"]
    assert [each["step"] for each in public["checkpoints"]] == [1000, 2000]
    assert len({each["image"] for each in public["checkpoints"]}) == 2
    (whole,) = computed(admin_client, ROUTE, series="run").json()["rows"]
    hps, blur = whole["boards"]
    rows = board("hps", "--private", "--series", "run")
    assert [(each["step"], each["low"], each["score"]) for each in hps["points"]] == [
        (step, rows[f"run/{step}"]["low"], rows[f"run/{step}"]["score"])
        for step in (1000, 2000, 3000)
    ]
    assert blur["better"] == "lower"

    page = admin_client.get(BASE + "series/", {"prompt": "p3"})
    assert page.text.count('class="whisker"') == 6 and page.text.count("/thumb") == 3
    assert "compare/?new=run%2F3000&amp;old=run%2F2000" in page.text
    assert admin_client.get(BASE + "series/", {"q": "17 red"}).context["prompt"].key == "p17"
    assert "3000" not in client.get(BASE + "series/").text.replace(",", "")
    for address in (ROUTE, BASE + "series/"):
        for wrong in ({"series": "nope"}, {"prompt": "nope"}):
            assert client.get(address, wrong).status_code == 404


def test_figures_of_whole_models_are_plotted_and_compared_without_an_interval(
    nightly, cli, board, admin_client
):
    fid = source(nightly, "fid", "metric")
    for model, value in zip(nightly.ranked_models.order_by("pk"), (9, 30, 20, 25.5), strict=True):
        fid.model_scores.create(model=model, value=value, added_by=1)
    assert set(board("fid")) == {"base", "run/3000"}
    plot = computed(admin_client, BASE + "series/").context["cards"][-1]["plot"]
    assert [(float(p["score"]), p["interval"], p["partial"]) for p in plot["points"]] == [
        (value, "", False) for value in (30, 20, 25.5)
    ]
    row = cli("compare", "shapes", "run/3000", "run/2000", "--format=json").json["rows"][-1]
    assert (row["new_score"], row["old_score"], row["difference"], row["low"]) == (
        25.5,
        20,
        5.5,
        None,
    )
    assert admin_client.get(BASE + "compare/?new=run/3000&old=run/2000").status_code == 200


@pytest.mark.parametrize("steps", [[0], [0, 1], [3, 4, 10**6], [10**15]])
def test_any_steps_can_be_plotted(nightly, admin_client, steps):
    for name, step in zip(["base", "run/1000", "run/2000"], steps, strict=False):
        checkpoints.place(nightly.ranked_models.get(name=name), "odd", step)
    plot = computed(admin_client, BASE + "series/", series="odd").context["cards"][0]["plot"]
    assert len(plot["dots"]) == len(steps) and all(0 <= float(p["x"]) <= 100 for p in plot["dots"])
    assert len({tick["label"] for tick in plot["across"]}) == len(plot["across"]) > 1


def test_checkpoints_join_a_study_only_by_name(nightly, board, cli, admin_client, tmp_path):
    with pytest.raises(UserError, match="choose them by name"):
        lifecycle.create(nightly, protocol="pairwise")
    other = add_model(nightly, "other")
    arena = lifecycle.create(nightly, protocol="pairwise", arena=True, showcase=0)
    assert arena.task_count == 24 and "without checkpoints" in scope.in_words(arena)
    form = admin_client.get("/manage/benchmarks/shapes/new-study/?design=pairwise").context["form"]
    assert form.initial["models"] == ["base", "other"]
    assert lifecycle.create(nightly, protocol="pairwise", against="run/1000").task_count == 48
    checkpoints.place(other, "another run", 1)
    assert Study.objects.get(pk=arena.pk).task_count == 0

    named = ["run/1000", "run/2000", "run/3000"]
    study = lifecycle.create(nightly, protocol="pairwise", models=named, prompts=2)
    Person(study).work(alphabetical)
    assert set(board(study.name)) == set(named)
    cli("report", "shapes", "--study", study.name, "--output", tmp_path / "report")
    rows = csv.DictReader((tmp_path / "report/results.csv").read_text("utf-8-sig").splitlines())
    assert {row["model"] for row in rows if row["hps"]} == set(named)


@pytest.mark.parametrize(("metric", "reply"), [("pairwise-judge", "[[A]]"), ("autoeval", "[[7]]")])
def test_a_judge_of_pairs_gives_each_checkpoint_a_few_rivals(db, cli, metric, reply):
    names = [f"step-{k}" for k in range(6)]
    benchmark = make_benchmark(models=["base", *names], prompts=1)
    for k, name in enumerate(names):
        checkpoints.place(benchmark.ranked_models.get(name=name), "run", k)
    with scripted(lambda _: reply):
        cli("evaluate", "shapes", "--metric", metric, "--judge=scripted", "--wait")
    votes = source(benchmark, metric).preferences
    assert {frozenset(each) for each in votes.values_list("model_a__name", "model_b__name")} == {
        frozenset(pair)
        for k, name in enumerate(names)
        for pair in [(name, "base"), (name, names[0]), (name, names[max(k - 1, 0)])]
        if pair[0] != pair[1]
    }


def test_two_hundred_checkpoints_make_three_pairs_each(db):
    benchmark = make_benchmark(models=["base"], prompts=0)
    Model.objects.bulk_create(
        Model(benchmark=benchmark, name=f"long-{k}", series="long", step=k) for k in range(200)
    )
    meet = series.who_meets(models := benchmark.ranked_models.all())
    assert sum(meet(*pair) for pair in combinations(models.values_list("pk", flat=True), 2)) == 597


def test_a_series_follows_renames_merges_and_deletions(nightly, cli, board, client):
    cli("model", "rename", "shapes", "run/1000", "first")
    done = cli("model", "merge", "shapes", "run/2000", "first", "--yes")
    assert "The series run loses its step 2000." in done.out
    cli("model", "delete", "shapes", "run/3000", "--yes")
    assert places() == {"first": ("run", 1000)} and set(board("hps")) == {"base", "first"}
    (found,) = computed(client, ROUTE).json()["rows"]
    assert [each["model"] for each in found["boards"][0]["points"]] == ["first"]
    cli("model", "delete", "shapes", "first", "--yes")
    assert client.get(ROUTE).json() == {"rows": []}
    assert "No series yet" in client.get(BASE + "series/").text


def test_an_export_keeps_the_series_and_an_undo_takes_them_back(nightly, cli, tmp_path):
    cli("export", "shapes", "--output", folder := tmp_path / "all")
    cli("import", folder, "--benchmark", "copy")
    assert places("copy") == places() != {}
    cli("undo", "copy", "--yes")
    assert places("copy") == {}
    about = json.loads((folder / "benchmark.json").read_text())
    for wrong, why in (({"series": "run", "step": 1000}, "is already"), ({"step": "x"}, "whole")):
        about["checkpoints"]["run/2000"] = wrong
        (folder / "benchmark.json").write_text(json.dumps(about))
        done = cli("import", folder, "--benchmark", "copy")
        assert done.code == 1 and why in done.err


def test_a_static_copy_has_the_public_steps_of_a_series(nightly, cli, tmp_path):
    nightly.prompts.exclude(key__in=["p0", "p1"]).delete()
    source(nightly, "blur").delete()
    cli("model", "set", "shapes", "run/3000", "--private")
    assert cli("publish", "shapes", "--output", tmp_path / "site").code == 0
    page = (tmp_path / "site/benchmarks/shapes/series/index.html").read_text()
    assert page.count('class="whisker"') == 2 and 'rel="next"' in page and "run/3000" not in page
