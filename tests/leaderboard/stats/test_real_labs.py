"""Few raters, few prompts, refusals, and metrics' help, as a small lab meets them."""

from dataclasses import replace

import numpy as np
import pytest

from leaderboard.boards import verdicts
from leaderboard.rendering import charts, wording
from leaderboard.stats.board import Leaderboard
from leaderboard.stats.estimates import gaps
from leaderboard.stats.observations import Scores, Votes
from leaderboard.stats.rankings.ranking import rank
from leaderboard.stats.recipe import Recipe
from leaderboard.stats.sampler import LEAST_CHANCE, model_chances
from tests.perf import small_labs
from tests.perf.worlds import World

pytestmark = pytest.mark.once


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def scores_of(grid, raters=1):
    """From prompts by models. Infinity stands for no score."""
    prompt, model = np.nonzero(~np.isinf(grid := np.array(grid, float)))
    names = tuple("abcdefgh"[: grid.shape[1]])
    return Scores(names, prompt, prompt % raters, model, grid[prompt, model])


def by_model(ranking):
    return {row["model"]: row for row in ranking.summary["rows"]}


@pytest.mark.parametrize("sharing", small_labs.SHARINGS)
def test_a_clear_winner_is_told_apart_however_few_raters_share_the_votes(rng, sharing):
    assert small_labs.told_apart(sharing, 10, rng) == 1


def test_a_board_says_whom_it_speaks_for_and_shows_few_raters_own_orders(rng):
    few, many = (
        World(3, raters=count, rater_sd=0.1, skew=0, votes=900).draw_votes(rng) for count in (3, 12)
    )
    ours, theirs = rank(few, Recipe()), rank(few, Recipe(speaks_for="raters-like-these"))
    assert "speaks for these 3 raters alone" in wording.basis(Leaderboard.load(ours.summary))
    assert [each["order"] for each in ours.summary["own_orders"]] == [
        [["m002"], ["m001"], ["m000"]]
    ] * 3
    assert theirs.pairs["margin"][0][1] > ours.pairs["margin"][0][1]
    assert rank(many, Recipe()).summary["speaks_for"] == "raters-like-these"


def test_two_prompts_or_one_meeting_prove_nothing():
    two = rank(scores_of([[5, 4], [5, 4]]), Recipe())
    assert two.pairs["p"][0][1] > 0.3 and (
        by_model(two)["a"]["low"],
        by_model(two)["a"]["high"],
    ) == (1, 5)
    once = rank(scores_of([range(8)]), Recipe(win_rate=True))
    assert np.min(once.pairs["p"]) == 1 and by_model(once)["h"]["low"] is None


def test_two_raters_who_agree_on_one_prompt_prove_nothing_and_ten_do():
    def on_one_prompt(raters, **recipe):
        rater, model = np.divmod(np.arange(2 * raters), 2)
        scores = Scores(("a", "b"), 0 * rater, rater, model, 2.0 + rater % 2 * 2 - model)
        return rank(scores, Recipe(**recipe)).pairs["p"][0][1]

    # A gap of 1, with a standard error of 1/2 and one degree of freedom.
    assert on_one_prompt(2) == pytest.approx(1 - 2 * np.arctan(2) / np.pi)
    assert on_one_prompt(10) < 0.001
    assert on_one_prompt(2, edition=2) < 0.001  # As older snapshots have it.


