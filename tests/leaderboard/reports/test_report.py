"""From a finished study to what a paper needs."""

import csv
import re
from collections import Counter
from itertools import product

import pytest

from annotation.studies import lifecycle
from benchmarks.models import Export, Output
from imagejury.demo.seeding import demo_study
from leaderboard.reports import image_grid, markup, wins
from leaderboard.reports.choices import ReportChoices
from leaderboard.reports.subject import Subject
from tests import working
from tests.annotation.crowd import Worker
from tests.factories import make_benchmark
from tests.leaderboard.labels import judged_benchmark, score, settle, source, vote
from tests.leaderboard.reports.tex import compiled

pytestmark = pytest.mark.once

OURS, ODD, CHINESE = "ours_v2 & co", r"[50%] {x}^~\#$", "通义万相 ą"


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_studys_report_has_the_judgments_counts_and_compiles(db, cli, tmp_path):
    benchmark = make_benchmark(models=(OURS, ODD, CHINESE), prompts=6)
    cli("benchmark", "set", "shapes", "--name", "Shapes & {more} 100% 形")
    study = lifecycle.create(benchmark, protocol="pairwise", against=OURS, hourly_pay=15)
    model, expected = dict(Output.objects.values_list("pk", "model__name")), Counter()
    for worker in (Worker(study), Worker(study)):
        while worker.lease:
            shown = [model[pk] for pk in worker.lease.shown]
            choice = ("left", "right", "left", "tie", "both_bad")[len(worker.had) % 5]
            winner = dict(zip(("left", "right"), shown, strict=True)).get(choice)
            result = "ties" if winner is None else "wins" if winner == OURS else "losses"
            expected[next(name for name in shown if name != OURS), result] += 1
            worker.answer(choice=choice)
    cli("snapshot", "shapes")
    reported = cli("report", "shapes", "--study", study.name, "--output", tmp_path, "--count", "2")
    assert reported.code == 0, reported.err
    counts = {
        (row["against"], result): int(row[result])
        for row in table(tmp_path / "wins.csv")
        for result in ("wins", "ties", "losses")
    }
    assert Counter(counts) == expected
    methods = (tmp_path / "methods.md").read_text()
    for fact in (
        "6 prompts",
        "“Which image is better?”",
        "We recruited 2 raters",
        "24 judgments",
        "15.00",
    ):
        assert fact in methods
    page = (tmp_path / "report.html").read_text()
    assert page.count("<img") == 3 and not re.search(r'(src|href)="(?!data:)', page)

    text = compiled(tmp_path).text
    assert "[50%]" in text and "imagejury snapshot" in text
    if "No installed font" not in reported.err:
        assert "通义万相" in text  # From the figure.


def test_warnings_travel_with_every_figure(db, cli, client, tmp_path):
    benchmark = make_benchmark(models="abcd")
    vote(source(benchmark), "a", "b"), vote(source(benchmark), "c", "d")
    score(
        source(benchmark, "m", "metric", dimensions={"overall": {"better": "lower"}}), "a", "p0", 1
    )
    assert cli("report", "shapes", "--output", tmp_path, "--prompts", "p1").code == 0
    for name in (
        "results.tex",
        "results.md",
        "results.csv",
        "wins.csv",
        "figures.tex",
        "report.html",
    ):
        assert "never met" in (tmp_path / name).read_text(), name
    assert "m ↓" in (tmp_path / "results.md").read_text()
    settle(benchmark)
    for name in ("embed/", "board.tex", "board.svg"):
        page = client.get(f"/benchmarks/shapes/boards/votes/{name}").text
        assert "groups" in page, name


def test_the_page_has_a_worker_write_it_and_a_private_model_must_be_asked_for(judged, admin_client):
    judged.ranked_models.filter(name="alpha").update(public=False)
    asked = {"ours": "alpha", "pick": "extremes", "count": 2, "seed": 0, "width": 6.5}
    page = "/manage/benchmarks/shapes/report/"
    assert "alpha is private" in admin_client.post(page, asked).text
    admin_client.post(page, asked | {"private": "on"})
    working.finish(Export.objects.get())
    assert Export.objects.get().state == "done"


