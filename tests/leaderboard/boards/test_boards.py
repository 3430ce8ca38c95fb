import csv
import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks import observations
from benchmarks.models import Element, Observer, Preference, StaleMark
from benchmarks.visibility import Visible
from imagejury import work
from imagejury.core import queue, wakeups
from leaderboard.boards import array_queries, catalogue, computing, refresh
from leaderboard.boards.observation_arrays import ObservationArrays
from leaderboard.boards.selection import Selection
from leaderboard.models import Board
from tests import working
from tests.leaderboard.labels import score, settle, source, vote

API = "/api/v1/benchmarks/shapes/boards/"


def test_a_score_is_the_mean_over_prompts_of_each_prompts_mean(shapes, board):
    ratings = source(shapes, "ratings")
    for rater, value in enumerate([5, 5, 2]):
        score(ratings, "alpha", "p0", value, f"r{rater}")
    score(ratings, "alpha", "p1", 1)
    assert (board("ratings")["alpha"]["score"], board("ratings")["alpha"]["n"]) == (2.5, 4)


def test_ten_wins_to_one_are_400_points_around_1000(shapes, board):
    vote(source(shapes), "alpha", "beta", times=9)
    vote(source(shapes), "alpha", "beta", "tie")
    vote(source(shapes), "beta", "alpha", "both_bad")
    assert [row["score"] for row in board("votes").values()] == pytest.approx([1200, 800], abs=0.01)


@pytest.mark.parametrize(
    ("better", "order"),
    [("higher", "gamma beta alpha"), ("lower", "alpha beta gamma"), ("zero", "beta gamma alpha")],
)
def test_the_best_model_comes_first_whichever_way_is_better(shapes, board, better, order):
    metric = source(shapes, "shift", "metric", dimensions={"overall": {"better": better}})
    for model, value in {"alpha": -30, "beta": 2, "gamma": 12}.items():
        for prompt in range(3):
            score(metric, model, f"p{prompt}", value + prompt / 10)
    ranks = [(model, row["rank_best"], row["rank_worst"]) for model, row in board("shift").items()]
    assert ranks == [(model, k, k) for k, model in enumerate(order.split(), 1)]


def test_a_failure_is_counted_and_shown_but_is_not_a_zero(shapes, cli, client):
    metric = source(shapes, "judge", "metric")
    for prompt, value in enumerate([8, "failed", "not-applicable"]):
        score(metric, "alpha", f"p{prompt}", value)
    score(metric, "beta", "p0", "failed")
    found = cli("board", "shapes", "--format", "json").json
    assert [(r["model"], r["score"], r["failures"]) for r in found["rows"]] == [("alpha", 8, 1)]
    assert found["unranked"] == [{"model": "beta", "failures": 1}]
    settle(shapes)
    assert "2 failures, 1 not applicable" in client.get("/benchmarks/shapes/boards/judge/").text


def test_excluded_raters_and_withdrawn_answers_do_not_count_until_they_are_back(shapes, board):
    votes = source(shapes)
    vote(votes, "alpha", "beta")
    vote(votes, "alpha", "beta", rater=None)
    vote(votes, "beta", "alpha", rater="spammer", times=5)
    vote(votes, "beta", "alpha", origin=7, times=3)
    observations.set_excluded(Observer.objects.get(name="spammer"), True)
    observations.set_active(votes.pk, [7], False)
    assert [(model, row["n"]) for model, row in board("votes").items()] == [
        ("alpha", 2),
        ("beta", 2),
    ]
    observations.set_excluded(Observer.objects.get(name="spammer"), False)
    assert board("votes")["beta"]["n"] == 7


def test_arena_raters_are_kept_apart_from_invited_ones(shapes, board):
    vote(source(shapes), "beta", "alpha", rater="visitor", pool="arena", times=5)
    assert board("votes")["beta"]["n"] == 5
    vote(source(shapes), "alpha", "beta", times=2)
    assert board("votes")["beta"]["n"] == 5
    vote(source(shapes), "alpha", "beta", times=4)
    counts = [
        board("votes", *flags)["beta"]["n"] for flags in ([], ["--pool=arena"], ["--pool=all"])
    ]
    assert counts == [6, 5, 11]


