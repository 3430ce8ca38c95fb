"""Child processes that come back when they die and never outlive their parent."""

import logging
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from filelock import FileLock

logger = logging.getLogger(__name__)
CHILD = "IMAGEJURY_SUPERVISED"


@contextmanager
def supervised(commands: Sequence[Sequence[str]]) -> Iterator[None]:
    """Keep each `imagejury` command running for the length of the block."""
    stopping = threading.Event()
    with (
        tempfile.TemporaryDirectory(prefix="imagejury-") as folder,
        FileLock(f"{folder}/alive") as alive,
    ):
        keepers = [
            threading.Thread(target=_keep, args=(command, stopping, alive.lock_file))
            for command in commands
        ]
        for keeper in keepers:
            keeper.start()
        try:
            yield
        finally:
            stopping.set()
            for keeper in keepers:
                keeper.join()


def exit_with_parent() -> None:
    """In a supervised child, exit once the parent's lock is free, as it is even after `kill -9`.

    Jobs survive being killed, so there is nothing to wait for. A pipe would not do: on Windows,
    importing SciPy can hang while another thread reads one.
    """

    def watch(path: str) -> None:
        FileLock(path).acquire(poll_interval=1)
        os._exit(0)

    if path := os.environ.pop(CHILD, None):
        threading.Thread(target=watch, args=[path], daemon=True).start()


def _keep(command: Sequence[str], stopping: threading.Event, lock: str) -> None:
    # -P keeps the user's folder, which may hold one named `benchmarks`, off the import path.
    argv = [sys.executable, "-P", "-m", "imagejury", *command]
    environment = {**os.environ, CHILD: lock, "PYTHONPATH": os.pathsep.join(sys.path)}
    while not stopping.is_set():
        with subprocess.Popen(argv, stdin=subprocess.DEVNULL, env=environment) as child:
            while child.poll() is None and not stopping.wait(1):
                pass
            child.kill()
        if not stopping.wait(1):
            logger.warning("`%s` exited with %s; restarting.", " ".join(command), child.returncode)
