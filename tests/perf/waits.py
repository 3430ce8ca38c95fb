"""What a person waits for, on SQLite: python -m tests.perf.waits [--release FOLDER] [NAME…]

Everything goes through commands and HTTP, so that the checkout of an earlier release can run too.
"""

import argparse
import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from urllib.parse import urlsplit

import PIL.Image
import psutil

from tests.perf.bulk import WRITE
from tests.perf.stand import Rater
from tests.processes import ROOT, SHARED, embedded_environment, serving

sys.path.append(str(ROOT / "client"))
PROGRAM = [sys.executable, "-P", "-m", "imagejury"]
TOKEN = """
from imagejury import install
install.start_django()
from django.contrib.auth.models import User
from benchmarks import models
try:
    from benchmarks import tokens
except ImportError:
    from benchmarks.api import tokens
print(tokens.issue(models.ApiToken(user=User.objects.create_superuser("a"), scope="submit manage")))
"""


class Install:
    def __init__(self, code, folder):
        self.folder = folder
        self.env = embedded_environment(folder / "home") | {"PYTHONPATH": str(code)}

    def __call__(self, *words):
        """The seconds that a command takes."""
        started = time.perf_counter()
        done = subprocess.run([*PROGRAM, *map(str, words)], env=self.env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        self.said = done.stdout.decode()
        return time.perf_counter() - started

    def serving(self):
        return serving(env=self.env, command=PROGRAM, cwd=self.folder)


def start(run):
    first = run("benchmark", "list")
    later = median(run("benchmark", "list") for _ in range(9))
    return f"the first command {first:.2f} s, a later one {later:.2f} s"


def publish(run):
    run("import", SHARED / "avt", "--benchmark", "avt")
    first, again = (run("publish", "avt", "--output", run.folder / "site") for _ in range(2))
    return f"{first:.1f} s, and again {again:.1f} s"


def idle(run, seconds=30):
    with run.serving() as site:
        time.sleep(12)
        first = psutil.Process(site.process.pid)
        every = [first, *first.children(recursive=True)]
        before = sum(sum(each.cpu_times()[:2]) for each in every)
        time.sleep(seconds)
        return f"{(sum(sum(e.cpu_times()[:2]) for e in every) - before) / seconds:.1%} of a core"


def write_series(folder, steps, prompts, rng):
    folder.mkdir()
    places = {f"s{step}": {"series": "run", "step": step} for step in range(steps)}
    (folder / "benchmark.json").write_text(json.dumps({"checkpoints": places}))
    (folder / "prompts.csv").write_text("id,prompt\n" + "".join(f"{p},owl {p}\n" for p in prompts))
    rows = (f"{key},{name},hps,{rng.random()}\n" for key in prompts for name in places)
    (folder / "scores.csv").write_text("prompt,model,metric,value\n" + "".join(rows))


def checkpoint(run):
    """With 200 prompts: its images, its scores, and the comparison with the one before."""
    from imagejury_client import Client

    rng, prompts, said = random.Random(0), [f"p{n}" for n in range(200)], []
    for steps in (20, 200):
        write_series(folder := run.folder / f"steps-{steps}", steps, prompts, rng)
        run("import", folder, "--benchmark", folder.name)
    token = subprocess.check_output([sys.executable, "-P", "-c", TOKEN], env=run.env, text=True)
    with run.serving() as site:
        for steps in (20, 200):
            bench, times = Client(site.url, token).benchmark(f"steps-{steps}"), []
            for step in range(steps, steps + 5):
                images = {
                    k: PIL.Image.new("RGB", (8, 8), (step, n, 0)) for n, k in enumerate(prompts)
                }
                started = time.perf_counter()
                model = bench.add_model(f"s{step}", images, series="run", step=step)
                model.log_scores("hps", {key: rng.random() for key in prompts})
                bench.compare(model.wait(), bench.previous("run", step))
                bench.board("hps")
                times.append(time.perf_counter() - started)
            said.append(f"{median(times):.1f} s at {steps} steps")
    return ", ".join(said)


def rater(run):
    """The slowest answer while a million votes are imported, merged and undone."""
    subprocess.run(
        [sys.executable, "-c", WRITE, votes := run.folder / "votes.csv", "1"], check=True
    )
    run("import", SHARED / "avt", "--benchmark", "avt")
    run("study", "create", "avt", "--protocol", "pairwise", "--name", "s", "--raters", "50")
    link = next(word for word in run.said.split() if word.startswith("http"))
    study = SimpleNamespace(name="s", invite=urlsplit(link).path.rstrip("/").rpartition("/")[2])

    async def slowest(url, *words):
        command, waits = asyncio.create_task(asyncio.to_thread(run, *words)), []
        person = await Rater(url).join(study)
        while not command.done():
            person = person if person.task else await Rater(url).join(study)
            waits.append(await person.answer())
            await asyncio.sleep(0.1)
        return f"{max(waits) / 1000:.1f} s in {words[0]}'s {command.result():.0f} s"

    commands = [("import", votes, "--benchmark", "b")]
    commands += [("model", "merge", "b", "model-1", "model-2", "--yes"), ("undo", "b", "--yes")]
    with run.serving() as site:
        return ", ".join(asyncio.run(slowest(site.url, *each)) for each in commands)


if __name__ == "__main__":
    every = {each.__name__: each for each in (start, publish, idle, checkpoint, rater)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(every))
    parser.add_argument("--release", type=Path)
    args = parser.parse_args()
    for name in args.names:
        for code in filter(None, (ROOT, args.release)):
            with tempfile.TemporaryDirectory() as folder:
                print(
                    f"{name}, {code.name}: {every[name](Install(code, Path(folder)))}", flush=True
                )
