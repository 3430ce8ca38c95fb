"""Write the database and the images to one file. People may go on rating meanwhile."""

import argparse
from pathlib import Path

from imagejury.ops.backups import creating, describe
from imagejury.terminal import progress_bars


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)


def run(args: argparse.Namespace) -> None:
    with progress_bars.ProgressBars() as bars:
        manifest = creating.write(args.file, bars)
    progress_bars.print_warnings(
        [f"{name} is missing from the store." for name in manifest["missing"]]
    )
    print(f"Wrote {describe(manifest)} to {args.file}.")