def test_a_report_replaces_only_an_earlier_report_and_leaves_none_of_it(db, cli, tmp_path):
    benchmark = make_benchmark(models=("alpha", "nightjar"))
    for prompt in ("p0", "p1", "p2"):
        for model, value in (("alpha", 2), ("nightjar", 4)):
            score(source(benchmark, "ratings"), model, prompt, value)
    cli("model", "set", "shapes", "nightjar", "--private")
    (bibliography := tmp_path / "references.bib").write_text("The author's.")
    refused = cli("report", "shapes", "--output", tmp_path, "--private")
    assert refused.code == 1 and "references.bib" in refused.err and "--overwrite" in refused.err
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [
        (bibliography, "The author's.")
    ]
    bibliography.rename(tmp_path / "paper.bib")
    assert cli("report", "shapes", "--output", tmp_path, "--private").code == 0
    assert (tmp_path / "wins.pdf").exists()
    assert cli("report", "shapes", "--output", tmp_path).code == 0
    assert not (tmp_path / "wins.pdf").exists() and (tmp_path / "paper.bib").exists()
    assert [each for each in tmp_path.iterdir() if b"nightjar" in each.read_bytes()] == []


def test_the_methods_count_the_judgments_of_the_table(db, cli, tmp_path):
    study = lifecycle.create(make_benchmark(prompts=4), protocol="pairwise")
    for worker in (Worker(study), Worker(study)):
        while worker.lease:
            worker.answer(choice="left")
    cli("model", "set", "shapes", "gamma", "--private")
    cli("report", "shapes", "--output", tmp_path, "--count", "1")
    methods = (tmp_path / "methods.md").read_text()
    assert "rest on 8 judgments" in methods and "4 tasks" in methods


def test_extremes_go_by_the_lead_when_every_prompt_is_won(db):
    benchmark = make_benchmark(models=("alpha", "beta"), prompts=4)
    for prompt, value in {"p0": 3, "p1": 2, "p2": 9, "p3": 4}.items():
        score(source(benchmark, "ratings"), "alpha", prompt, value)
        score(source(benchmark, "ratings"), "beta", prompt, 1)
    subject = Subject(benchmark, ReportChoices(ours="alpha", pick="extremes", count=2))
    prompts, said = image_grid.choose(subject, wins.bars(subject))
    assert [each.key for each in prompts] == ["p2", "p1"] and "against beta by" in said


def test_it_names_rows_that_look_alike_and_metrics_that_it_cannot_define(db, cli, tmp_path):
    for slug, name in (("one", "SD v1.5"), ("two", "sd_v1_5")):
        rows = (f"p{n},{model},hps,{n + len(model)}\n" for n in range(3) for model in (name, "x"))
        (file := tmp_path / "scores.csv").write_text("prompt,model,metric,value\n" + "".join(rows))
        assert cli("import", file, "--benchmark", slug).code == 0
    said = cli("report", "one", "two", "--output", out := tmp_path / "paper").err
    assert "If SD v1.5 and sd_v1_5 are one model" in said and "cannot define hps" in said
    for slug in ("one", "two"):
        cli("boards", "set", slug, "hps", "--description", "A learned preference score")
    assert "cannot define" not in cli("report", "one", "two", "--output", out).err
    methods = (out / "methods.md").read_text()
    assert "**Metrics.** hps is a learned preference score. We use existing values" in methods