@pytest.mark.parametrize(
    ("flags", "prompts"),
    [
        ("--category=animals", 6),
        ("--split=test", 4),
        ("--skill=counting", 6),
        ("--category=signs --split=test", 2),
        ("--skill=counting --split=test", 0),
    ],
)
def test_filters_keep_the_observations_on_their_prompts(judged, board, flags, prompts):
    assert sum(row["n"] for row in board("ratings", *flags.split()).values()) == prompts * 12
    assert sum(row["n"] for row in board("votes", *flags.split()).values()) == prompts * 24


def test_a_vote_may_have_its_own_category_and_a_score_its_own_skill(shapes, board):
    vote(source(shapes), "alpha", "beta", prompt=None, category="logos", times=2)
    vote(source(shapes), "beta", "alpha", prompt=None)
    assert board("votes", "--category=logos")["alpha"]["n"] == 2
    prompt = shapes.prompts.get(key="p0")
    for position, (skill, value) in enumerate([("color", 1), ("counting", 0)]):
        element = Element.objects.create(prompt=prompt, position=position, skill=skill)
        score(source(shapes, "elements"), "alpha", "p0", value, element=element)
    assert board("elements", "--skill=color")["alpha"]["score"] == 1
    assert board("elements")["alpha"]["score"] == 0.5


def test_unknown_names_list_the_known_ones(judged, cli, client):
    unknown = cli("board", "shapes", "--board", "vote")
    assert (unknown.code, unknown.out) == (1, "")
    assert "Known: votes, ratings, distance." in unknown.err
    assert 'Known: "animals", "signs".' in cli("board", "shapes", "--category", "cars").err
    assert client.get(API + "vote").status_code == 404
    assert "votes, ratings, distance" in client.get(API + "vote").json()["detail"]
    assert client.get(API + "votes?category=cars").status_code == 400
    assert client.get("/benchmarks/shapes/boards/votes/?category=cars").status_code == 404


@pytest.mark.parametrize("name", ["votes", "ratings", "distance"])
def test_the_route_gives_what_the_command_prints(judged, cli, client, name):
    printed = cli("board", "shapes", "--board", name, "--category=signs", "--format=json").json
    assert client.get(f"{API}{name}?category=signs").json() == printed
    assert [row["model"] for row in printed["rows"]] == ["alpha", "beta", "gamma"]


def test_the_csv_has_the_promised_columns_and_no_formula(shapes, cli):
    vote(source(shapes), "alpha", "beta")
    shapes.ranked_models.filter(name="alpha").update(name="=1+1")
    header, first, _ = csv.reader(io.StringIO(cli("board", "shapes", "--format=csv").out))
    assert header[:7] == ["model", "score", "low", "high", "rank_best", "rank_worst", "n"]
    assert first[0] == "'=1+1"


def test_a_study_has_an_empty_board_before_its_first_answer(shapes, board, client):
    source(shapes, "pilot", "study")
    assert board("pilot") == {}
    assert (client.get(API + "pilot").status_code, client.get(API + "pilot").json()["rows"]) == (
        200,
        [],
    )
    assert "Nothing to rank yet" in client.get("/benchmarks/shapes/boards/pilot/").text


def test_a_page_never_computes_and_says_when_it_waits_for_a_worker(shapes, client):
    vote(source(shapes), "alpha", "beta")
    assert client.get(API + "votes").status_code == 202
    assert "imagejury worker" in client.get("/benchmarks/shapes/boards/votes/").text
    settle(shapes)
    vote(source(shapes), "alpha", "beta")
    stale = client.get(API + "votes")
    assert (stale.json()["rows"][0]["n"], stale["Board-Stale"]) == (1, "true")
    settle(shapes)
    fresh = client.get(API + "votes")
    assert (fresh.json()["rows"][0]["n"], fresh["Board-Stale"]) == (2, "false")


def test_a_board_page_reads_no_observation(judged, client):
    with CaptureQueriesContext(connection) as queries:
        assert "gamma" in client.get("/benchmarks/shapes/boards/votes/?split=test").text
    assert not [
        q for q in queries if "benchmarks_preference" in q["sql"] or "benchmarks_score" in q["sql"]
    ]


