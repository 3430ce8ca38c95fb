"""Make a board from a file of votes. Stores nothing."""

import argparse
from pathlib import Path

from benchmarks.files.findings import Report
from benchmarks.formats.base.vote_tables import read_votes
from imagejury.core.errors import UserError
from imagejury.terminal import board_flags
from leaderboard.boards.selection import Selection
from leaderboard.boards.vote_files import as_votes
from leaderboard.stats.ranking import Recipe, rank


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "votes", type=Path, help="model_a, model_b, winner and, if known, prompt, rater, category"
    )
    parser.add_argument("--category")
    parser.add_argument(
        "--side-bias", action="store_true", help="model_a was on the left: take that advantage out"
    )
    board_flags.add_method(parser)
    board_flags.add_output(parser)


def run(args: argparse.Namespace) -> None:
    report = Report()
    file = read_votes(args.votes, report)
    for warning in report.warnings:
        board_flags.warn(warning)
    votes, selection = as_votes(file), Selection(category=args.category or "")
    selection.check({"category": sorted({*file.category.values} - {""}) if file.category else []})
    if selection.category and file.category:
        votes = votes.where(file.category.codes == file.category.values.index(selection.category))
    if (votes.a == votes.b).all():
        raise UserError(f"{args.votes.name} holds no vote between two different models.")
    ranking = rank(votes, Recipe(side_bias=args.side_bias, win_rate=bool(args.method)))
    board_flags.show({"filters": selection.chosen, **ranking.summary}, args)
