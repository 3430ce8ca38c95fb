"""Answer-and-next over HTTP, on Postgres: `python -m tests.perf.answers`."""

import asyncio
import time

import numpy as np

from tests.perf.stand import Rater, fresh_install, large_benchmark
from tests.processes import environment, serving


async def alone(site, study, ahead=0):
    rater = await Rater(site.url).join(study, ahead)
    times = [await rater.answer() for _ in range(450)][50:]
    return np.median(times), np.percentile(times, 95)


async def together(site, study, count):
    async def work():
        rater, times = await Rater(site.url).join(study), []
        while rater.task:
            times.append(await rater.answer())
        return times

    started = time.perf_counter()
    times = np.concatenate(await asyncio.gather(*(work() for _ in range(count))))
    return len(times), len(times) / (time.perf_counter() - started)


def main():
    from django.db import connection
    from django.db.models import Count, F

    from annotation.studies import lifecycle

    def study_of(slug, tasks):
        return lifecycle.create(large_benchmark(slug, tasks // 10), protocol="pairwise")

    def report(what, study, ahead=0):
        median, slow = asyncio.run(alone(site, study, ahead))
        print(f"{what}: median {median:.1f} ms, 95% {slow:.1f} ms", flush=True)

    with serving(env=environment()) as site:
        small = study_of("small", 1000)
        time.sleep(8)  # The workers are still starting.
        report("1,000 tasks", small)
        report("1,000 tasks, 3 more held ahead", small, ahead=3)

        crowded = study_of("crowded", 1000)
        answers, rate = asyncio.run(together(site, crowded, 64))
        wrong = crowded.tasks.annotate(n=Count("judgments")).exclude(n=F("quota")).count()
        print(f"64 raters: {answers} answers, {rate:.0f} a second, {wrong} tasks off their quota")

        large = study_of("large", 1_000_000)
        connection.cursor().execute("VACUUM ANALYZE")
        connection.cursor().execute("CHECKPOINT")
        report("1,000,000 tasks", large)


if __name__ == "__main__":
    with fresh_install():
        main()
