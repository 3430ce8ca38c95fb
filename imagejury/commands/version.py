"""Change a benchmark's draft, publish it as a version, and list the versions."""

import argparse
from dataclasses import asdict
from functools import partial

from benchmarks import permissions
from imagejury.terminal import flags
from imagejury.terminal.row_printing import print_rows
from imagejury.workflows.versions import publishing
from imagejury.workflows.versions.publishing import BalanceChoices


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")

    def action(name: str, about: str) -> argparse.ArgumentParser:
        sub = actions.add_parser(name, help=about, description=about)
        sub.add_argument("slug")
        flags.add_format(sub)
        return sub

    action("list", "each version, and what it changed")
    action("publish", "freeze the draft as the next version").add_argument("--note", default="")
    action("retire", "take prompts out of the draft").add_argument("ids", nargs="+")
    action("restore", "put retired prompts back").add_argument("ids", nargs="+")
    thin = action("balance", "retire all but a balanced sample")
    flags.add(thin, BalanceChoices)
    thin.add_argument(
        "--predicted-by",
        metavar="SLUG",
        help="prefer prompts that its ngrams predictor of --board expects to be hard",
    )


def run(args: argparse.Namespace) -> None:
    benchmark = permissions.benchmark_named(args.slug)
    if args.action == "publish":
        publishing.publish(benchmark, args.note)
    elif args.action == "balance":
        from evaluation.predictors import estimates  # SciPy takes a second to load.
        from imagejury.workflows.versions import thinning

        teacher = args.predicted_by and permissions.benchmark_named(args.predicted_by)
        chosen = flags.read(args, BalanceChoices)
        predict = partial(estimates.hardness, teacher, chosen.board) if teacher else None
        thinning.thin(benchmark, **asdict(chosen), predict=predict)
    elif args.action != "list":
        publishing.set_retired(benchmark, args.ids, args.action == "retire")
    rows = (
        (step.name, *(each.count() for each in (step.prompts, step.added, step.retired)))
        for step in publishing.history(benchmark)
    )
    print_rows(("version", "prompts", "added", "retired"), rows, args.format)
