"""Renames and merges. The old name keeps working everywhere."""

import pytest
from django.db.models import F
from django.urls import reverse

from annotation.studies import lifecycle
from benchmarks.models import Benchmark, Model, Output, Preference, Score
from evaluation.models import Evaluation
from tests.annotation.crowd import Person, alphabetical, any_answer
from tests.benchmarks.sample_files import BLUE, PLAIN, RED, means
from tests.factories import make_benchmark, png
from tests.imagejury.workflows.corrections.states import assert_whole, boards, exported


def test_old_names_work_in_addresses_commands_and_later_imports(bring, cli, client):
    bring(PLAIN)
    frozen = cli("snapshot", "b", "--board", "votes", "--json").json["snapshot"]
    bibtex = client.get(f"/snapshots/{frozen}.bib").text
    for renaming in (
        ("benchmark", "rename", "b", "c"),
        ("model", "rename", "b", "alpha", "org/one"),
        ("model", "rename", "c", "alpha", "one"),
        ("boards", "rename", "b", "ratings", "stars"),
        ("boards", "rename", "b", "sharp", "crisp"),
        ("prompt", "rename", "b", "007", "cube"),
    ):
        assert cli(*renaming).code == 0, renaming
    before = exported("c")
    assert bring(PLAIN).code == 0
    assert exported("c") == before and Benchmark.objects.get().name == "c"
    assert set(boards("c")) == {"votes", "stars.quality", "crisp"}
    assert "one" in cli("board", "b", "--board", "ratings.quality").out
    rows = client.get("/api/v1/benchmarks/b/boards/ratings.quality").json()["rows"]
    assert {row["model"] for row in rows} == {"one", "beta"}
    assert client.get("/benchmarks/b/models/alpha/").context["model"].name == "one"
    assert client.get("/benchmarks/b/gallery/?prompt=007").context["prompt"].key == "cube"
    assert client.get("/benchmarks/b/boards/votes/compare/?a=alpha").context["a"] == "one"
    assert client.get(f"/snapshots/{frozen}.bib").text == bibtex


def test_a_name_that_is_or_was_anothers_is_refused_and_ones_own_can_be_had_back(bring, cli):
    bring(PLAIN)
    assert "Merge the two" in cli("model", "rename", "b", "alpha", "beta").err
    cli("model", "rename", "b", "alpha", "one")
    assert "still leads to" in cli("model", "rename", "b", "beta", "alpha").err
    assert cli("model", "rename", "b", "one", "alpha").code == 0
    assert "Known: alpha, beta" in cli("model", "rename", "b", "nobody", "x").err
    assert "Rename ratings itself" in cli("boards", "rename", "b", "ratings.quality", "x").err
    assert "cannot name a benchmark" in cli("benchmark", "rename", "b", "a b").err


def test_a_renamed_study_keeps_its_invite_its_raters_and_its_consensus(cli, client):
    study = lifecycle.create(
        make_benchmark(), protocol="pairwise", name="pilot", consensus="majority"
    )
    person = Person(study)
    person.answer(choice="left")
    cli("board", "shapes")
    assert "is taken" in cli("study", "rename", "pilot", "votes").err
    assert cli("study", "rename", "pilot", "main").code == 0
    assert client.get(lifecycle.invite_path(study)).status_code == 200
    assert person.next()["assignment"] and Person(study).work(alphabetical) == 9
    assert cli("study", "status", "pilot", "--json").json["judgments"] == 10
    assert set(boards("shapes")) == {"main", "main-consensus"}
    assert "is taken" in cli("study", "create", "shapes", "--protocol=rating", "--name=pilot").err


def test_a_renamed_metric_scores_nothing_twice(cli):
    make_benchmark(editing=True)
    cli("evaluate", "shapes", "--metric", "color-shift", "--wait")
    cli("boards", "rename", "shapes", "color-shift", "tint")
    cli("evaluate", "shapes", "--metric", "color-shift", "--wait")
    assert Evaluation.objects.count() == 9
    assert {name.partition(".")[0] for name in boards("shapes")} == {"tint"}


def test_a_study_never_clears_an_imported_board_that_has_its_consensuss_name(bring, cli):
    bring(PLAIN)
    bring({"ratings.csv": PLAIN["ratings.csv"]}, "--board", "pilot-consensus", only="ratings.csv")
    before = means("b", "pilot-consensus.quality")
    study = lifecycle.create(Benchmark.objects.get(), protocol="pairwise", name="pilot")
    Person(study).work(alphabetical)
    for flags in (("--max-tasks", 5), ("--consensus", "majority"), ("--consensus", "mean")):
        assert cli("study", "set", "pilot", *flags).code == 0
        cli("board", "b")
        assert means("b", "pilot-consensus.quality") == before != {}


