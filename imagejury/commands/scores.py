"""Print a metric's score of each output."""

import argparse

from benchmarks import access
from benchmarks.errors import UserError
from benchmarks.models import Score, Source
from imagejury.printing import print_rows

OUTPUT = ("output__prompt__key", "output__model__name", "output__sample")
HEADER = ("prompt", "model", "sample")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slug", help="the benchmark")
    parser.add_argument("--metric", required=True, help="as its board is named")
    parser.add_argument("--format", choices=("table", "json", "csv"), default="table")
    parser.add_argument("--failures", action="store_true", help="the outputs without one, and why")


def run(args: argparse.Namespace) -> None:
    known = access.benchmark_named(args.slug).sources.filter(kind=Source.Kind.METRIC)
    source = known.filter(name=args.metric).first()
    if source is None:
        names = ", ".join(known.order_by("name").values_list("name", flat=True))
        advice = f"It has scores of {names}." if names else "Run `evaluate` first."
        raise UserError(f'{args.slug} has no scores of "{args.metric}". {advice}')
    scores = access.scores(source, public=False).order_by(*OUTPUT, "pk")
    if args.failures:
        unscored = source.evaluations.filter(pk__in=scores.exclude(state="ok").values("origin"))
        reasons = unscored.order_by(*OUTPUT).values_list(*OUTPUT, "state", "reason")
        print_rows([*HEADER, "state", "reason"], reasons.iterator(), args.format)
        return
    scores = scores.filter(state=Score.State.OK)
    element = scores.filter(element__isnull=False).exists()
    rows = scores.values_list(*OUTPUT, "dimension", "value", *["element__text"] * element)
    print_rows(
        [*HEADER, "dimension", "value", *["element"] * element], rows.iterator(), args.format
    )
