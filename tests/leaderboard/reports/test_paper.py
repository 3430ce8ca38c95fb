"""A report over three benchmarks, as an author pastes it into a two-column paper."""

import csv
import io
import re
import shlex
import zipfile
from collections import Counter
from itertools import product
from unittest.mock import patch

import pytest
from django.contrib.auth.models import User

from annotation.studies import lifecycle
from benchmarks.models import Export, Output
from tests import working
from tests.annotation.crowd import Person, Worker, alphabetical
from tests.evaluation.judge_servers import model_of, scripted
from tests.evaluation.standards import made_up
from tests.evaluation.standards.conftest import add, bring, folder  # noqa: F401
from tests.evaluation.standards.test_results import detected
from tests.factories import make_benchmark
from tests.leaderboard.labels import judged_benchmark, score, source
from tests.leaderboard.reports.tex import compiled

pytestmark = pytest.mark.once

OURS, RIVAL = (f"flux-kontext-finetune-lr1e-4-rank{n}-synthetic-captions" for n in (64, 128))
MODELS = (OURS, RIVAL, "stabilityai/stable-diffusion-3.5-large-turbo", "gpt_image_1")
METRICS = ("psnr", "ssim", "color-shift", "autoeval", "viescore")


def rows(folder):  # noqa: F811
    with (folder / "results.csv").open(encoding="utf-8") as file:
        return {row["model"]: row for row in csv.DictReader(file)}


def judge(request):
    grade = 9 - model_of(request.images[-1])
    if "[[" in request.system + request.text:
        return f"[[{grade}]]"
    schema = request.body["response_format"]["json_schema"]["schema"]
    return dict.fromkeys(schema["properties"], grade)


def test_three_benchmarks_fit_a_two_column_paper(add, bring, cli, tmp_path):  # noqa: F811
    add("geneval", made_up.GENEVAL)
    for name, correct in ((OURS, ([1, 1], [1, 0], [1, 1])), (RIVAL, ([1, 0], [0, 0], [1, 0]))):
        assert bring({"results.jsonl": detected(*correct)}, "--model", name).code == 0
    judged_benchmark(MODELS)
    edits = make_benchmark("edits", models=MODELS, prompts=8, editing=True)
    cli("benchmark", "set", "edits", "--name", "Everyday Photo Edits, Second Collection")
    terms = {"hourly_pay": 15, "currency": "EUR", "consent": "I take part of my own will."}
    study = lifecycle.create(edits, protocol="pairwise", against=OURS, **terms)
    for worker in (Worker(study, consent=True), Worker(study, consent=True)):
        while worker.lease:
            worker.answer(choice=("left", "right", "left", "tie")[len(worker.had) % 4])
    with scripted(judge):
        for metric in METRICS:
            assert cli("evaluate", "edits", "--metric", metric, "--wait").code == 0
    boards = ["b/geneval", "shapes/votes", f"edits/{study.name}", *(f"edits/{m}" for m in METRICS)]
    flags = [word for each in boards for word in ("--board", each)]
    out = tmp_path / "paper"
    done = cli("report", "b", *flags, "--by-category", "--ours", OURS, "--output", out)
    assert done.code == 0, done.err
    assert [name for name in rows(out)[OURS] if name in boards] == boards
    assert "IF-XL (published)" in rows(out)
    methods = (out / "methods.md").read_text()
    assert "15.00 EUR per hour" in methods and "informed consent" in methods
    assert max(Counter(re.split(r"(?<=\.) ", methods)).values()) == 1
    paper = compiled(out)
    assert paper.complaints == [] and paper.smallest_type >= 7
    assert "Table 2:" in paper.text and "[?]" not in paper.text
    assert f"vs{RIVAL}" in paper.text.replace(" ", "")


def test_a_partial_result_is_called_so_beside_its_figure(add, bring, cli, tmp_path):  # noqa: F811
    add("geneval", made_up.GENEVAL)
    bring({"results.jsonl": detected([1] * 4, [1] * 4, [])}, "--model", "mine")
    out = tmp_path / "paper"
    with patch("leaderboard.boards.published_rows._declared", return_value=[]):
        assert (done := cli("report", "b", "--output", out)).code == 0
    assert "On GenEval, mine has no score for 00002." in done.out + done.err
    results, methods = ((out / f"{name}.md").read_text() for name in ("results", "methods"))
    assert "(published)" not in results and "our result is not comparable" in results
    assert all("scores missing for mine on 1 prompt." in each for each in (results, methods))


