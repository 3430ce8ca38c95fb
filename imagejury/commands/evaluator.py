"""Train an FGA-BLIP2 evaluator on a benchmark's human scores."""

import argparse
import json
from typing import Any

from benchmarks import permissions
from evaluation.training import evaluators
from evaluation.training.models import Evaluator
from imagejury.core.errors import UserError
from imagejury.terminal.job_waiting import wait_for
from imagejury.terminal.row_printing import print_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, act: Any) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=act.__doc__, description=act.__doc__)
        added.set_defaults(act=act)
        return added

    train, resume, card = action("train", _train), action("resume", _resume), action("card", _card)
    train.add_argument("slug", help="the benchmark")
    train.add_argument("--board", required=True, help="the human scores to learn")
    train.add_argument("--name", required=True)
    train.add_argument("--backbone", choices=Evaluator.Backbone.values, default="small")
    train.add_argument("--weights", help="a model on the Hugging Face hub, or a folder")
    train.add_argument("--epochs", type=int)
    train.add_argument("--batch", type=int)
    train.add_argument("--rate", type=float)
    train.add_argument("--variance-weight", action=argparse.BooleanOptionalAction, default=True)
    for each in (resume, card):
        each.add_argument("name")
    for each in (train, resume):
        each.add_argument("--queue", action="store_true", help="leave it to a worker")
    action("list", _list)


def run(args: argparse.Namespace) -> None:
    args.act(args)


def _train(args: argparse.Namespace) -> None:
    """Train one, and print its card."""
    names = ("backbone", "variance_weight", "weights", "epochs", "batch", "rate")
    settings = {name: getattr(args, name) for name in names}
    benchmark = permissions.benchmark_named(args.slug)
    _follow(evaluators.start(benchmark, args.name, args.board, **settings), args)


def _resume(args: argparse.Namespace) -> None:
    """Go on from the last checkpoint."""
    evaluators.resume(found := evaluators.named(args.name))
    _follow(found, args)


def _card(args: argparse.Namespace) -> None:
    """Print, as JSON, what one learned from and how it does on held-out prompts."""
    if not (found := evaluators.named(args.name)).card:
        raise UserError(f"{found.name} has no card yet: its training is {found.state}.")
    print(json.dumps(found.card, indent=1))


def _list(args: argparse.Namespace) -> None:
    """List them."""
    rows = Evaluator.objects.order_by("pk").values_list("name", "benchmark__slug", "board", "state")
    print_rows(("name", "benchmark", "board", "state"), rows, "table")


def _follow(evaluator: Evaluator, args: argparse.Namespace) -> None:
    if args.queue:
        print(f"{evaluator.name} is queued.")
    else:
        wait_for(evaluator, evaluator.name)
        _card(args)
