"""Write the public site as static files, for GitHub Pages or a Hugging Face Space."""

import argparse
from pathlib import Path

from benchmarks import permissions
from benchmarks.files.findings import listed
from imagejury.core import output_files
from imagejury.terminal.overwrite_flag import add_overwrite
from imagejury.terminal.progress_bars import ProgressBars, print_warnings
from imagejury.workflows.static_site import copying


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("slugs", nargs="+", metavar="SLUG")
    add(
        "--output",
        required=True,
        type=Path,
        metavar="DIR",
        help="an earlier copy in it is replaced, and your own files stay",
    )
    add_overwrite(parser)
    add("--url", default="", help="where it will be served, for citations and links' pictures")


def run(args: argparse.Namespace) -> None:
    benchmarks, output = [permissions.benchmark_named(slug) for slug in args.slugs], args.output
    writing = output_files.folder(output, "site", overwrite=args.overwrite, optional=["README.md"])
    with writing as draft, ProgressBars() as progress:
        notes = copying.copy(benchmarks, draft, progress, args.url, output.expanduser())
    if others := output_files.others_in(output, "site"):
        notes.append(
            f"These files in {output} are no part of the copy, and stay: {listed(others)}."
        )
    print_warnings(notes)
    print(output / "index.html")
