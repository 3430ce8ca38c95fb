"""Score a benchmark's outputs with a metric."""

import argparse
import sys

from benchmarks import observations, permissions
from evaluation import metrics
from evaluation.judging.session import Usage
from evaluation.models import Run
from evaluation.runs import cost_estimates, metric_runs, score_sets
from imagejury.core import jobs
from imagejury.core.errors import UserError
from imagejury.terminal.job_waiting import wait_for
from imagejury.terminal.set_flag import setting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slug", help="the benchmark")
    parser.add_argument("--metric", required=True, help=", ".join(metrics.known()))
    parser.add_argument("--wait", action="store_true", help="finish it, even with no worker up")
    parser.add_argument("--name", default="", help="of its board (default: the metric's)")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=setting,
        metavar="NAME=VALUE",
        help="one of the metric's settings, such as weights=FOLDER; @FILE reads a text",
    )
    parser.add_argument("--judge", default="", help="short for --set judge=NAME")
    parser.add_argument("--budget", type=tokens, help="the most tokens to spend")
    instead = parser.add_mutually_exclusive_group()
    for flag, about in {
        "--estimate": "say what it would spend, and start nothing",
        "--cancel": "stop the latest run",
        "--resume": "go on with the latest run, under its own settings",
        "--retry": "the same, and try its failures again",
    }.items():
        instead.add_argument(flag, action="store_true", help=about)
    instead.add_argument(
        "--show",
        metavar="VERSION",
        help="put stored scores on the board: `imported`, or one of `scores --versions`",
    )


def run(args: argparse.Namespace) -> None:
    benchmark = permissions.benchmark_named(args.slug)
    options = dict(args.set) | ({"judge": args.judge} if args.judge else {})
    if args.estimate:
        usage = cost_estimates.estimate(
            benchmark, metric_runs.configured(benchmark, args.metric, options)
        )
        print(f"About {_spent(usage)}.")
        return
    if args.show:
        score_sets.choose(benchmark, args.name or args.metric, args.show)
        observations.settle.send(None, benchmark=benchmark)
        print(f"The board {args.name or args.metric} now shows the scores {args.show}.")
        return
    if args.cancel or args.resume or args.retry:
        if options:
            raise UserError("A run keeps its settings. Leave them out, or start a new one.")
        started = metric_runs.named(benchmark, args.name or args.metric)
        if args.cancel:
            jobs.cancel(started)
            started.refresh_from_db()
            print(f"Run {started.pk} is {started.state}.")
            return
        metric_runs.resume(started, retry_failures=args.retry, budget=args.budget)
    else:
        started = metric_runs.start(
            benchmark, args.metric, options, name=args.name, budget=args.budget
        )
    if not args.wait:
        print(f"Run {started.pk} is queued. A worker does it; --wait does it here.")
        return
    wait_for(started, started.name)
    observations.settle.send(None, benchmark=benchmark)
    counts = metric_runs.counts(started)
    print("{ok:,} scored, {failed:,} failed, {not_applicable:,} not applicable.".format(**counts))
    if started.judge and not score_sets.is_shown(started):
        advice = f"`evaluate --show {started.judge.version}` puts these on it."
        print(f"The board keeps its earlier scores. {advice}", file=sys.stderr)
    if started.calls:
        print(f"Spent {_spent(started)}.", file=sys.stderr)
    if counts["failed"]:
        print("`scores --failures` gives the reasons.", file=sys.stderr)


def tokens(text: str) -> int:
    if not 0 <= (number := int(text)) < 2**63:
        raise ValueError
    return number


def _spent(usage: Usage | Run) -> str:
    return (
        f"{usage.calls:,} calls, {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    )