def test_scores_are_raters_only_where_raters_are_known(db, cli, tmp_path):
    benchmark = make_benchmark(models=("alpha", "beta"), prompts=3)
    for n, (at, model) in product(range(3), enumerate(("alpha", "beta"))):
        for board, rater in (("rr", None), ("looks", None), ("fit", "r0")):
            score(source(benchmark, board), model, f"p{n}", 1 / (1 + at + n), rater)
    benchmark.credit = "A lab"
    benchmark.save()
    assert cli("report", "shapes", "--output", tmp_path).code == 0
    results, methods = ((tmp_path / f"{name}.md").read_text() for name in ("results", "methods"))
    assert "For Reciprocal rank we give means over prompts." in results
    assert "Looks we give means of human scores" in results and "of one rater's scores" in results
    assert "6 values, computed from judgments of relevance" in methods
    assert "6 human scores" in methods and "We treat the rater as fixed" in methods
    assert methods.count("Source") == 1 and "Source: A lab.\n" in methods


def test_only_the_best_is_bold_and_the_choices_are_kept(db, cli, tmp_path):
    benchmark = judged_benchmark()
    cli("report", "shapes", "--board", "distance", "--board", "ratings", "--output", tmp_path)
    lines = (tmp_path / "results.md").read_text().splitlines()
    assert [(line.count("**"), line.count("<u>")) for line in lines[2:5]] == [
        (4, 0),
        (0, 2),
        (0, 0),
    ]
    before = rows(tmp_path)
    score(source(benchmark, "ratings"), "gamma", "p0", 5, rater="late")
    assert cli("report", "shapes", "--again", "--output", tmp_path).code == 0
    assert list(rows(tmp_path)["gamma"]) == list(before["gamma"])
    assert rows(tmp_path)["gamma"]["ratings"] > before["gamma"]["ratings"]


def test_an_earlier_checkpoint_has_its_row_on_every_board(db, cli, tmp_path):
    judged_benchmark()
    for step, name in enumerate(("beta", "gamma")):
        assert cli("model", "set", "shapes", name, "--series", "run", "--step", step).code == 0
    assert cli("report", "shapes", "--ours", "beta", "--output", tmp_path).code == 0
    assert all(rows(tmp_path)["beta"][name] for name in ("votes", "ratings", "distance"))


def test_an_older_snapshot_is_not_cited(db, cli, tmp_path):
    benchmark = judged_benchmark()
    for cited in (True, False):
        cli("snapshot", "shapes", "--board", "ratings") if cited else None
        cli("report", "shapes", "--board", "ratings", "--output", tmp_path)
        assert ("snapshot" in (tmp_path / "references.bib").read_text()) == cited
        score(source(benchmark, "ratings"), "gamma", "p0", 5, rater="late")


def test_imported_figures_of_whole_models_are_called_what_they_are(bring, cli, tmp_path):  # noqa: F811
    figures = "model,FID ↓\na,12.5\nb,9.25\nc,30\n"
    assert bring({"model_scores.csv": figures}).code == 0
    assert cli("report", "b", "--output", tmp_path / "paper").code == 0
    table = (tmp_path / "paper/results.md").read_text()
    assert re.findall(r"\*\*(.*?)\*\*", table) == ["9.25"] and "Bradley" not in table


def test_the_page_previews_and_reaches_only_benchmarks_that_one_runs(db, client):
    benchmark, other = judged_benchmark(), make_benchmark("other")
    score(source(other, "secret"), "alpha", "p0", 3)
    lead = User.objects.create_user("lead", is_staff=True)
    benchmark.members.add(lead)
    client.force_login(lead)
    page = "/manage/benchmarks/shapes/report/"
    usual = {"pick": "random", "count": 2, "seed": 0, "width": 6.5}
    for wrong, said in (
        ({"board": "other/secret"}, "None of your benchmarks is called"),
        ({"prompts": "p99"}, "no prompt has the id"),
    ):
        assert said in client.post(page, usual | wrong).text and not Export.objects.exists()
    client.post(page, usual | {"board": "shapes/distance"})
    working.finish(job := Export.objects.get())
    assert job.options["board"] == ["shapes/distance"]
    assert Export.objects.get().state == "done"


