"""Two installs that are sent the same, but for what is hidden."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any, NamedTuple

from tests.lab import site_process
from tests.perf.stand import scratch_database
from tests.processes import embedded_environment

#: A text that holds the first is a secret, and in the twin it holds the second.
HUSH, TWIN_HUSH = "hush1x", "hush2x"


class Either(NamedTuple):
    """A secret that is no text."""

    here: Any
    in_twin: Any


class Twins:
    def __init__(self, pools):
        self.pools = pools
        self.minute, self.seeds = 0, count()

    def reset(self):
        self.minute, self.seeds = 0, count()
        self.do("reset")

    def do(self, name, *arguments, **options):
        """Call a function of `site_process` in both, each with its own secrets."""
        return self.both(name, *arguments, **options)[0]

    def both(self, name, *arguments, **options):
        call = (next(self.seeds), name, arguments, options)
        return [reply for (reply,) in self._run([_version(call, 0)], [_version(call, 1)])]

    def read(self, alike, private=()):
        """Read addresses, each as (who, path): some in both as they are, and the rest here alone.

        Returns the replies here by (who, path), and those of `alike` in the twin.
        """
        asked = [*alike, *private]
        calls = [(next(self.seeds), "read", each, {}) for each in asked]
        here, in_twin = self._run(calls, calls[: len(alike)])
        return dict(zip(asked, here, strict=True)), dict(zip(alike, in_twin, strict=True))

    def look(self, name, *arguments):
        """Call a function that changes nothing, here alone."""
        return self._run([(0, name, arguments, {})])[0][0]

    def _run(self, *calls):
        pools = zip(self.pools, calls, strict=False)
        running = [pool.submit(site_process.run, self.minute, own) for pool, own in pools]
        return [each.result() for each in running]


def differing_files(files, others):
    return sorted(name for name in files | others if files.get(name) != others.get(name))


def _version(value, twin):
    if isinstance(value, Either):
        return _version(value[twin], twin)
    if isinstance(value, str):
        return value.replace(HUSH, TWIN_HUSH) if twin else value
    if isinstance(value, dict):
        return {_version(key, twin): _version(each, twin) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_version(each, twin) for each in value)
    return value


@contextmanager
def started(folder):
    """Start both. With `DATABASE_URL` set, each gets a database of its own on that server."""
    with ExitStack() as stack:
        pools = []
        for name in ("here", "twin"):
            env = embedded_environment(folder / name / "home", migrated=True)
            env["IMAGEJURY_SECRET_KEY"] = "the same in both"
            if os.environ.get("DATABASE_URL"):
                env["DATABASE_URL"] = stack.enter_context(scratch_database())
            (desk := folder / name / "desk").mkdir()
            spawning = multiprocessing.get_context("spawn")
            pool = ProcessPoolExecutor(1, spawning, site_process.start, (env, desk))
            pools.append(stack.enter_context(pool))
        yield Twins(pools)