def test_a_board_that_a_visitor_asked_for_is_computed_and_then_follows_its_metric(judged, client):
    address = API + "ratings?metric=distance"
    assert client.get(address).status_code == 202
    settle(judged)
    assert client.get(address).json()["method"] == "prediction-powered"
    before = Board.objects.get(selection="metric=distance").as_of
    score(source(judged, "distance"), "alpha", "p0", 3, rater="distance")
    settle(judged)
    assert Board.objects.get(selection="metric=distance").as_of > before


def test_a_burst_of_votes_queues_one_refresh_and_a_later_vote_another(shapes, monkeypatch):
    monkeypatch.setattr(wakeups, "send", lambda lane: None)
    monkeypatch.setattr(refresh, "LEAST_GAP_SECONDS", 600)
    votes, watcher = source(shapes), work.Watcher("boards")
    for _ in range(5):
        vote(votes, "alpha", "beta")
        watcher.look()
    assert [each.subject for each in queue.due("boards")] == [votes.pk]
    working.take_turn()
    vote(votes, "alpha", "beta")
    watcher.look()
    assert not queue.due("boards")  # The source rests first.
    assert len(list(iter(working.take_turn, None))) == 2
    assert Board.objects.get(selection="").summary["counts"]["observations"] == 6


def test_a_vote_that_lands_during_a_refresh_gets_a_refresh_of_its_own(shapes, monkeypatch):
    votes = source(shapes)
    vote(votes, "alpha", "beta")
    monkeypatch.setattr(refresh.steering, "steer", lambda _: vote(votes, "beta", "alpha"))
    refresh.refresh(votes.pk)
    assert StaleMark.objects.count() == 1


def test_a_refresh_that_dies_is_done_again_in_full(shapes, monkeypatch):
    vote(source(shapes), "alpha", "beta")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(computing.Computation, "details", property(lambda _: 1 / 0))
        settle(shapes)
    settle(shapes)
    assert Board.objects.get(selection="").details["history"]["after"] == [1]


def test_filtered_boards_wait_their_turn_and_all_get_it(judged, client, monkeypatch):
    votes = source(judged)
    vote(votes, "gamma", "alpha", times=3)
    clock = iter(range(10**6))
    monkeypatch.setattr(refresh.time, "monotonic", lambda: next(clock))
    turns = 0
    while StaleMark.objects.exists():
        refresh.refresh(votes.pk)
        turns += 1
    assert turns > 1
    assert client.get(API + "votes?category=animals").json()["counts"]["observations"] == 75


def test_a_large_study_is_read_again_only_where_it_changed(shapes, monkeypatch):
    monkeypatch.setattr(array_queries, "REMEMBERED_FROM", 5)
    monkeypatch.setattr(array_queries, "RECENT", 2)
    monkeypatch.setattr(array_queries, "_remembered", type(array_queries._remembered)())
    study = source(shapes, "pilot", "study")
    for origin in range(10):
        vote(study, "alpha", "beta", origin=origin)
    entry, fetched, fetch = catalogue.named(shapes, "pilot"), [], array_queries.fetch

    def counting(*args, **kwargs):
        fetched.append(fetch(*args, **kwargs))
        return fetched[-1]

    monkeypatch.setattr(array_queries, "fetch", counting)
    for withdrawn in ([], [], [9], [0]):
        observations.set_active(study.pk, withdrawn, False)
        expected = (
            Preference.objects.filter(active=True).order_by("pk").values_list("pk", flat=True)
        )
        assert array_queries.active(entry, Preference)["id"].tolist() == list(expected)
    assert [len(rows) for rows in fetched] == [10, 2, 1, 8]
    gamma = shapes.ranked_models.get(name="gamma")
    Preference.objects.update(model_b=gamma)  # As a merge does.
    assert set(array_queries.active(entry, Preference)["b"]) == {gamma.pk}


@pytest.mark.parametrize("public", [True, False])
def test_boards_count_exactly_what_the_access_rules_allow(judged, public):
    judged.hidden_splits = ["test"]
    judged.save()
    judged.ranked_models.filter(name="beta").update(public=False)
    observations.set_excluded(Observer.objects.get(name="r1"), True)
    for entry in catalogue.entries(judged):
        arrays = ObservationArrays(entry)
        allowed = Visible.preferences if entry.name == "votes" else Visible.scores
        counted = arrays.rows["id"][arrays.mask(Selection(view="" if public else "private"))]
        assert set(counted) == set(
            allowed(Visible(judged, private=not public), entry.source).values_list("pk", flat=True)
        )