def test_a_folder_keeps_its_choices_whatever_is_chosen_on_the_page(client, db, cli, tmp_path):
    judged_benchmark()

    def choose(name, **chosen):
        client.force_login(User.objects.create_superuser(name))
        usual = {"pick": "random", "count": 1, "seed": 0, "width": 6.5}
        client.post("/manage/benchmarks/shapes/report/", usual | chosen)

    def again(name):
        return cli("report", "shapes", "--again", "--output", tmp_path / name)

    choose("ada", board="ratings", model="beta")
    working.finish(job := Export.objects.get())
    packed = client.get(f"/manage/benchmarks/shapes/export/{job.pk}").getvalue()
    zipfile.ZipFile(io.BytesIO(packed)).extractall(tmp_path)
    assert again("new").code == 0 and re.search(
        r"by\s+ada", client.get("/manage/benchmarks/shapes/report/").text
    )
    choose("ben", board="votes", private="on")
    for name in ("shapes", "new"):
        assert "ben has made other choices" in again(name).err
        assert list(rows(tmp_path / name)) == ["beta"]
    assert '"ada", "ben" have each made their own' in again("third").err
    assert not (tmp_path / "third").exists()


def test_the_page_follows_renames_and_names_all_that_has_gone(admin_client, cli, tmp_path):
    judged_benchmark()
    page, usual = (
        "/manage/benchmarks/shapes/report/",
        {"pick": "random", "count": 1, "seed": 0, "width": 6.5},
    )
    chosen = {
        "board": "distance\nratings",
        "model": "alpha\nbeta\ngamma",
        "ours": "beta",
        "prompts": "p0",
    }
    admin_client.post(page, usual | chosen)
    again = ("report", "shapes", "--again", "--output", tmp_path)
    assert cli(*again, "--private").code == 0 and "--no-private" in cli(*again).err
    cli("model", "rename", "shapes", "beta", "omega")
    cli("model", "set", "shapes", "alpha", "--private", "--yes")
    cli("model", "delete", "shapes", "gamma", "--yes")
    cli("boards", "delete", "shapes", "distance", "--yes")
    shown = admin_client.get(page).context
    kept = {name: shown["form"].initial[name] for name in ("board", "model", "ours")}
    assert kept == {"board": ["shapes/ratings"], "model": ["alpha", "omega"], "ours": "omega"}
    assert shown["gone"] == [
        'shapes has no board "distance".',
        'There is no model "gamma" in shapes.',
    ]
    said = cli(*again, "--no-private").err
    assert all(each in said for each in ('"distance"', '"gamma"', "alpha is private"))
    advice = shlex.split(said.rpartition("add: ")[2])
    assert cli(*again, "--no-private", *advice).code == 0 and list(rows(tmp_path)) == ["omega"]
    cli("prompt", "delete", "shapes", "p0", "--yes")
    assert cli(*again).err.endswith("add: --prompts ''\n") and cli(*again, "--seed", 1).code == 0
    wrong = {"model": "alpha\nomega", "prompts": "p99", "estimate": ""}
    preview = admin_client.post(page, usual | wrong).context
    assert len(preview["faults"]) == 2 and [e.model for e in preview["table"].lines] == ["omega"]
    cli("model", "set", "shapes", "omega", "--private", "--yes")
    assert "nothing public" in admin_client.post(page, usual | {"estimate": ""}).text


