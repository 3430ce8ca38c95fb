"""Have a judge split a benchmark's prompts into elements, for an `elements` study."""

import argparse
import sys

from benchmarks import access, jobs, terminal
from benchmarks.errors import UserError
from evaluation import splitting
from imagejury.commands.evaluate import tokens


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slug", help="the benchmark")
    parser.add_argument("--judge", default="", help="its name (default: the first)")
    parser.add_argument("--budget", type=tokens, help="the most tokens to spend")
    parser.add_argument("--wait", action="store_true", help="finish it, even with no worker up")


def run(args: argparse.Namespace) -> None:
    job = splitting.start(access.benchmark_named(args.slug), args.judge, budget=args.budget)
    if not args.wait:
        print("It is queued. A worker does it; --wait does it here.")
        return
    with terminal.Bars() as bars:
        jobs.finish(job, lambda done, total: bars("prompts", done, total))
    if job.state != job.State.DONE:
        raise UserError(job.error or "It was cancelled.")
    for key, reason in job.failures.items():
        print(f"{key}: {reason}", file=sys.stderr)
    print(f"{job.done - len(job.failures):,} split, {len(job.failures):,} failed.")
