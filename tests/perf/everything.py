"""Times every command, page, route and client call: python -m tests.perf.everything

It does so on a usual benchmark and on one with ten times the prompts and labels, and prints the
worst first: by how far each is over its allowance, or grows faster than the benchmark. Commands are
timed without Python's start. Pages are timed on a second visit, as a visitor and as an admin.
"""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.perf.stand import embedded_install
from tests.processes import ROOT

sys.path.append(str(ROOT / "client"))

GROWTH = 10
#: In seconds, on the large benchmark.
ALLOWED = {"page": 0.2, "route": 0.2, "command": 10, "call": 10}
QUERIES = {
    **{"api:scores": "?board=ratings.overall", "api:votes": "?board=votes"},
    **{"api:compare": "?new=beta&old=alpha", "workflows:merge": "?model=beta&into=alpha"},
}


@contextmanager
def measured(row):
    from django.db import connection

    def count(execute, *arguments):
        row["queries"] += 1
        return execute(*arguments)

    row["queries"], started = 0, time.perf_counter()
    with connection.execute_wrapper(count):
        yield
    row["seconds"] = time.perf_counter() - started


def in_a_child(home, work):
    """On a copy of the install, so that nothing of it lasts. Returns the row that it fills."""
    from django.db import connection

    from imagejury.core.live import announcements

    connection.close()
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as reply:
        if not (pid := os.fork()):
            row, before = {}, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            announcements._sender.cache_clear()  # Its thread stayed in the parent.
            try:
                work(row, Path(out))
            except Exception:
                row["fault"] = traceback.format_exc(-1)
            row["megabytes"] = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
            json.dump(row, reply)
            reply.flush()
            os._exit(0)
        os.waitpid(pid, 0)
        reply.seek(0)
        row = json.load(reply)
    if home:
        shutil.rmtree(home)
        copy_home(home.with_suffix(".kept"), home)
    return row


def copy_home(source, target):
    """Stored files never change, so links will do for them."""

    def copy(old, new):
        return os.link(old, new) if "/media/" in old else shutil.copy(old, new)

    shutil.copytree(source, target, copy_function=copy)


def routes(world, people):
    from django.db import transaction
    from django.test import Client
    from django.urls import reverse

    from tests.imagejury.test_routes import POST_ONLY, ROUTES

    def visit(name, path, user, row, _out):
        client = Client(HTTP_HOST="localhost")
        if user:
            client.force_login(user)
        for turn in ("first", "again", "again"):
            with transaction.atomic(), measured(own := {}):
                reply = client.generic("POST" if name in POST_ONLY else "GET", path)
                reply.getvalue()
                transaction.set_rollback(name in POST_ONLY)
            row |= {"first": own["seconds"]} if turn == "first" else {}
            row |= own if own["seconds"] < row.get("seconds", 1e9) else {}
        row["status"] = reply.status_code

    for name, (_, arguments) in ROUTES.items():
        kind = "route" if name.startswith("api:") else "page"
        of_a_board = name.startswith(("leaderboard:", "api:board")) and "study" in arguments
        for board in ("arena", "votes", "ratings.overall") if of_a_board else ("arena",):
            path = reverse(name, args=[(world | {"study": board})[x] for x in arguments.split()])
            path += QUERIES.get(name, "")
            for user in (None, people["admin"]):
                label = f"{name} ({board}, {user or 'visitor'})".replace("arena, ", "").replace(
                    ".overall", ""
                )
                yield kind, label, False, lambda *a, v=(name, path, user): visit(*v, *a)


def commands(world, files, receiver):
    from tests.evaluation import tiny
    from tests.perf import doors, usual_lab

    def run(lines, row, out):
        names = {"FILES": files, "OUT": out, "RATER": world["rater"], "RECEIVER": receiver}
        for line in lines:
            if line.startswith("answer "):
                usual_lab.answer(line.split()[1])
                continue
            if "TINY" in line:
                names["TINY"] = tiny.tiny_siglip.__wrapped__(SimpleNamespace(mktemp=lambda _: out))
            for name, value in names.items():
                line = line.replace(name, str(value))
            with measured(row):
                done = usual_lab.cli(*line.split())
            assert done.code == 0, done.said[-300:]

    for name, lines in doors.commands().items():
        yield "command", name, True, lambda *a, lines=lines: run(lines, *a)


