"""`rank`, `board` on real data, and `plan`."""

import csv
import subprocess

import pytest

from leaderboard.models import Board
from tests.leaderboard.labels import source, vote
from tests.processes import IMAGEJURY, embedded_environment


@pytest.fixture
def rank(cli, tmp_path):
    def run(rows, *flags, header="model_a,model_b,winner"):
        path = tmp_path / "votes.csv"
        path.write_text("\n".join([header, *rows]) + "\n")
        return cli("rank", path, "--format", "json", *flags)

    return run


def scores(outcome):
    return {row["model"]: row["score"] for row in outcome.json["rows"]}


def test_a_tie_and_both_bad_are_half_a_win_each(rank):
    found = rank(["a,b,model_a"] * 9 + ["b,a,tie", "a,b,both_bad"])
    assert scores(found) == pytest.approx({"a": 1200, "b": 800}, abs=0.01)
    assert "take the votes as independent" in found.err


def test_a_model_that_never_lost_gets_a_finite_score_and_a_warning(rank):
    found = rank(["a,b,model_a", "c,a,model_b", "b,c,model_a", "b,c,model_b"] * 20)
    first = found.json["rows"][0]
    assert first["model"] == "a"
    assert 1000 < first["low"] < first["score"] < first["high"] < 3000
    assert "Warning: a never lost" in found.err


def test_groups_that_never_met_get_finite_scores_and_no_order_between_them(rank):
    found = rank((["a,b,model_a", "c,d,model_a"] * 3 + ["a,b,model_b", "c,d,model_b"]) * 50)
    assert scores(found) == pytest.approx({"a": 1095, "b": 905, "c": 1095, "d": 905}, abs=1)
    ranges = {row["model"]: (row["rank_best"], row["rank_worst"]) for row in found.json["rows"]}
    assert ranges == {"a": (1, 3), "b": (2, 4), "c": (1, 3), "d": (2, 4)}
    assert "2 groups that never met: a, b | c, d" in found.err


def test_a_category_ranks_its_own_votes(rank):
    rows = ["a,b,model_a,cats"] * 10 + ["a,b,model_b,cats"] + ["a,b,model_b,signs"] * 30
    header = "model_a,model_b,winner,category"
    assert scores(rank(rows, "--category", "cats", header=header))["a"] == pytest.approx(1200, 1e-4)
    assert 'Known: "cats", "signs"' in rank(rows, "--category", "dogs", header=header).err


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a,b,tie", "a,b,lft"], 'votes.csv, row 3: winner is "lft"'),
        (["a,b,tie", ",b,tie"], "votes.csv, row 3: model_a"),
        (["a,a,tie"], "between two different models"),
        ([], "no "),
    ],
)
def test_a_file_that_cannot_be_ranked_is_refused_with_the_cause(rank, rows, message):
    found = rank(rows)
    assert (found.code, found.out) == (1, "")
    assert message in found.err


@pytest.mark.once
def test_rank_stores_nothing(db, tmp_path):
    (tmp_path / "votes.csv").write_text("model_a,model_b,winner\na,b,tie\n")
    env = embedded_environment(tmp_path / "home")
    out = subprocess.check_output([*IMAGEJURY, "rank", "votes.csv"], cwd=tmp_path, env=env)
    assert b"1000" in out
    assert [path.name for path in tmp_path.iterdir()] == ["votes.csv"]


@pytest.mark.once
def test_real_votes_get_scores_that_predict_each_models_wins(cli, shared):
    """That is the condition for the likelihood's maximum, which any other program also finds."""
    path = shared / "votes" / "llmfao.csv"
    found = scores(ranked := cli("rank", path, "--format", "json"))
    assert ranked.json["warnings"][0].startswith("Falcon Instruct (40B), GPT 3.5 Turbo: most votes")
    surplus = dict.fromkeys(found, 0.0)
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            a, b = row["model_a"], row["model_b"]
            won = {"model_a": 1, "model_b": 0}.get(row["winner"], 0.5)
            beyond = won - 1 / (1 + 10 ** ((found[b] - found[a]) / 400))
            surplus[a] += beyond
            surplus[b] -= beyond
    assert len(found) == 59
    assert max(map(abs, surplus.values())) < 1e-4


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "avt",
            {
                "alignment": [3.7923, 4.2120, 2.5537, 3.5249, 3.5263],
                "appeal": [2.6147, 3.3772, 2.1292, 3.6812, 3.0875],
                "realism": [2.2039, 3.4052, 1.8496, 2.3233, 2.7870],
            },
        ),
        ("tifa160", {"alignment": [3.8388, 3.7313, 3.9897, 4.1456, 3.6081]}),
    ],
)
def test_real_ratings_give_their_known_means(cli, client, shared, name, expected):
    """The means are in the order of the models' names."""
    assert cli("import", shared / name, "--benchmark", name).code == 0
    for dimension, known in expected.items():
        board = f"ratings.{dimension}"
        served = client.get(f"/api/v1/benchmarks/{name}/boards/{board}").json()
        found = cli("board", name, "--board", board, "--format", "json")
        assert served == found.json
        assert [mean for _, mean in sorted(scores(found).items())] == pytest.approx(known, abs=6e-5)


def test_board_brings_the_pages_up_to_date_with_no_worker(shapes, board):
    vote(source(shapes), "alpha", "beta")
    board("votes")
    assert Board.objects.get(selection="").summary["counts"]["observations"] == 1


def test_plan_says_which_is_better_once_that_is_known(judged, cli):
    found = cli("plan", "shapes", "gamma", "alpha", "--board", "ratings")
    assert found.out.startswith("On ratings, alpha is better than gamma.")
    lower = cli("plan", "shapes", "gamma", "alpha", "--board", "distance", "--json").json
    assert (lower["ahead"], lower["separated"], lower["plan"]) == ("alpha", True, None)
    assert 0 < lower["low"] < lower["difference"] < lower["high"]


def test_plan_counts_the_votes_that_a_textbook_power_analysis_does(shapes, cli):
    for outcome, times in (("a", 55), ("b", 45)):
        vote(source(shapes), "alpha", "beta", outcome, prompt=None, rater=None, times=times)
    found = cli("plan", "shapes", "alpha", "beta", "--json").json
    # Telling 55% from 50% with 80% power takes about 785 trials.
    assert 100 + found["plan"]["same_prompts"]["observations"] == pytest.approx(785, abs=5)
    said = cli("plan", "shapes", "alpha", "beta").out
    assert "cannot be told apart yet" in said
    assert "about 690 more votes" in said


def test_plan_names_the_models_that_it_knows(judged, cli):
    assert "Known: alpha, beta, gamma" in cli("plan", "shapes", "alpha", "delta").err
    assert cli("plan", "shapes", "alpha", "alpha").code == 1