def test_a_split_table_keeps_its_rivals_and_says_who_lacks_what(db, cli, tmp_path):
    ratings = source(benchmark := make_benchmark(prompts=6), "ratings")
    for n in range(6):
        for at, model in enumerate(("alpha", "beta", "gamma")[: 3 if n else 2]):
            score(ratings, model, f"p{n}", 1 + at + 2 * (n == 0))
    rows = (
        f"p{n},{model},metric{m},{'' if (model, m) == ('beta', 0) and n < 2 else n + m}\n"
        for n in range(6)
        for model in ("alpha", "beta")
        for m in range(9)
    )
    (files := tmp_path / "files").mkdir()
    prompts = "".join(f"{each.key},{each.text}\n" for each in benchmark.prompts.all())
    (files / "prompts.csv").write_text("id,prompt\n" + prompts)
    (files / "scores.csv").write_text("prompt,model,metric,value\n" + "".join(rows))
    assert cli("import", files, "--benchmark", "shapes").code == 0
    entries = [f"@misc{{{k}, author={{A B}}, title={{T}}, year={{2024}}}}" for k in ("one", "two")]
    benchmark.citation = "\n".join(entries)
    benchmark.save()
    flags = ["--width", 4, "--prefix", "../Main", "--output", out := tmp_path / "paper"]
    assert cli("report", "shapes", "--ours", "alpha", *flags).code == 0
    tables, methods = ((out / f"{name}.tex").read_text() for name in ("results", "methods"))
    assert tables.count("\ngamma & ") == tables.count(r"\label{tab:main-results") > 1
    assert "left out: 2 for metric0 (by beta)." in tables
    assert r"\cite{one,two}" in methods and "We computed" not in methods
    assert "In Human rating, gamma lacks a score on 1 prompt." in methods
    assert "In metric0, beta lacks a score on 2 prompts." in methods
    assert (out / "main-wins.pdf").exists() and compiled(out).complaints == []


def test_a_win_is_the_better_score_and_only_a_benchmarks_later_figure_is_continued(db):
    models = [f"m{n}" for n in range(wins.MOST_BARS + 2)]
    for slug, own in (("one", models), ("two", models[:-1])):
        benchmark, better = make_benchmark(slug, models=own), {"overall": {"better": "lower"}}
        distance = source(benchmark, "distance", "metric", dimensions=better)
        for at, model in enumerate(own):
            score(distance, model, "p0", at), score(distance, model, "p1", 2 * at)
    subject = Subject(benchmark, ReportChoices(ours="m0", board=["one/distance", "two/distance"]))
    found = wins.bars(subject)
    assert {tuple(bar.counts) for bar in found} == {(2, 0, 0)}
    figures = wins.in_figures(found)
    first, second, other, more = wins.captions(subject, [*figures, figures[-1]])
    assert "A win is a better score" in first and "A win is" not in second + other
    assert ["continued" in each for each in (first, other, more)] == [False, False, True]


def test_a_row_of_small_images_grows_for_its_prompt_and_a_cut_is_said(db):
    benchmark = make_benchmark(models="abcdefgh", prompts=2, editing=True)
    for model in "abcdefgh":
        score(source(benchmark, "ratings"), model, "p0", 3)
    usual, long = benchmark.prompts.all()
    usual.text = "Replace the background with a snowstorm and make everything monochrome, at night"
    long.text = usual.text * 9
    subject = Subject(benchmark, ReportChoices())
    for prompt, is_cut in ((usual, False), (long, True)):
        grid = image_grid.Grid(subject, [prompt])
        assert grid.lines[prompt].endswith("…" if is_cut else "night")
        assert ("Long prompts are cut short." in grid.caption("")) == is_cut
        assert grid.heights[prompt] > grid.side


def test_the_grid_draws_our_refusals_and_counts_what_it_cannot_draw(db):
    benchmark = make_benchmark(models=("alpha", "beta"), prompts=4)
    score(source(benchmark, "ratings"), "alpha", "p0", 3)
    for prompt in ("p0", "p1", "p2", "p3"):
        score(source(benchmark, "ratings"), "beta", prompt, 2)
    ours = Output.objects.filter(model__name="alpha")
    ours.filter(prompt__key="p1").update(image=None, state="refused")
    ours.filter(prompt__key="p2").delete()
    subject = Subject(benchmark, ReportChoices(ours="alpha", count=4))
    prompts, said = image_grid.choose(subject, wins.bars(subject))
    assert {each.key for each in prompts} == {"p0", "p1", "p3"}
    assert said == "We left out 1 prompt for which alpha has no output."


