"""Write a benchmark's prompts, outputs and observations in any format that can be imported.

PATH is a new folder, a .zip, .tar or .tar.gz, or one file where the format has a main one.
"""

import argparse
from pathlib import Path

from benchmarks import permissions
from benchmarks.exporting.exports import export_benchmark
from benchmarks.formats import registry
from imagejury.terminal.progress_bars import ProgressBars, print_warnings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("slug", metavar="SLUG")
    add("--format", default="plain", choices=registry.names(), help="default: plain")
    add("--output", required=True, type=Path, metavar="PATH")
    add(
        "--include-hidden",
        action="store_true",
        help="also write private models, and the human labels of hidden splits",
    )


def run(args: argparse.Namespace) -> None:
    benchmark = permissions.benchmark_named(args.slug)
    with ProgressBars() as progress:
        notes = export_benchmark(
            benchmark, args.format, args.output, public=not args.include_hidden, progress=progress
        )
    print_warnings(notes)
    print(args.output)