def test_a_benchmark_with_none_of_the_rows_is_left_out_and_so_is_a_deleted_one(db, cli, tmp_path):
    for slug, models in (("one", ("contours", "beta")), ("two", ("gamma", "delta"))):
        ratings = source(make_benchmark(slug=slug, models=models), "ratings")
        score(ratings, models[0], "p0", 4), score(ratings, models[1], "p0", 2)
    done = cli(
        "report", "two", "one", "--model", "beta", "--ours", "contours", "--output", tmp_path
    )
    assert "on two has none of the rows" in done.err and list(rows(tmp_path)) == [
        "beta",
        "contours",
    ]
    assert "contours (ours)" in (tmp_path / "results.md").read_text()
    cited = (tmp_path / "references.bib").read_text().strip()
    assert ("\\bibliography" in (tmp_path / "example.tex").read_text()) == bool(cited)
    cli("benchmark", "delete", "one", "--yes")
    done = cli("report", "two", "--again", "--model", "", "--ours", "", "--output", tmp_path)
    assert 'no benchmark "one" now' in done.err and list(rows(tmp_path)) == ["gamma", "delta"]


def test_the_model_that_a_study_tries_is_ours_and_its_held_out_prompts_are_told(db, cli, tmp_path):
    benchmark = make_benchmark(models=("alpha", "beta", "gamma"))
    benchmark.prompts.filter(key="p0").update(split="test")
    person = Person(lifecycle.create(benchmark, protocol="pairwise", against="gamma"))
    while person.task:
        person.answer(**alphabetical(person))
    assert cli("benchmark", "set", "shapes", "--hide-split", "test", "--yes").code == 0
    assert cli("report", "shapes", "--output", tmp_path).code == 0
    assert list(rows(tmp_path))[-1] == "gamma"
    assert {row.split(",")[1] for row in (tmp_path / "wins.csv").read_text().splitlines()[1:]} == {
        "gamma"
    }
    assert "in a held-out split" in (tmp_path / "methods.md").read_text()


def test_a_caption_has_the_refusals_of_its_own_rows_even_of_one_alone(db, cli, tmp_path):
    benchmark = make_benchmark(models=("alpha", "beta (2)", "gamma"))
    refused = {"beta (2)": "p0", "gamma": "p1"}
    for model, prompt in product(("alpha", *refused), ("p0", "p1", "p2")):
        if refused.get(model) == prompt:
            own = Output.objects.filter(model__name=model, prompt__key=prompt)
            own.update(state="refused", image=None)
            continue
        for board in ("all", "alone")[: 1 + (model == "gamma")]:
            score(source(benchmark, board, kind="metric"), model, prompt, 3)

    def caption(*flags):
        assert cli("report", "shapes", *flags, "--output", tmp_path).code == 0
        return (tmp_path / "results.csv").read_text()

    assert "refused or failed: beta (2) (1). They" in caption(
        "--board", "all", "--model", "beta (2)"
    )
    assert "refused" not in caption("--board", "all", "--model", "alpha")
    assert "no other has a score on, are left out: gamma (1)." in caption("--board", "alone")


def test_a_second_study_is_like_the_first_only_where_it_was(db, cli, tmp_path):
    benchmark = make_benchmark()
    for name, terms in (("paid", {"hourly_pay": 12, "consent": "I agree."}), ("unpaid", {})):
        study = lifecycle.create(benchmark, protocol="pairwise", name=name, **terms)
        for worker in (Worker(study, consent=True), Worker(study, consent=True)):
            while worker.lease:
                worker.answer(choice="left")
    cli("report", "shapes", "--output", tmp_path)
    second = (tmp_path / "methods.md").read_text().split("**Human study")[2].partition("**Stat")[0]
    assert "In its questions, blinding and recruitment, this study was like" in second
    assert not re.search(r"\b(consent|paid|pay)\b", second)


def test_a_model_that_is_renamed_in_one_benchmark_loses_no_figure_silently(db, cli, tmp_path):
    for slug in ("one", "two"):
        ratings = source(make_benchmark(slug), "ratings")
        score(ratings, "alpha", "p0", 4), score(ratings, "beta", "p0", 2)
    assert cli("report", "one", "two", "--ours", "alpha", "--output", tmp_path).code == 0
    cli("model", "rename", "one", "alpha", "omega")
    assert "Give it one name" in cli("report", "one", "--again", "--output", tmp_path).err
    cli("model", "rename", "two", "alpha", "omega")
    assert cli("report", "one", "--again", "--output", tmp_path).code == 0
    assert rows(tmp_path)["omega"]["two/ratings"] == "4.0"
