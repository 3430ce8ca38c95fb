"""The product as real processes."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared" / "data"
IMAGEJURY = [sys.executable, "-m", "imagejury"]


def _inherited(*without):
    env = {**os.environ, "DJANGO_SETTINGS_MODULE": "imagejury.settings", "PYTHONPATH": str(ROOT)}
    return {k: v for k, v in env.items() if k not in ("DJANGO_ALLOW_ASYNC_UNSAFE", *without)}


def environment(**extra):
    """For a process that shares the test's database and home."""
    from django.db import connection

    env = _inherited()
    if connection.vendor == "postgresql":
        name = connection.settings_dict["NAME"]
        env["DATABASE_URL"] = urlsplit(env["DATABASE_URL"])._replace(path=f"/{name}").geturl()
    return env | extra


def embedded_environment(home):
    """For a separate install on the embedded defaults."""
    return _inherited("DATABASE_URL", "REDIS_URL") | {"IMAGEJURY_HOME": str(home)}


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def eventually(check, seconds=30):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s."
        time.sleep(0.05)
    return value


@dataclass
class Site:
    url: str
    process: subprocess.Popen


def listening(site):
    """The processes that serve its port."""
    first = psutil.Process(site.process.pid)
    found = []
    for each in (first, *first.children()):
        with suppress(psutil.NoSuchProcess):
            found += [each for c in each.net_connections("tcp") if c.status == "LISTEN"]
    return found


@contextmanager
def serving(*flags, env, command=IMAGEJURY, cwd=None):
    argv = [*command, "serve", "--port", "0", *flags]
    with subprocess.Popen(argv, env=env, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            found = re.search(r"http://[^/\s]+", line)
            assert found, f"The site did not start: {line!r}"
            yield Site(found[0], process)
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(20)
            finally:
                process.kill()
