"""Score a benchmark's outputs with a metric."""

import argparse
import sys

from benchmarks import access, jobs, observations, terminal
from benchmarks.errors import UserError
from evaluation import metrics, runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slug", help="the benchmark")
    parser.add_argument("--metric", required=True, help=", ".join(metrics.known()))
    parser.add_argument("--wait", action="store_true", help="finish it, even with no worker up")
    parser.add_argument("--name", default="", help="of its board (default: the metric's)")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="one of the metric's settings, such as weights=FOLDER",
    )


def run(args: argparse.Namespace) -> None:
    benchmark = access.benchmark_named(args.slug)
    started = runs.start(benchmark, args.metric, dict(args.set), name=args.name)
    if not args.wait:
        print(f"Run {started.pk} is queued. A worker does it; --wait does it here.")
        return
    with terminal.Bars() as bars:
        jobs.finish(started, lambda done, total: bars(started.name, done, total))
    if started.state != started.State.DONE:
        raise UserError(started.error or "The run was cancelled.")
    observations.settle.send(None, benchmark=benchmark)
    counts = runs.counts(started)
    print("{ok:,} scored, {failed:,} failed, {not_applicable:,} not applicable.".format(**counts))
    if counts["failed"]:
        print("`scores --failures` gives the reasons.", file=sys.stderr)


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write it as NAME=VALUE")
    return name, value
