"""Dawid–Skene beside crowd-kit's, which must be installed: `python -m tests.perf.consensus`."""

import timeit

import pandas as pd
from crowdkit.aggregation import DawidSkene

from annotation.quality.consensus import Labels, dawid_skene
from tests.processes import SHARED


def ours(table):
    found = dawid_skene(Labels.of(list(table.itertuples(index=False, name=None))))
    return pd.Series(found.label, table["task"].unique())


def theirs(table):
    return DawidSkene(n_iter=100).fit_predict(table)


for name in ("ducks", "dogs"):
    table = pd.read_csv(SHARED / "crowd" / f"{name}.csv")[["item", "rater", "label"]]
    table.columns = ["task", "worker", "label"]
    truth = pd.read_csv(SHARED / "crowd" / f"{name}-truth.csv").set_index("item")["label"]
    for who, method in (("imagejury", ours), ("crowd-kit", theirs)):
        seconds = min(timeit.repeat(lambda m=method, t=table: m(t), number=1, repeat=5))
        accuracy = (method(table)[truth.index] == truth).mean()
        print(f"{name}, {who}: {accuracy:.2%} right, {1000 * seconds:.0f} ms")