def test_a_merge_keeps_every_label_but_the_votes_between_the_two(bring, cli):
    bring(PLAIN)
    misspelt = {
        "outputs/Alpha/007.png": RED,  # The same image as alpha's.
        "outputs/Alpha/NA.png": BLUE,
        "ratings.csv": "prompt,model,rater,dimension,value\n007,Alpha,cy,quality,3\n"
        "NA,Alpha,cy,quality,5\n",
        "votes.csv": "model_a,model_b,winner,prompt,rater\nAlpha,alpha,tie,NA,cy\n"
        "Alpha,beta,model_a,NA,cy\n",
    }
    record = bring(misspelt).json["import"]
    scores = Score.objects.count()
    merge = ("model", "merge", "b", "Alpha", "alpha")
    assert "1 label by people would no longer count" in cli(*merge).err
    assert "removes 1 vote between the two" in cli(*merge, "--yes").out
    assert (Score.objects.count(), Preference.objects.count(), Model.objects.count()) == (
        scores,
        3,
        2,
    )
    second = Output.objects.get(model__name="alpha", prompt__key="NA", sample=1)
    assert [each.value for each in second.scores.all()] == [5]
    merged = exported("b")
    assert "between merged models are left out: 1" in bring(misspelt).err
    assert exported("b") == merged
    cli("undo", "b")
    assert cli("undo", "b", "--import", record).code == 0
    bring(PLAIN, slug="unmerged")
    assert exported("b") == exported("unmerged")


def test_a_merge_goes_through_studies_and_runs(cli):
    benchmark = make_benchmark(editing=True)
    twin = Output.objects.get(model__name="alpha", prompt__key="p0").image
    Output.objects.filter(model__name="gamma", prompt__key="p0").update(image=twin)
    studies = [
        lifecycle.create(benchmark, protocol=name) for name in ("pairwise", "ranking", "rating")
    ]
    for study in studies:
        Person(study).work(any_answer)
        Person(study)  # Holds a task.
    cli("evaluate", "shapes", "--metric", "color-shift", "--wait")
    assert cli("model", "merge", "shapes", "gamma", "alpha", "--yes").code == 0
    assert [study.judgments.count() for study in studies] == [6, 3, 9]
    assert [study.source.preferences.count() for study in studies] == [6, 6, 0]
    assert Evaluation.objects.count() == Output.objects.count() == 8
    assert_whole()
    assert all(Person(study).work(any_answer) for study in studies)
    assert set(boards("shapes")[studies[0].name]) == {"alpha", "beta"}
    assert all(len({*task.outputs}) == len(task.outputs) for task in studies[1].tasks.all())
    assert not Preference.objects.filter(model_a=F("model_b")).exists()


def test_labels_that_were_imported_under_both_names_count_once_after_a_merge(bring, cli):
    bring(PLAIN)
    before = boards("b")
    bring(
        {
            name.replace("alpha", "alfa"): each.replace("alpha", "alfa") if ".csv" in name else each
            for name, each in PLAIN.items()
        }
    )
    assert "only the later counts: 6." in cli("model", "merge", "b", "alfa", "alpha", "--yes").out
    assert boards("b") == before
    cli("undo", "b", "--yes")
    assert boards("b") == before
    bring(PLAIN)
    assert boards("b") == before


def test_a_merge_keeps_what_was_appended_and_asks_nothing_if_no_label_goes(folder, cli):
    header, rows = "prompt,model,rater,value\n", "p,a,ann,1\np,b,ann,2\np,c,bo,3\n"
    files = folder({"prompts.csv": "id,prompt\np,a cat\n", "ratings.csv": header + rows})
    for more in ([], ["--append"]):
        assert cli("import", files, "--benchmark", "b", *more).code == 0
    assert cli("model", "merge", "b", "a", "b", "--yes").code == 0
    assert cli("model", "merge", "b", "c", "b").code == 0
    assert sorted(Score.objects.filter(active=True).values_list("value", flat=True)) == [2, 2, 3, 3]


def test_nothing_hides_a_snapshot_or_shows_a_private_model_without_asking(bring, cli, client):
    bring(PLAIN | {"outputs/secret/NA.png": png("pink")})
    frozen = cli("snapshot", "b", "--board", "votes", "--json").json["snapshot"]
    cli("model", "rename", "b", "beta", "two")
    assert cli("model", "set", "b", "secret", "--private").code == 0
    assert "become public" in cli("model", "merge", "b", "secret", "alpha").err
    for hiding in (
        ("model", "set", "b", "two", "--private"),
        ("model", "merge", "b", "two", "secret"),
        ("benchmark", "set", "b", "--hide-split", "test"),
        ("benchmark", "set", "b", "--private"),
        ("benchmark", "delete", "b"),
    ):
        refused = cli(*hiding)
        assert refused.code == 1 and frozen in refused.err, hiding
    assert client.get(f"/snapshots/{frozen}").status_code == 200
    assert cli("model", "set", "b", "two", "--private", "--yes").code == 0
    assert client.get(f"/snapshots/{frozen}").status_code == 404


