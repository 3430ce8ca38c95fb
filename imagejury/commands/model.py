"""List, rename, merge, delete, describe and hide models, or put one in a series."""

import argparse
from functools import partial
from pathlib import Path

from django.db.models import Count

from benchmarks import code_names, model_cards, permissions, series
from benchmarks.files.findings import listed
from benchmarks.files.tables import Table
from benchmarks.former_names import model_named, model_to_change, model_to_remove
from benchmarks.visibility import Visible
from imagejury.terminal import confirming, flags
from imagejury.terminal.actions import Actions
from imagejury.terminal.progress_bars import print_warnings
from imagejury.terminal.row_printing import print_rows
from imagejury.workflows import checkpoints
from imagejury.workflows.corrections import deleting, hiding, merging, renaming


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = Actions(parser)
    listing = actions.add("list", _list, "slug")
    flags.add_format(listing)
    actions.add("rename", _rename, "slug", "name", "new")
    confirming.add_yes(actions.add("merge", _merge, "slug", "name", "into"))
    confirming.add_yes(actions.add("delete", _delete, "slug", "name"))
    confirming.add_yes(setting := actions.add("set", _set, "slug", "name"))
    state = setting.add_mutually_exclusive_group()
    state.add_argument("--public", action="store_true")
    state.add_argument("--private", action="store_true", help="keep it off every public page")
    setting.add_argument(
        "--series", help="the training run that it is a checkpoint of; '' for none"
    )
    setting.add_argument("--step", type=int, help="its place in the series")
    setting.add_argument(
        "--code-name", help="a private model fights under it in arenas; '' for none"
    )
    for field in model_cards.FIELDS:
        bare = {"nargs": "?", "const": "yes"} if field == "reference" else {}
        setting.add_argument(f"--{field}", help="for its card", **bare)  # type: ignore[arg-type]
    origin = actions.add("cards", _cards, "slug").add_mutually_exclusive_group(required=True)
    origin.add_argument("file", nargs="?", metavar="FILE")
    origin.add_argument("--from", dest="origin", metavar="SLUG", help="copy another benchmark's")


def run(args: argparse.Namespace) -> None:
    args.benchmark = permissions.benchmark_named(args.slug)
    find = model_to_remove if args.act in (_merge, _delete) else model_to_change
    args.model = find(args.benchmark, args.name) if "name" in args else None
    args.act(args)


def _list(args: argparse.Namespace) -> None:
    """each model, with its number of outputs"""
    models = args.benchmark.ranked_models.annotate(count=Count("outputs"))
    place = ("series", "step") if models.exclude(series="").exists() else ()
    rows = models.order_by(*place, "name").values_list("name", "public", "count", *place)
    print_rows(("model", "public", "outputs", *place), rows, args.format)


def _rename(args: argparse.Namespace) -> None:
    """give it another name; the old one keeps working"""
    renaming.rename_model(args.model, args.new)
    print(f"{args.name} is now {args.model.name}. The old name keeps working.")


def _merge(args: argparse.Namespace) -> None:
    """give its outputs and labels to another model"""
    into = model_named(args.benchmark, args.into)
    found = confirming.change(partial(merging.merge_models, args.model, into), args.name, args.yes)
    print(f"{args.name} is merged into {into.name}.", *found.lines(), sep="\n")


def _delete(args: argparse.Namespace) -> None:
    """delete it with its outputs and labels"""
    confirming.delete(partial(deleting.delete_model, args.model), args.model.name, args.yes)


def _set(args: argparse.Namespace) -> None:
    """describe it, make it private or public, or put it in a series"""
    card, model = model_cards.checked(vars(args)), args.model
    placed = args.series is not None or args.step is not None
    if not (card or placed or args.public or args.private or args.code_name is not None):
        args.usage("name a setting to change")
    name = model.series if args.series is None else args.series
    step = model.step if args.step is None and name else args.step
    series.checked(args.benchmark, model.name, name, step)
    model.public = args.public or (model.public and not args.private)
    code_names.checked(model, args.code_name or "")
    if args.public or args.private:
        hide = partial(hiding.set_model_public, args.model, args.public)
        confirming.change(hide, args.name, args.yes)
        print(f"{args.model.name} is {'public' if args.public else 'private'}.")
    if placed:
        checkpoints.place(model, name, step)
        print(series.in_words(model))
    model_cards.store(args.benchmark, {args.model.name: card})
    if args.code_name is not None:
        hiding.set_code_name(model, args.code_name)


def _cards(args: argparse.Namespace) -> None:
    """read a table of titles, organisations, links, licences, weights, dates and prices"""
    if args.origin:
        origin = Visible.everything(permissions.benchmark_named(args.origin))
        print(f"Cards copied: {model_cards.copy(args.benchmark, origin):,}.")
        return
    table = Table(Path(args.file), ["model"], model_cards.FIELDS, aliases=model_cards.ALIASES)
    unknown = model_cards.store(args.benchmark, cards := model_cards.read(table))
    if unknown:
        print_warnings([f"Left out, as no models of {args.benchmark.slug}: {listed(unknown)}."])
    print(f"Cards stored: {len(cards) - len(unknown):,}.")
