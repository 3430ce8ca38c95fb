"""A command's flags, derived from its use case's declared input, and those that many share."""

import argparse
from collections.abc import Collection
from decimal import Decimal
from typing import Any, TypeVar

from django import forms

from imagejury.core import inputs
from imagejury.core.errors import UserError
from imagejury.terminal.set_flag import text_or_file

T = TypeVar("T")
#: These texts are long, so their flags also take the name of a file.
FROM_FILES = {"about", "citation"}


def add(
    parser: argparse.ArgumentParser,
    declared: type,
    without: Collection[str] = (),
    undoable: Collection[str] = (),
) -> None:
    """Add a flag for each field. One that is not given is left out of the parsed arguments.

    A switch that is `undoable` also has a form with `--no-`.
    """
    for name, field in inputs.fields_of(declared).items():
        if name in without:
            continue
        about = f"{field.label}. {field.help_text}" if field.label else field.help_text
        how: dict[str, Any] = {"default": argparse.SUPPRESS, "dest": name}
        if isinstance(field, forms.BooleanField):
            two_ways = field.initial or name in undoable or inputs.is_edit(declared)
            how["action"] = argparse.BooleanOptionalAction if two_ways else "store_true"
        elif hasattr(field, "choices"):
            how["choices"] = [value for value, _ in field.choices if value]
        elif isinstance(field, forms.IntegerField):
            how["type"] = int if type(field) is forms.IntegerField else number
        elif isinstance(field, inputs.SettingsField):
            how |= {"action": "append", "metavar": "NAME=VALUE"}
        elif isinstance(field, inputs.LinesField):
            how["action"], about = "append", f"{about.strip()} Repeat it for each, in order."
        elif name in FROM_FILES:
            how |= {"type": text_or_file, "metavar": "TEXT|@FILE"}
        if hasattr(field, "metavar"):
            how["metavar"] = field.metavar
        if field.initial and not isinstance(field, forms.BooleanField):
            about += f" (default: {field.prepare_value(field.initial)})"
        how["required"] = field.required and not inputs.is_edit(declared)
        flags = inputs.flag_of(name), *getattr(field, "aliases", ())
        parser.add_argument(*flags, help=about.strip().replace("%", "%%"), **how)


def given(args: argparse.Namespace, declared: type) -> dict[str, Any]:
    """The checked values of the flags that were given."""
    found = {}
    for name, field in inputs.fields_of(declared).items():
        try:
            if name in args:
                found[name] = field.clean(getattr(args, name))
        except forms.ValidationError as error:
            raise UserError(f"{inputs.flag_of(name)}: {error.messages[0]}") from None
    return found


def read(args: argparse.Namespace, declared: type[T]) -> T:
    return inputs.build(declared, given(args, declared))


def number(text: str) -> Decimal:
    float(text)  # Its error is one that argparse reports.
    return Decimal(text)


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("table", "json", "csv"), default="table")


def add_wait(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--wait", action="store_true", help="finish it, even with no worker up")
