"""Write what a paper needs: a results table, win bars, a grid of images and the methods."""

import argparse
from dataclasses import asdict
from pathlib import Path

from benchmarks import permissions
from imagejury.core import inputs
from imagejury.core.errors import UserError
from imagejury.terminal import flags
from imagejury.terminal.overwrite_flag import add_overwrite
from imagejury.terminal.progress_bars import print_warnings
from imagejury.workflows.exporting import exports, reports
from leaderboard.reports.choices import ReportChoices
from leaderboard.reports.selecting import NotFound


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("slugs", nargs="+", metavar="SLUG")
    add(
        "--output",
        required=True,
        type=Path,
        metavar="DIR",
        help="an earlier report in it is replaced, and your own files stay",
    )
    add("--again", action="store_true", help="begin with the choices of the report in DIR")
    add_overwrite(parser)
    undoable = ("private", "intervals", "by_category")
    flags.add(parser, ReportChoices, without=["benchmarks"], undoable=undoable)


def run(args: argparse.Namespace) -> None:
    benchmark, *others = map(permissions.benchmark_named, args.slugs)
    kept, said = reports.kept_choices(benchmark, args.output) if args.again else ({}, [])
    given = flags.given(args, ReportChoices)
    if others:
        given["benchmarks"] = [each.slug for each in others]
    kept |= {"prompts": []} if given.keys() & {"pick", "count", "seed"} else {}
    chosen = inputs.build(ReportChoices, kept | given)
    how = {"public": not chosen.private, "overwrite": args.overwrite}
    if chosen.private and "private" not in given:
        said.append("It has private models and hidden labels again. --no-private leaves them out.")
    try:
        notes = exports.export_benchmark(benchmark, "report", args.output, **how, **asdict(chosen))
    except NotFound as error:
        if not (args.again and (advice := reports.flags_to_go_on(benchmark, chosen))):
            raise
        raise UserError(f"{error}\nTo go on without those, add: {advice}") from None
    print_warnings([*said, *notes])
    print(args.output / "report.html")
