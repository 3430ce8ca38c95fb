"""Check everything that this install depends on."""

import argparse

from imagejury.core.errors import UserError
from imagejury.ops.checks import CHECKS, CheckWarning

NEEDS_DATABASE = False  # To say that it is down, and go on.
NAMED = {check.__name__.replace("_", "-"): check for check in CHECKS}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", choices=NAMED, action="append", help="run this check alone")
    parser.add_argument("--strict", action="store_true", help="a note is a failure too")


def run(args: argparse.Namespace) -> None:
    failed = []
    for name in args.only or NAMED:
        try:
            verdict, found = "ok", NAMED[name]()
        except Exception as error:  # Each service's client has its own kinds.
            verdict = "note" if isinstance(error, CheckWarning) and not args.strict else "FAILED"
            found = str(error).strip().partition("\n")[0] or type(error).__name__
        print(f"{verdict:7}{name:12}{found}", flush=True)
        failed += [name] * (verdict == "FAILED")
    if failed:
        raise UserError(f"Failed: {', '.join(failed)}.")
