"""Compute one of a benchmark's boards afresh."""

import argparse
import sys

from benchmarks import permissions
from benchmarks.models import Benchmark
from imagejury.core.errors import UserError
from imagejury.terminal import board_flags
from leaderboard.boards import catalogue, computing, labels, published_rows, refresh, stored
from leaderboard.boards.front_page import OVERALL
from leaderboard.boards.selection import Selection
from leaderboard.rendering.wording import earlier_steps
from leaderboard.stats.board import Leaderboard
from leaderboard.stats.rankings import overall


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slug", help="the benchmark")
    board_flags.add_selection(parser)
    board_flags.add_output(parser)


def run(args: argparse.Namespace) -> None:
    benchmark = permissions.benchmark_named(args.slug)
    if args.board == OVERALL and not catalogue.find(benchmark, OVERALL):
        board_flags.show(_overall(benchmark, Selection.of(vars(args))), args)
        return
    if not benchmark.sources.exists() and (
        published := published_rows.alone(benchmark, args.category or "")
    ):
        board_flags.show(published, args)
        return
    board = refresh.settled_board(benchmark, args.board, Selection.of(vars(args)))
    entry = board.boards.entry
    others = [each.name for each in catalogue.entries(entry.source.benchmark) if each != entry]
    if args.board is None and others:
        print(f"This is {entry.name}. Other boards: {', '.join(others)}.", file=sys.stderr)
    if not board.selection.private and not board.arrays.public[board.arrays.counted].all():
        board_flags.warn("Private models and hidden splits are left out. --private includes them.")
    if earlier := board.facts.get("earlier_steps"):
        print(f"{earlier_steps(earlier)} --series NAME ranks every step.", file=sys.stderr)
    if not board.selection.query and (gain := stored.gain_from_metrics(entry)):
        print(f"--metric all would be worth {gain:.0%} more labels.", file=sys.stderr)
    board_flags.show(board.summary, args)


def _overall(benchmark: Benchmark, selection: Selection) -> Leaderboard:
    every = labels.in_order(benchmark, catalogue.entries(benchmark))
    if not (weighed := [each for each in every if each.stored.weight]):
        raise UserError("No board has a weight yet. Give some one with `boards set --weight`.")
    refresh.settle(benchmark)
    parts = {}
    for each in weighed:
        board = computing.fresh(each.entry, selection)
        parts[each.entry.name] = (each.stored.weight, board.summary.json, board.ranking.pairs)
    facts = {"benchmark": benchmark.slug, "board": OVERALL, "filters": selection.chosen}
    return Leaderboard.load(facts | overall.combine(parts))
