"""List, rename and delete a benchmark's boards. `board` prints one."""

import argparse
from functools import partial

from benchmarks import permissions
from benchmarks.corrections import deleting, renaming
from benchmarks.former_names import board_named
from imagejury.terminal import confirming
from imagejury.terminal.actions import Actions
from imagejury.terminal.row_printing import print_rows
from leaderboard.boards import catalogue


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = Actions(parser)
    listing = actions.add("list", _list, "slug")
    listing.add_argument("--format", choices=("table", "json", "csv"), default="table")
    actions.add("rename", _rename, "slug", "board", "new")
    confirming.add_yes(actions.add("delete", _delete, "slug", "board"))


def run(args: argparse.Namespace) -> None:
    args.benchmark = permissions.benchmark_named(args.slug)
    args.act(args)
    if "board" in args:
        confirming.settle(args.benchmark)


def _list(args: argparse.Namespace) -> None:
    """each board, and where its observations come from"""
    entries = catalogue.entries(args.benchmark)
    rows = ((each.name, each.source.kind, each.better) for each in entries)
    print_rows(("board", "source", "better"), rows, args.format)


def _rename(args: argparse.Namespace) -> None:
    """give it and its dimensions another name; the old one keeps working"""
    renaming.rename_board(*board_named(args.benchmark, args.board), args.new)
    print(f"{args.board} is now {args.new}. The old name keeps working.")


def _delete(args: argparse.Namespace) -> None:
    """delete it with its labels, and with its study or its runs"""
    how = partial(deleting.delete_board, *board_named(args.benchmark, args.board))
    confirming.delete(how, args.board, args.yes)
