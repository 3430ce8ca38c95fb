"""Start a standard benchmark; list, rename and delete benchmarks, and change their settings.

Each action loads what it needs by itself, so that `list` is quick.
"""

import argparse
import sys
from functools import partial
from typing import Any

from benchmarks import permissions
from benchmarks.files import limits
from benchmarks.former_names import refuse_former
from benchmarks.models import Benchmark
from benchmarks.totals import totals
from imagejury.terminal import confirming, flags
from imagejury.terminal.actions import Actions
from imagejury.terminal.row_printing import print_rows
from imagejury.workflows.corrections import hiding
from imagejury.workflows.corrections.hiding import BenchmarkTexts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = Actions(parser)
    listing = actions.add("list", _list)
    flags.add_format(listing)
    flags.add_format(actions.add("standards", _standards))
    add = actions.add("add", _add, "name").add_argument
    add("--benchmark", metavar="SLUG", help="by default the standard's name")
    add(
        "--from",
        dest="copy",
        metavar="DIR",
        help="a local copy of its files; nothing is downloaded",
    )
    add("--private", action="store_true", help="it starts private")
    actions.add("rename", _rename, "slug", "new")
    confirming.add_yes(actions.add("delete", _delete, "slug"))
    confirming.add_yes(setting := actions.add("set", _set, "slug"))
    flags.add(setting, BenchmarkTexts)
    state = setting.add_mutually_exclusive_group()
    state.add_argument("--public", action="store_const", const=True, help="publish it")
    state.add_argument("--private", dest="public", action="store_const", const=False)
    for verb in ("hide", "show"):
        about = f"{verb} people's labels on this split; may be repeated"
        setting.add_argument(f"--{verb}-split", action="append", default=[], help=about)


def run(args: argparse.Namespace) -> None:
    args.act(args)


def _list(args: argparse.Namespace) -> None:
    """each benchmark, and what it holds"""
    rows = (
        (each.slug, each.name, each.job, each.public, *totals(each).values())
        for each in Benchmark.objects.order_by("slug")
    )
    header = ("slug", "name", "job", "public", "prompts", "models", "outputs", "observations")
    print_rows(header, rows, args.format)


def _standards(args: argparse.Namespace) -> None:
    """the standard benchmarks that can be added"""
    from evaluation.standards import registry

    rows = [each.row for each in registry.known().values()]
    header = list(rows[0])[: 6 if args.format == "table" else None]
    print_rows(header, ([row[name] for name in header] for row in rows), args.format)


def _add(args: argparse.Namespace) -> None:
    """start a standard benchmark: its prompts, its judge's texts and its published rows"""
    from benchmarks.formats.base.options import Options
    from evaluation.standards import copies, registry
    from imagejury.terminal.progress_bars import ProgressBars, print_warnings
    from imagejury.workflows.importing import history
    from imagejury.workflows.importing.run import import_files

    standard = registry.named(args.name)
    slug, options = args.benchmark or args.name, Options(standard=args.name, private=args.private)
    if not args.copy:
        size, licence = limits.size(copies.Download.of(standard).size), standard.licence
        said = f"Downloading {size} for {standard.title}, from {standard.home}."
        print(f"{said} Licence: {licence or 'none is stated'}.", file=sys.stderr)
    with ProgressBars() as progress:
        how: dict[str, Any] = {"user": history.command_user(), "progress": progress}
        summary = import_files(args.copy or standard.home, slug, options, **how)
    print_warnings(summary.warnings)
    print(f"{slug} has the {summary.totals['prompts']:,} prompts of {standard.title}. Next:")
    own = f"--benchmark {slug} --model NAME"
    steps = {"get the prompts": f"export {slug} --output DIR", "add images": f"import DIR {own}"}
    if judge := next((each.judge for each in standard.scorers if each.judge), None):
        steps["score them here"] = f"evaluate {slug} --metric {judge.name}"
    if standard.has_layout:
        steps["lay them out for its script"] = (
            f"export {slug} --format official --model NAME --output DIR"
        )
        steps["read that one's result"] = f"import FILE {own}"
    for what, command in (steps | {"see the board": f"board {slug}"}).items():
        print(f"  {what:<28} imagejury {command}")


def _rename(args: argparse.Namespace) -> None:
    """give it another address; the old one keeps working"""
    from imagejury.workflows.corrections import renaming

    renaming.rename_benchmark(benchmark := permissions.benchmark_named(args.slug), args.new)
    print(f"{args.slug} is now {benchmark.slug}. The old name keeps working.")


def _delete(args: argparse.Namespace) -> None:
    """delete it with all that it holds"""
    from imagejury.workflows.corrections import deleting

    benchmark = permissions.benchmark_named(args.slug)
    refuse_former(args.slug, benchmark.slug)
    confirming.delete(partial(deleting.delete_benchmark, benchmark), benchmark.slug, args.yes)


def _set(args: argparse.Namespace) -> None:
    """change what it says of itself, and what is hidden"""
    fields = flags.given(args, BenchmarkTexts)
    fields |= {} if args.public is None else {"public": args.public}
    if not (fields or args.hide_split or args.show_split):
        args.usage("name a setting to change")
    benchmark = permissions.benchmark_named(args.slug)
    how = partial(
        hiding.set_benchmark, benchmark, fields, hide=args.hide_split, show=args.show_split
    )
    confirming.change(how, benchmark.slug, args.yes)
    benchmark.refresh_from_db()
    print(f"{benchmark.slug} is changed.")
