"""Make one label an item from several raters' labels. Stores nothing."""

import argparse
from pathlib import Path

from annotation.quality.consensus import METHODS
from annotation.review import label_files
from benchmarks.files.findings import Report
from imagejury.terminal import progress_bars
from imagejury.terminal.row_printing import print_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, help="a table with item, rater and label")
    parser.add_argument("--method", choices=METHODS, default="majority")
    parser.add_argument("--format", choices=("table", "json", "csv"), default="table")


def run(args: argparse.Namespace) -> None:
    report = Report()
    rows = label_files.consensus(args.labels, args.method, report)
    progress_bars.print_warnings(report.warnings)
    print_rows(("item", "label", "confidence"), rows, args.format)
