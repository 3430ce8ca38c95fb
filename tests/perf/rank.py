"""`rank` beside arena-rank, each as a whole process: python -m tests.perf.rank --peer PYTHON

PYTHON has arena-rank installed. With --votes FILE the two are compared on that file instead of on
1,000,000 simulated votes for 100 models.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PEER = """
import json, sys
import pandas as pd
from arena_rank.models.bradley_terry import BradleyTerry
from arena_rank.utils.data_utils import PairDataset
data = PairDataset.from_pandas(pd.read_csv(sys.argv[1], usecols=["model_a", "model_b", "winner"]))
found = BradleyTerry(len(data.competitors)).compute_ratings_and_cis(data)
rows = zip(found["competitors"], found["ratings"].tolist(), found["rating_upper"].tolist())
print(json.dumps({"rows": [{"model": m, "score": s, "high": h} for m, s, h in rows]}))
"""
# In a process of its own: a child's peak memory starts from its parent's.
WRITE = """
import sys
import numpy as np
from tests.perf.worlds import World
votes = World(100, 10_000, 2000, 1_000_000).draw_votes(np.random.default_rng(0))
with open(sys.argv[1], "w") as file:
    file.write("model_a,model_b,winner,prompt,rater\\n")
    for a, b, win, p, r in zip(votes.a, votes.b, votes.win, votes.prompt, votes.rater):
        file.write(f"model-{a},model-{b},model_{'a' if win else 'b'},p{p},r{r}\\n")
"""


def run(command):
    """Seconds, peak megabytes and the scores."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.PIPE)
    rows = json.load(child.stdout)["rows"]
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    scores = {row["model"]: row["score"] for row in rows}
    return time.perf_counter() - start, usage.ru_maxrss / 1024, scores


def measure(votes, peer, repeats):
    commands = {
        "rank": [sys.executable, "-m", "imagejury", "rank", votes, "--format", "json"],
        "arena-rank": [peer, "-c", PEER, votes],
    }
    runs = [[run(command) for command in commands.values()] for _ in range(repeats)]
    for name, own in zip(commands, zip(*runs, strict=True), strict=True):
        seconds, memory, _ = zip(*own, strict=True)
        print(f"{name}: {statistics.median(seconds):.2f} s, {max(memory):.0f} MB")
    ours, theirs = (scores for _, _, scores in runs[0])
    print(f"largest difference: {max(abs(ours[m] - theirs[m]) for m in theirs):.4f} points")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--peer", required=True)
    parser.add_argument("--votes", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        votes = options.votes or Path(folder) / "votes.csv"
        if not options.votes:
            subprocess.run([sys.executable, "-c", WRITE, votes], check=True)
        measure(votes, options.peer, options.repeats)
