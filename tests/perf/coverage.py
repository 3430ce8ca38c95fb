"""How often 95% intervals hold the truth: python -m tests.perf.coverage [--runs N] [--world W]

With arena-rank installed, its intervals are measured on the first --peer-runs of the same votes.
"""

import argparse
import importlib.util

import numpy as np

from leaderboard.stats.bradley_terry import CENTRE, POINTS, bradley_terry
from leaderboard.stats.means import Cells, fair_means, means
from leaderboard.stats.uncertainty import compare
from tests.perf.worlds import WORLDS


def arena_rank(votes):
    """Its scores and half-widths, in log-odds."""
    import pandas as pd
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.utils.data_utils import PairDataset

    names = np.array(votes.models)
    winner = np.where(votes.win == 1, "model_a", "model_b")
    frame = pd.DataFrame({"model_a": names[votes.a], "model_b": names[votes.b], "winner": winner})
    found = BradleyTerry(len(names)).compute_ratings_and_cis(PairDataset.from_pandas(frame))
    order = np.argsort(found["competitors"])
    score, high = (np.asarray(found[key])[order] for key in ("ratings", "rating_upper"))
    return (score - CENTRE) / POINTS, (high - score) / POINTS


def measure(name, runs, peer_runs):
    world, rng = WORLDS[name], np.random.default_rng(list(WORLDS).index(name))
    truth, true_rank = world.truth(world.mu), np.arange(world.models, 0, -1)
    found = {key: [] for key in ("ours", "arena-rank", "width", "rank ranges", "means", "fair")}
    for run in range(runs):
        votes = world.draw_votes(rng)
        estimate = bradley_terry(votes).estimate
        margin = estimate.of_scores().margin()
        found["ours"].append(np.abs(estimate.score - truth) < margin)
        best, worst = compare(estimate).rank_ranges()
        found["rank ranges"].append(((best <= true_rank) & (true_rank <= worst)).all())
        if run < peer_runs:
            score, theirs = arena_rank(votes)
            found["arena-rank"].append(np.abs(score - truth) < theirs)
            found["width"].append(margin.mean() / theirs.mean())
        cells = Cells.of(world.draw_scores(rng))
        for key, method in (("means", means), ("fair", fair_means)):
            estimate = method(cells)
            found[key].append(np.abs(estimate.score - world.mu) < estimate.of_scores().margin())
    shown = (f"{key} {np.mean(values):.1%}" for key, values in found.items() if values)
    print(f"{name}: {', '.join(shown)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--peer-runs", type=int, default=25)
    parser.add_argument("--world", choices=WORLDS)
    options = parser.parse_args()
    peer_runs = options.peer_runs if importlib.util.find_spec("arena_rank") else 0
    for name in [options.world] if options.world else WORLDS:
        measure(name, options.runs, peer_runs)