def test_it_counts_the_votes_behind_a_fair_score_and_explains_absent_bars(db, cli, tmp_path):
    votes = source(make_benchmark(models="abcd", prompts=6))
    Output.objects.filter(model__name="c", prompt__key__in=["p4", "p5"]).delete()
    for n in range(6):
        for a, b in ("ab", "bd", "bc")[: 3 if n < 4 else 2]:
            vote(votes, a, b, "a", f"p{n}", f"r{n}", times=4)
            vote(votes, a, b, "b", f"p{n}", f"r{n}")
    assert cli("report", "shapes", "--ours", "a", "--output", tmp_path).code == 0
    methods, figures = ((tmp_path / name).read_text() for name in ("methods.md", "figures.tex"))
    assert "We have 80 votes" in methods and "only the 60 votes on the 4 prompts" in methods
    assert "sign test" in methods and "paired" not in methods
    assert (
        "under 90\\% of the prompts: c (67\\%)" in figures and "4 prompts that it has." in figures
    )
    assert "count every vote" in figures and "never compared directly" in figures
    assert "Unlike the bars, the table's scores" in figures
    assert not re.search("easy|fair score", figures + (tmp_path / "results.md").read_text())


def test_it_counts_the_models_that_it_omits_and_a_categorys_prompts(db, cli, tmp_path):
    judged_benchmark(prompts=7)
    chosen = ["--board", "ratings", "--model", "alpha", "--model", "beta", "--by-category"]
    assert cli("report", "shapes", *chosen, "--output", tmp_path).code == 0
    methods = (tmp_path / "methods.md").read_text()
    assert "for 3 models, of which we show 2" in methods and "paired t-tests" in methods
    assert "sign test" not in methods
    assert "never compared" not in (tmp_path / "figures.tex").read_text()
    results = (tmp_path / "results.md").read_text()
    assert "Each category rests on 3 to 4 prompts." in results and "not shown" not in results
    assert cli("report", "shapes", "--category", "signs", "--output", tmp_path).code == 0
    assert "includes the categories that are not shown" in (tmp_path / "results.md").read_text()


def test_the_overall_board_has_intervals_and_its_parts_warnings(db, cli, tmp_path):
    benchmark = make_benchmark(models=("alpha", "beta", "gamma"), prompts=6)
    for board, models in (("looks", ("alpha", "beta", "gamma")), ("fit", ("alpha", "beta"))):
        for n, (at, model) in product(range(6), enumerate(models)):
            value = "failed" if (board, model, n) == ("fit", "beta", 0) else 1 + at + n % 3
            score(source(benchmark, board), model, f"p{n}", value)
        settle(benchmark)
        assert cli("boards", "set", "shapes", board, "--weight", 1).code == 0
    flags = ["--board", "shapes/overall", "--intervals", "--output", tmp_path]
    assert cli("report", "shapes", *flags).code == 0
    results = (tmp_path / "results.md").read_text()
    assert len(re.findall(r"\d\**†? \[.+, .+\] \|", results)) == 2
    assert results.endswith(
        "Brackets hold 95% intervals. Left out of Overall, as they are not on every board: gamma. "
        "Outputs that could not be scored are left out: 1 for Fit (by beta).\n"
    )


def test_overall_means_one_thing_and_the_methods_give_its_errors(db, cli, tmp_path):
    judged_benchmark()
    for board in ("votes", "ratings"):
        assert cli("boards", "set", "shapes", board, "--weight", 1).code == 0
    assert cli("report", "shapes", "--category", "signs", "--output", tmp_path).code == 0
    results, methods = ((tmp_path / f"{name}.md").read_text() for name in ("results", "methods"))
    assert results.splitlines()[0].count("Overall") == 1 and "“All” includes" in results
    assert "The category “signs” rests on 6 prompts." in results
    assert "For Overall we instead take the weighted sum of the parts' errors." in methods


