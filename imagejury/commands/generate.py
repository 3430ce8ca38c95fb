"""Fill in a model's missing outputs from an OpenAI-compatible images endpoint."""

import argparse
import sys

from benchmarks import permissions
from evaluation.curation import generation, generators
from imagejury.terminal.job_waiting import wait_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slug")
    parser.add_argument("--model", required=True, help="its name on the boards")
    parser.add_argument("--generator", help="needed if more than one is set up")
    parser.add_argument("--size", default="", help="such as 1024x1024")
    parser.add_argument("--budget", type=int, metavar="IMAGES", help="ask for no more than this")
    parser.add_argument(
        "--same-model",
        action="store_true",
        help="add to a model that was imported, or made by another generator",
    )
    parser.add_argument("--wait", action="store_true", help="finish it, even with no worker up")


def run(args: argparse.Namespace) -> None:
    known = generators.names()
    generator = args.generator or (known[0] if len(known) == 1 else args.model)
    benchmark = permissions.benchmark_named(args.slug)
    job = generation.start(
        benchmark,
        args.model,
        generator,
        size=args.size,
        budget=args.budget,
        same_model=args.same_model,
    )
    if not args.wait:
        print("It is queued. A worker does it; --wait does it here.")
        return
    wait_for(job, job.model)
    found = generation.counts(job)
    print(f"{found['ok']:,} images, {found['refused']:,} refused, {found['failed']:,} failed.")
    for reason, count in generation.reasons(job):
        print(f"{count:,} × {reason}", file=sys.stderr)