def test_only_a_wide_interval_is_explained_by_its_few_prompts(rng):
    votes = World(6, prompts=30, votes=3000).draw_votes(rng)
    on_two = ((votes.a != 0) & (votes.b != 0)) | (votes.prompt < 2)
    warnings = rank(votes.where(on_two), Recipe()).summary["warnings"]
    assert [each[:16] for each in warnings if "interval is wide" in each] == ["m000: most votes"]
    # With many votes there, its interval is narrower than those of models with few votes.
    kept = np.flatnonzero(on_two & (np.arange(len(votes)) % 25 == 0))
    a, b = np.tile([0, 0], 300), np.tile([1, 2], 300)
    even = Votes(votes.models, np.arange(600) // 300, np.arange(600) % 40, a, b, np.full(600, 0.5))
    fields = ("prompt", "rater", "a", "b", "win")
    both = (np.append(getattr(votes, name)[kept], getattr(even, name)) for name in fields)
    warnings = rank(Votes(votes.models, *both), Recipe()).summary["warnings"]
    assert not any("interval is wide" in each for each in warnings)


def test_intervals_stay_on_the_scale_and_close_scores_keep_their_digits():
    shares = rank(scores_of([[1, 0.5], [1, 1], [0.5, 0.98]]), Recipe())
    assert all(0 <= row["low"] < row["high"] == 1 for row in shares.summary["rows"])
    assert [
        row["score"] for row in charts.interval_table(Leaderboard.load(shares.summary), {})["rows"]
    ] == [
        "0.8333",
        "0.8267",
    ]
    distances = scores_of([[1.5, 30.2], [40.1, 2.5]])
    board = rank(distances, Recipe("lower", raters_are_a_sample=False))
    assert [row["low"] for row in board.summary["rows"]] == [0, 0]


def refusing_world():
    """`b` equals `a` and refuses the hard half, where all tie. On the easy half both beat `c`."""
    rows = [(p, a, b, win) for p in range(40) for a, b, win in [(0, 2, 1), (1, 2, 1), (0, 1, 0.5)]]
    rows = [(p, a, b, 0.5 if p % 10 == 0 else win) for p, a, b, win in rows]
    prompt, a, b, win = map(
        np.array, zip(*rows, *((p, 0, 2, 0.5) for p in range(40, 80)), strict=True)
    )
    return Votes(tuple("abc"), prompt, 0 * prompt, a, b, win)


def test_refusing_the_hard_half_wins_no_votes():
    votes = refusing_world()
    skipped = rank(votes, Recipe(), gaps=gaps.inferred(votes))
    a, b = (by_model(skipped)[name] for name in "ab")
    assert b["score"] > a["score"] + 50 and b["fair"] == pytest.approx(a["fair"])
    assert (skipped.summary["ordered_by"], b["coverage"]) == ("fair", 0.5)
    assert "b (50%)" in skipped.summary["warnings"][-1]
    lost = by_model(rank(votes, Recipe(missing="lose"), gaps=gaps.inferred(votes)))
    assert next(iter(lost)) == "a" and lost["b"]["n"] == b["n"] and lost["a"]["rank_worst"] == 1


def test_votes_that_are_merely_scattered_have_no_gaps(rng):
    for world in (World(votes=500), World(votes=2000), World(3, 20, votes=60)):
        assert not gaps.inferred(world.draw_votes(rng))


def test_refusing_does_not_pay_with_a_metric_either_and_can_count_as_the_worst(rng):
    ease = np.tile([1.0, -1.0], 200)[:, None]
    quality = 3 + ease + [0, -0.3, 0] + rng.normal(0, 0.3, (400, 3))
    quality[1::2, 1] = np.inf
    metric, people = scores_of(quality + rng.normal(0, 0.2, (400, 3))), scores_of(quality[:40])
    for metrics in ([], [metric]):
        board = rank(people, Recipe(scale=(0, 6)), metrics, gaps.inferred(people))
        assert board.summary["rows"][-1]["model"] == "b"
        assert by_model(board)["b"]["fair"] == pytest.approx(2.7, abs=0.15)
    lost = by_model(rank(people, Recipe(scale=(0, 6), missing="lose"), gaps=gaps.inferred(people)))
    assert (lost["b"]["score"], lost["b"]["n"]) == (pytest.approx(quality[:40:2, 1].sum() / 40), 20)


def test_a_model_with_only_both_bad_votes_is_remarked_on():
    a, b = np.array([0, 0, 0, 2, 2]), np.array([1, 1, 1, 0, 0])
    votes = Votes(tuple("abc"), np.arange(5), 0 * a, a, b, np.array([1, 1, 0, 0.5, 0.5]), a == 2)
    assert rank(votes, Recipe()).summary["remarks"] == {"c": "100% both bad"}


def test_several_metrics_add_up_despite_failures_and_a_missing_model(rng):
    halves = rng.normal(size=(2, 600, 4))
    first, second = halves[0].copy(), halves[1][:, :3]
    first[rng.random(first.shape) < 0.1] = np.nan
    people, metrics = scores_of(halves.sum(axis=0)[:80]), [scores_of(first), scores_of(second)]
    one, both = (
        rank(people, Recipe(), given).summary["labels_gained"] for given in (metrics[:1], metrics)
    )
    assert 0.3 < one < 0.6 * both


def test_metrics_sharpen_votes_and_their_favourite_gains_nothing(rng):
    lead = rng.normal(size=(3000, 2))
    prompt, side = np.arange(3000), np.zeros(3000, int)
    everything = Votes(
        ("a", "b"), prompt, side - 1, side, side + 1, 1.0 * (lead[:, 0] > lead[:, 1])
    )
    judge = replace(everything, win=1.0 * (lead[:, 0] + 0.3 > lead[:, 1]))
    for metric in (judge, scores_of(lead + np.array([5, 0]))):
        found = []
        for start in range(0, 3000, 150):
            some = everything.where((prompt >= start) & (prompt < start + 150))
            both = (rank(some, Recipe(), given).estimate for given in ([], [metric]))
            found.append([(e.differences()[0, 1], e.of_differences().error[0, 1]) for e in both])
        (_, wide), (gap, narrow) = np.moveaxis(found, 0, 2)
        assert narrow.mean() < 0.7 * wide.mean() and abs(gap.mean()) < 0.1
        assert gap.std() == pytest.approx(narrow.mean(), rel=0.4)


def test_a_plan_says_that_raters_are_the_limit(rng):
    grid = np.repeat(rng.normal([3.3, 3], 0.1, (200, 2)), 2, axis=0) + rng.normal(0, 0.3, (400, 2))
    grid[::2, 0] += 0.2
    scores = scores_of(grid, raters=2)
    board = rank(replace(scores, prompt=scores.prompt // 2), Recipe(speaks_for="raters-like-these"))
    found = verdicts.verdict(Leaderboard.load(board.summary), board.pairs, "a", "b")
    assert (found["plan"]["limit"], found["plan"]["same_prompts"]) == ("raters", None)
    assert (
        verdicts.advice(Leaderboard.load(board.summary), found)[0]
        == "The limit is the number of raters, now 2."
    )


def test_blocks_leave_out_mostly_the_models_whose_place_is_settled(rng):
    board = rank(scores_of(rng.normal([0, 0.02, 0.04, 3, -3], 1, (60, 5))), Recipe())
    chances = model_chances(board.estimate, np.full(5, 60))
    assert chances[:3].min() > 0.5 and chances[3:].tolist() == [LEAST_CHANCE] * 2
