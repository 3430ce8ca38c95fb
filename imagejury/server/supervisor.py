"""Child processes that come back when they die and never outlive their parent."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

logger = logging.getLogger(__name__)
CHILD = "IMAGEJURY_SUPERVISED"


@contextmanager
def supervised(commands: Sequence[Sequence[str]]) -> Iterator[None]:
    """Keep each `imagejury` command running for the length of the block."""
    stopping = threading.Event()
    keepers = [threading.Thread(target=_keep, args=(command, stopping)) for command in commands]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        stopping.set()
        for keeper in keepers:
            keeper.join()


def exit_with_parent() -> None:
    """In a supervised child, exit once the parent's end of our stdin closes, even by `kill -9`.

    Jobs survive being killed, so there is nothing to wait for.
    """

    def watch() -> None:
        while os.read(0, 1024):
            pass
        os._exit(0)

    if os.environ.pop(CHILD, None):
        threading.Thread(target=watch, daemon=True).start()


def _keep(command: Sequence[str], stopping: threading.Event) -> None:
    # -P keeps the user's folder, which may hold one named `benchmarks`, off the import path.
    argv = [sys.executable, "-P", "-m", "imagejury", *command]
    environment = {**os.environ, CHILD: "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    while not stopping.is_set():
        with subprocess.Popen(argv, stdin=subprocess.PIPE, env=environment) as child:
            while child.poll() is None and not stopping.wait(0.2):
                pass
            child.kill()
        if not stopping.wait(1):
            logger.warning("`%s` exited with %s; restarting.", " ".join(command), child.returncode)
