"""The queue of an install without Redis, used by several processes at once."""

import sqlite3
import subprocess
import sys

import pytest

from tests.processes import embedded_environment

# Waits for a line, so that all processes meet the missing tables at the same moment.
PROCESS = """
import sys
sys.modules["greenlet"] = None  # Only the tests' browser driver installs it.
from imagejury.celery import app
import kombu.transport.sqlalchemy
with app.connection() as connection:
    print("ready", flush=True)
    input()
    queue = connection.SimpleQueue("jobs", no_ack=True)
    for number in range(50):
        queue.put([sys.argv[1], number, "x" * 20_000])
        print(*queue.get(timeout=30).payload[:2])
"""


@pytest.mark.once
def test_each_message_arrives_once_and_whole_and_leaves_nothing_behind(tmp_path):
    home = tmp_path / "a home? 100%"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", PROCESS, name], env=embedded_environment(home), **pipes
        )
        for name in "abcd"
    ]
    assert [each.stdout.readline() for each in processes] == ["ready\n"] * 4
    for each in processes:
        print(file=each.stdin, flush=True)
    taken = [line for each in processes for line in each.communicate()[0].splitlines()]
    assert [each.returncode for each in processes] == [0] * 4
    assert sorted(taken) == sorted(f"{name} {number}" for name in "abcd" for number in range(50))
    left = sqlite3.connect(home / "queue.sqlite3").execute("SELECT count(*) FROM kombu_message")
    assert left.fetchone() == (0,)
