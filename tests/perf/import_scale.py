"""`import` and `undo` of an EvalMuse-sized file, as commands: python -m tests.perf.import_scale

DATABASE_URL names a Postgres server, on which each run gets a database of its own. Size 1 is
4,000 prompts, 40,000 outputs and 1,000,000 simulated labels. It reads /proc, so it
needs Linux, and the server on the same machine. CPU time is the command's and its connection's.
"""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2

from tests.processes import IMAGEJURY

SKILLS = ["object", "animal/human", "attribute", "color", "activity", "location", "spatial", "food"]


def records(prompts):
    """Three raters score each of ten outputs, and its seven or eight elements."""
    draw = random.Random(0).choices
    for prompt in range(prompts):
        elements = [f"thing {prompt}-{n} ({s})" for n, s in enumerate(SKILLS[prompt % 3 > 0 :])]
        for model in range(10):
            yield {
                "prompt_id": f"{prompt:05}",
                "prompt": f"A photograph of {', '.join(elements)}",
                "type": "real" if prompt % 2 else "synthetic",
                "img_path": f"model-{model}/{prompt:05}.png",
                "total_score": draw(range(1, 6), k=3),
                "element_score": {element: draw((0, 1), k=3) for element in elements},
                "promt_meaningless": [0, 0, 0],
                "split_confidence": [0, 0, 0],
                "attribute_confidence": [0, 0, 0],
            }


def write(path, size):
    with path.open("w") as file:
        for place, record in enumerate(records(round(4000 * size))):
            file.write((",\n" if place else "[\n") + json.dumps(record, indent=4))
        file.write("\n]\n")


def connect(url):
    connection = psycopg2.connect(url)
    connection.autocommit = True
    return closing(connection)


@contextmanager
def new_database(name="import"):
    server, name = os.environ["DATABASE_URL"], f"perf_{name}_{os.getpid()}"
    with connect(server) as connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            cursor.execute(f"DROP DATABASE {name} WITH (FORCE)")


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def server_processes(cursor):
    cursor.execute(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
        " AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )
    return [pid for (pid,) in cursor]


def measure(size, folder):
    """The command stores everything in one transaction."""
    write(folder / "train_list.json", size)
    with new_database() as url, connect(url) as connection, connection.cursor() as cursor:
        env = os.environ | {"DATABASE_URL": url, "IMAGEJURY_HOME": str(folder / "home")}
        subprocess.run([*IMAGEJURY, "board", "none"], env=env, capture_output=True)  # Migrates.
        command = [*IMAGEJURY, "import", folder / "train_list.json", "--benchmark", "b", "--json"]
        start = time.perf_counter()
        child = subprocess.Popen(command, env=env, stdout=subprocess.PIPE)
        while not cursor.execute("SELECT 1 FROM benchmarks_benchmark") and not cursor.rowcount:
            assert child.poll() is None, "The import failed."
            memory = peak_megabytes(child.pid)
            time.sleep(0.1)
        seconds = time.perf_counter() - start
        cpu = sum(map(cpu_seconds, [child.pid, *server_processes(cursor)]))
        print(f"size {size:g}, stored: {seconds:.1f} s, {cpu:.1f} s of CPU, {memory:.0f} MB")
        totals = json.load(child.stdout)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        seconds, memory = time.perf_counter() - start, usage.ru_maxrss / 1024
        print(f"size {size:g}, to its end: {seconds:.1f} s, {memory:.0f} MB; {totals}")
        start = time.perf_counter()
        subprocess.run([*IMAGEJURY, "undo", "b"], env=env, check=True, stdout=subprocess.DEVNULL)
        print(f"size {size:g}, undone: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=float, default=[1, 10])
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            measure(size, Path(folder))
