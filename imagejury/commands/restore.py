"""Check a backup and load it into this install, which must be empty."""

import argparse
from pathlib import Path

from imagejury.ops.backups import describe, restoring
from imagejury.terminal import progress_bars


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--check", action="store_true", help="only check it")


def run(args: argparse.Namespace) -> None:
    with progress_bars.ProgressBars() as bars:
        manifest = (restoring.check if args.check else restoring.restore)(args.file, bars)
    progress_bars.print_warnings(
        [f"{name} was missing at the backup." for name in manifest["missing"]]
    )
    print(f"{'Checked' if args.check else 'Restored'} {describe(manifest)}.")
