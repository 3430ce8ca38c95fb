"""Take an import back: remove what it added, and bring back what it replaced."""

import argparse
from functools import partial

from benchmarks import permissions
from imagejury.terminal import confirming
from imagejury.workflows.corrections import undoing, unfinished
from imagejury.workflows.importing import history


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("slug", help="the benchmark")
    add("--import", dest="id", type=int, metavar="ID", help="from `imports` (default: the last)")
    add("--dry-run", action="store_true", help="say what it would do, and change nothing")
    confirming.add_yes(parser)


def run(args: argparse.Namespace) -> None:
    benchmark = permissions.benchmark_named(args.slug)
    if (earlier := unfinished.interrupted_undo(benchmark, forget=not args.dry_run)) and not args.id:
        print(f"Import {earlier.pk} ({earlier.title}) is undone. That had been interrupted.")
        return
    record = undoing.record_of(benchmark, args.id)
    undo = partial(undoing.undo, record, history.command_user(), dry_run=args.dry_run)
    found = confirming.change(undo, benchmark.slug, args.yes)
    state = "would be undone" if args.dry_run else "is undone"
    lines = found.lines() or ["Nothing else changes, since other imports have all that it had."]
    print(f"Import {record.pk} ({record.title}) {state}.", *lines, sep="\n")