def calls(world, people, files, wanted):
    """Against a site with its workers, whose queries and memory are not seen from here."""
    from benchmarks import tokens
    from benchmarks.models import ApiToken
    from imagejury_client import Client
    from tests.perf import doors
    from tests.processes import environment, serving

    if not any(re.search(wanted, f"call {name}") for name in doors.calls()):
        return
    token = tokens.issue(ApiToken(user=people["admin"], name="t", scope="submit run manage"))
    with serving(env=environment()) as site, tempfile.TemporaryDirectory() as out:
        names = {"client": Client(site.url, token), "FILES": files, "OUT": Path(out)}
        names["RATER"] = world["rater"]
        for name, code in doors.calls().items():
            row, started = {"kind": "call", "name": name}, time.perf_counter()
            try:
                with warnings.catch_warnings(action="ignore"):
                    exec(code, names)
            except Exception as error:
                row["fault"] = repr(error)
            yield row | {"seconds": time.perf_counter() - started}


def one_size(args):
    with embedded_install() as home, tempfile.TemporaryDirectory() as files:
        from django.db import connection
        from django.urls import get_resolver

        from tests.perf import doors, usual_lab

        world, people = usual_lab.build(Path(files), args.prompts, args.models, args.seed)
        get_resolver().reverse_dict, list(doors.every_command())  # As a running site has them.
        connection.close()
        copy_home(home := Path(home), home.with_suffix(".kept"))
        with usual_lab.servers() as receiver:
            every = (*routes(world, people), *commands(world, files, receiver))
            for kind, name, writes, work in every:
                if re.search(args.only, f"{kind} {name}"):
                    row = in_a_child(writes and home, work)
                    print(json.dumps({"kind": kind, "name": name} | row), flush=True)
            for row in calls(world, people, Path(files), args.only):
                print(json.dumps(row))
        shutil.rmtree(home.with_suffix(".kept"))


def badness(small, large):
    # Under 20 ms, growth is noise.
    growth = large["seconds"] / max(small["seconds"], 0.02)
    return max(large["seconds"] / ALLOWED[large["kind"]], growth / GROWTH)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=200)
    parser.add_argument("--models", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help='a pattern for their names, as "command"')
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--one-size", action="store_true", help=argparse.SUPPRESS)
    if (args := parser.parse_args()).one_size:
        return one_size(args)
    command = [sys.executable, "-m", "tests.perf.everything", *sys.argv[1:], "--one-size"]
    sizes = (["--prompts", str(args.prompts * times)] for times in (1, GROWTH))
    said = (subprocess.check_output([*command, *each]).splitlines() for each in sizes)
    pairs = list(zip(*(map(json.loads, each) for each in said), strict=True))
    for row in (row for pair in pairs for row in pair if "fault" in row):
        print(f"FAILED {row['kind']} {row['name']}: {row['fault']}")
    timed = [pair for pair in pairs if not any("fault" in row for row in pair)]
    print(f"{len(timed)} timed.\n{'':<58}{'usual':>8}{'large':>8}{'first':>8}  growth  MB  queries")
    for small, large in sorted(timed, key=lambda pair: -badness(*pair))[: args.rows]:
        times = (
            row.get(key) for row, key in ((small, "seconds"), (large, "seconds"), (large, "first"))
        )
        print(
            f"{large['kind']:<8}{large['name']:<50}"
            + "".join(f"{each:8.3f}" if each else " " * 8 for each in times)
            + f"{large['seconds'] / small['seconds']:7.1f}{large.get('megabytes', 0):5.0f}"
            + f"  {small.get('queries', '')} → {large.get('queries', '')}" * ("queries" in large)
        )
    return None


if __name__ == "__main__":
    main()