def test_settings_ask_before_they_hide_a_snapshot(bring, cli, admin_client, client):
    bring(PLAIN)
    frozen = cli("snapshot", "b", "--board", "votes", "--json").json["snapshot"]
    address, form = reverse("workflows:settings", args=["b"]), {"name": "b", "public": "on"}
    assert frozen in admin_client.post(address, form | {"private_models": "beta"}).text
    assert client.get(f"/snapshots/{frozen}").status_code == 200
    admin_client.post(address, form | {"private_models": "beta", "anyway": "on"})
    assert client.get(f"/snapshots/{frozen}").status_code == 404


def test_imported_scores_that_a_run_set_aside_follow_an_undo(bring, cli):
    def scores(value):
        return {
            "scores.csv": f"prompt,model,metric,value\np,a,color-shift,{value}\np,b,color-shift,9\n"
        }

    edits = {"prompts.csv": "id,prompt,input\np,redden,in.png\n", "in.png": png("gray")}
    bring(edits | {"outputs/a/p.png": png("gray"), "outputs/b/p.png": png("gray")} | scores(1))
    bring(scores(2))
    assert "2 scored" in cli("evaluate", "b", "--metric", "color-shift", "--wait").out
    assert means("b", "color-shift") == {"a": 0, "b": 0}
    assert cli("undo", "b").code == 0
    assert means("b", "color-shift") == {"a": 0, "b": 0}
    assert cli("evaluate", "b", "--metric", "color-shift", "--show", "imported").code == 0
    assert means("b", "color-shift") == {"a": 1, "b": 9}


def test_the_pages_rename_and_merge(bring, admin_client):
    bring(PLAIN)
    rename = reverse("workflows:rename", args=["b", "model"]) + "?name=alpha"
    assert "Merge the two" in admin_client.post(rename, {"new": "beta"}).text
    page = admin_client.post(rename, {"new": "<b>one"}, follow=True).text
    assert "&lt;b&gt;one" in page and "<b>one" not in page and "once alpha" in page
    merge = reverse("workflows:merge", args=["b"]) + "?name=<b>one&into=beta"
    assert "2 votes between the two" in admin_client.get(merge).text
    admin_client.post(merge, {"warnings": 1, "typed": "<b>one"})
    assert "is a former name" in admin_client.get(merge, follow=True).text
    assert Model.objects.get().name == "beta"


@pytest.mark.parametrize(
    "command",
    [
        ("model", "delete", "new", "alpha", "--yes"),
        ("model", "rename", "new", "alpha", "other"),
        ("model", "set", "new", "alpha", "--title", "Other"),
        ("model", "merge", "new", "alpha", "gamma", "--yes"),
        ("prompt", "delete", "new", "007", "--yes"),
        ("boards", "delete", "new", "votes", "--yes"),
        ("benchmark", "delete", "b", "--yes"),
    ],
)
def test_a_former_name_selects_nothing_to_destroy_or_overwrite(bring, cli, command):
    bring(PLAIN | {"outputs/gamma/007.png": PLAIN["outputs/beta/NA.png"]})
    cli("model", "merge", "b", "alpha", "beta", "--yes")
    cli("prompt", "rename", "b", "007", "cube")
    cli("boards", "rename", "b", "votes", "duels")
    cli("benchmark", "rename", "b", "new")
    before, refused = exported("new"), cli(*command)
    cause = "has no board" if command[0] == "boards" else "is a former name"
    assert refused.code == 1 and cause in refused.err
    assert exported("new") == before


def test_nor_does_it_in_a_route_a_page_or_an_import(bring, cli, admin_client):
    bring(PLAIN | {"outputs/gamma/007.png": PLAIN["outputs/beta/NA.png"]})
    cli("model", "merge", "b", "gamma", "beta", "--yes")
    before = exported("b")
    assert admin_client.delete("/api/v1/benchmarks/b/models/gamma?yes=1").status_code == 400
    admin_client.post(
        "/manage/benchmarks/b/delete/model/?name=gamma", {"typed": "beta", "warnings": 0}
    )
    refused = bring(
        {
            "prompts.csv": PLAIN["prompts.csv"],
            "outputs/gamma/NA.png": PLAIN["outputs/alpha/007.png"],
        }
    )
    assert '"gamma" is a former name of "beta"' in refused.err
    refused = bring({"ratings.csv": "prompt,model,rater,dimension,value\nNA,gamma,bo,quality,5\n"})
    assert "would supersede 1 label" in refused.err and exported("b") == before


def test_a_former_name_tells_a_visitor_nothing_of_what_is_private(bring, cli, client, admin_client):
    bring(PLAIN)
    cli("model", "set", "b", "alpha", "--private")
    cli("model", "rename", "b", "alpha", "nightjar")
    model = "/api/v1/benchmarks/b/models/alpha"
    assert client.get(model).json() == {"detail": 'There is no model "alpha".'}
    assert admin_client.get(model).json()["model"] == "nightjar"
    cli("benchmark", "set", "b", "--private")
    cli("benchmark", "rename", "b", "wombat")
    assert client.get("/api/v1/benchmarks/b").json() == {"detail": 'There is no benchmark "b".'}
    form = admin_client.post(reverse("curation:new"), {"slug": "b"}).context["form"]
    assert "has or had this name" in form.errors["slug"][0]
