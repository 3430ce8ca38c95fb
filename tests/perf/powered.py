"""Labels saved by prediction-powered means: python -m tests.perf.powered [--tifa FOLDER]

The saving is 1 − (mean squared error with the metric) / (that of people alone). With n of N outputs
labelled, theory allows ρ² · (1 − n/N).
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from leaderboard.stats.means import Cells, means
from leaderboard.stats.observations import Scores
from leaderboard.stats.powered import powered_means

MODELS, PROMPTS, LABELLED = 8, 2000, 100


def both_ways(human, metric):
    cells = Cells.of(human)
    estimates = (means(cells), powered_means(cells, metric).estimate)
    return [(each.score, each.of_scores().margin()) for each in estimates]


def simulate(rho, favour, runs, rng):
    names, mu = tuple("abcdefgh"), np.linspace(-1, 1, MODELS)
    prompt, model = np.divmod(np.arange(PROMPTS * MODELS), MODELS)
    nobody, found = np.full(len(prompt), -1), []
    for _ in range(runs):
        quality = (rng.normal(size=PROMPTS)[prompt] + rng.normal(size=len(prompt))) / np.sqrt(2)
        seen = rho * quality + np.sqrt(1 - rho**2) * rng.normal(size=len(prompt))
        metric = Scores(names, prompt, nobody, model, 30 + 4 * (seen + favour * (model == 0)))
        chosen = rng.random((PROMPTS, MODELS)).argsort(axis=0).ravel() < LABELLED
        human = Scores(names, prompt, nobody, model, mu[model] + quality).where(chosen)
        found.append(both_ways(human, metric))
    score, margin = np.moveaxis(found, 2, 0)
    error = ((score - mu) ** 2).mean(axis=(0, 2))
    saved, allowed = 1 - error[1] / error[0], rho**2 * (1 - LABELLED / PROMPTS)
    held = np.abs(score - mu)[:, 1] < margin[:, 1]
    print(
        f"rho {rho}, favours one model by {favour} deviations: saved {saved:.1%} of {allowed:.1%}"
        + (f" ({saved / allowed:.0%})" if rho else "")
        + f", coverage {held.mean():.1%}, of the favoured model {held[:, 0].mean():.1%}"
        f", its bias {(score[:, 1, 0] - mu[0]).mean():+.4f}"
        f", ever wider: {bool((margin[:, 1] > margin[:, 0] + 1e-12).any())}",
        flush=True,
    )


def read(path, numbers, metric=None):
    with path.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row.get("metric") == metric]

    def column(name):
        known = numbers.setdefault(name, {})
        return np.array([known.setdefault(row.get(name), len(known)) for row in rows])

    prompt, rater, model = column("prompt"), column("rater"), column("model")
    value = np.array([float(row["value"]) for row in rows])
    return Scores(tuple(numbers["model"]), prompt, rater, model, value)


def tifa(folder, runs, rng, kept=0.2):
    numbers = {}
    human = read(folder / "ratings.csv", numbers)
    cells = Cells.of(human)
    truth, grid = means(cells).score, cells.grid()
    for name in ("clipscore_vitb32", "spice", "tifa_blip2-flant5xl", "tifa_mplug-large"):
        metric = read(folder / "scores.csv", numbers, name)
        predicted = Cells.of(metric).grid()
        pairs = [np.column_stack(pair) for pair in zip(grid.T, predicted.T, strict=True)]
        rho2 = np.mean([np.corrcoef(p[np.isfinite(p).all(axis=1)].T)[0, 1] ** 2 for p in pairs])
        found = []
        for _ in range(runs):
            shown = rng.random(grid.shape).argsort(axis=0) < kept * len(grid)
            found.append(both_ways(human.where(shown[human.prompt, human.model]), metric))
        score, margin = np.moveaxis(found, 2, 0)
        error = ((score - truth) ** 2).mean(axis=(0, 2))
        # The truth here is the mean of these very prompts, for which theory allows all of ρ².
        print(
            f"{name}: saved {1 - error[1] / error[0]:.1%} of {rho2:.1%}, intervals "
            f"{1 - margin[:, 1].mean() / margin[:, 0].mean():.1%} narrower",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--tifa", type=Path)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    if options.tifa:
        tifa(options.tifa, options.runs, rng)
    else:
        for rho, favour in [(0, 0), (0.3, 0), (0.5, 0), (0.7, 0), (0.9, 0), (0.7, 2)]:
            simulate(rho, favour, options.runs, rng)
