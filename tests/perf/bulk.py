"""A million votes through import, board, export, backup and restore: python -m tests.perf.bulk

Each is a whole process, beside its floor, and the median of `--runs`. With DATABASE_URL each
install gets a database of its own on that server. `--release FOLDER` also runs the checkout of an
earlier release.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from tests.perf.import_scale import new_database
from tests.processes import ROOT

WRITE = """
import sys
import numpy as np
from tests.perf.worlds import World
with open(sys.argv[1], "w") as file:
    file.write("model_a,model_b,winner,prompt,rater\\n")
    for part in range(int(sys.argv[2])):
        votes = World(100, 10_000, 2000, 1_000_000).draw_votes(np.random.default_rng(part))
        for a, b, win, p, r in zip(votes.a, votes.b, votes.win, votes.prompt, votes.rater):
            file.write(f"model-{a},model-{b},model_{'a' if win else 'b'},p{p},r{r}\\n")
"""
# The same rows into the same table, from memory and under our own settings.
BARE = """
import csv, io, time
from imagejury import install
install.start_django()
from django.db import connection, transaction
with connection.cursor() as cursor:
    cursor.execute("SELECT * FROM benchmarks_preference")
    rows, width = cursor.fetchall(), len(cursor.description)
    if postgres := connection.vendor == "postgresql":
        cursor.copy_expert("COPY benchmarks_preference TO STDOUT", lines := io.StringIO())
        lines.seek(0)
    cursor.execute(("TRUNCATE" if postgres else "DELETE FROM") + " benchmarks_preference")
    postgres or cursor.execute("VACUUM")
    start = time.perf_counter()
    with transaction.atomic():
        if postgres:
            cursor.copy_expert("COPY benchmarks_preference FROM STDIN", lines)
        else:
            insert = f"INSERT INTO benchmarks_preference VALUES ({','.join('?' * width)})"
            connection.connection.executemany(insert, rows)
print(time.perf_counter() - start)
"""


def run(command, env):
    """Seconds and peak megabytes."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as said:
        child = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=said)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, (said.seek(0), said.read().decode())
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def measure(code, votes, folder, floors):
    with ExitStack() as stack:

        def install(name):
            env = os.environ | {"IMAGEJURY_HOME": str(folder / name), "PYTHONPATH": str(code)}
            if os.environ.get("DATABASE_URL"):
                env["DATABASE_URL"] = stack.enter_context(new_database(name))
            subprocess.run([*program, "board", "none"], env=env, capture_output=True)  # Migrates.
            return env

        program = [sys.executable, "-P", "-m", "imagejury"]
        first, second = install("first"), install("second")
        commands = {
            "rank": (first, "rank", votes),
            "import": (first, "import", votes, "--benchmark", "b"),
            "board": (first, "board", "b"),
            "board, again": (first, "board", "b"),
            "export": (first, "export", "b", "--output", folder / "out"),
            "backup": (first, "backup", folder / "backup.zip"),
            "restore": (second, "restore", folder / "backup.zip"),
        }
        found = {name: run([*program, *words], env) for name, (env, *words) in commands.items()}
        bare = floors and subprocess.check_output([sys.executable, "-P", "-c", BARE], env=second)
    return found | {"bare": (float(bare), 0)}


def tell(code, runs):
    found = {n: [*map(median, zip(*(run[n] for run in runs), strict=True))] for n in runs[0]}
    bare, _ = found.pop("bare")
    print(f"{code}" + (f": a bare insert takes {bare:.1f} s" if bare else ""))
    for name, (seconds, memory) in found.items():
        floor = bare if name in ("import", "restore") else found["rank"][0]
        times = f", {seconds / floor:.1f} times its floor" if floor else ""
        print(f"  {name}: {seconds:.1f} s, {memory:.0f} MB{times}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--release", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as top:
        votes = Path(top) / "votes.csv"
        subprocess.run([sys.executable, "-c", WRITE, votes, str(args.millions)], check=True)
        runs = {code: [] for code in (ROOT, args.release) if code}
        for code in [*runs] * args.runs:
            with tempfile.TemporaryDirectory(dir=top) as folder:
                runs[code].append(measure(code, votes, Path(folder), floors=args.millions == 1))
    for code, own in runs.items():
        tell(code, own)