def test_the_methods_describe_no_test_or_interval_that_the_report_lacks(db, cli, tmp_path):
    judged_benchmark()
    for flags, has_errors in (([], False), (["--intervals"], True)):
        assert cli("report", "shapes", "--model", "beta", *flags, "--output", tmp_path).code == 0
        said = (tmp_path / "methods.md").read_text() + (tmp_path / "references.bib").read_text()
        assert ("standard errors" in said) == has_errors and not re.search("Holm|t-test", said)


def test_the_demos_simulated_votes_are_counted_as_such(db, cli, tmp_path):
    def methods():
        assert cli("report", "demo", "--output", tmp_path).code == 0
        return (tmp_path / "methods.md").read_text()

    study = demo_study()
    assert "rest on 64 simulated votes, and on no person's." in (said := methods())
    assert "The rater" not in said and "sign test" in said
    assert "correction for multiple tests" in (tmp_path / "figures.tex").read_text()
    Worker(study).answer(choice="left")
    assert "rest on 1 judgment. The results also include 64 simulated votes." in methods()


def test_a_category_of_one_prompt_is_said_to_be_so(db, cli, tmp_path):
    judged_benchmark(models=("alpha", "beta"), prompts=3)
    flags = ["--board", "ratings", "--by-category", "--pick", "extremes", "--output", tmp_path]
    assert "“signs”, the results rest on a single prompt" in cli("report", "shapes", *flags).err
    assert "In the category “signs”, the results" in (tmp_path / "results.md").read_text()
    assert "single prompt is tested over its raters" in (tmp_path / "methods.md").read_text()
    assert "did best against beta by" in (tmp_path / "figures.tex").read_text()


def test_boards_and_warnings_of_models_that_are_not_shown_are_left_out(db):
    benchmark = make_benchmark(models="abcd", prompts=3)
    for model, prompts in zip("abcd", (3, 3, 1, 1), strict=True):
        for n in range(prompts):
            score(source(benchmark, "looks"), model, f"p{n}", 1 + n)
    score(source(benchmark, "fit"), "b", "p0", 3)
    subject = Subject(benchmark, ReportChoices(board=["shapes/all"], model=["a", "c"]))
    assert [each.title for each in subject.columns] == ["Looks"]
    assert subject.warnings(subject.columns)[0].startswith("For c, only one prompt has a score")
    score(source(make_benchmark("other", models="z")), "z", "p0", 3)
    subject = Subject(benchmark, ReportChoices(board=["shapes/all", "other/all"], model=["a"]))
    assert [each.benchmark for each in subject.views] == [benchmark] and len(subject.left_out) == 2


def test_a_pair_that_met_on_one_of_many_prompts_has_no_interval(db):
    votes = source(benchmark := make_benchmark(models="abc", prompts=4))
    for n in range(4):
        vote(votes, "a", "b", "ab"[n % 2], f"p{n}", f"r{n}", times=2)
        vote(votes, "a", "c", "a", "p0", f"r{n}")
    subject = Subject(benchmark, ReportChoices(ours="a"))
    found = wins.bars(subject)
    assert {bar.against: bar.low is None for bar in found} == {"b": False, "c": True}
    assert "or all on one prompt" in next(wins.captions(subject, [found]))


def test_one_paper_under_two_keys_is_listed_once():
    cited = markup.Bibliography()
    assert cited.cite("@misc{own, year={2025}, title={Better Models, {B}etter Benchmarks}}")
    assert not cited.cite(
        '@article{metric,\n Title = "Better models, better benchmarks",\n year=2025}'
    )
    assert cited.cite("@book{other, booktitle={Better Models, Better Benchmarks}, title={A Part}}")
    assert cited.cite("@misc{bare, year={2024}}") and cited.cite("@misc{too, year={2024}}")
    again = cited.cite("@misc{part, title={Better models, better benchmarks}}", again=True)
    assert markup.plain(again) == " [own]"
    assert list(cited.entries) == ["own", "other", "bare", "too"]
