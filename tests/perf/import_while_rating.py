"""Answers on SQLite while 250,000 votes come in: `python -m tests.perf.import_while_rating`."""

import asyncio
import random
import subprocess
import time
from pathlib import Path

from tests.perf.stand import Rater, embedded_install
from tests.processes import IMAGEJURY, environment, serving

VOTES, MODELS, PROMPTS, RATERS = 250_000, 20, 1000, 1000


def write_votes(path):
    rng, lines = random.Random(0), ["model_a,model_b,winner,prompt,rater"]
    for _ in range(VOTES):
        (a, b), winner = rng.sample(range(MODELS), 2), rng.choice(["model_a", "model_b", "tie"])
        lines.append(f"m{a},m{b},{winner},q{rng.randrange(PROMPTS)},r{rng.randrange(RATERS)}")
    path.write_text("\n".join(lines))


async def rate_during(url, study, *arguments):
    rater, waits, started = await Rater(url).join(study), [], time.monotonic()
    with subprocess.Popen(
        [*IMAGEJURY, *arguments], env=environment(), stdout=subprocess.DEVNULL
    ) as child:
        while child.poll() is None:
            waits.append(await rater.answer())
            await asyncio.sleep(0.1)
    assert child.returncode == 0
    return f"{time.monotonic() - started:.0f} s, {len(waits)} answers, slowest {max(waits):.0f} ms"


with embedded_install() as home:
    from annotation.studies import lifecycle
    from tests.factories import make_benchmark

    study = lifecycle.create(make_benchmark(models=list("abcde"), prompts=100), protocol="pairwise")
    write_votes(path := Path(home) / "votes.csv")
    with serving(env=environment()) as site:
        for name, flags in (("checked", ["--dry-run"]), ("imported", []), ("again", [])):
            command = ("import", path, "--benchmark", "votes", *flags)
            print(f"{name}: {asyncio.run(rate_during(site.url, study, *command))}", flush=True)
