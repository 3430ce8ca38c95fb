"""The `imagejury` command: finds the command's file, prepares the install, reports failures."""

import argparse
import ast
import atexit
import gc
import io
import os
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from imagejury.core.errors import UserError
from imagejury.terminal.parser import Parser

# These store nothing, so they need neither a home nor the time that Django takes to start.
STANDALONE = {"rank", "consensus", "sample", "verify"}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    files = {path.stem: path for path in (Path(__file__).parent / "commands").glob("[!_]*.py")}
    if not arguments or arguments[0] not in files:
        _overview(files).parse_args(arguments[:1])  # Prints help or the usage error, and exits.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Names must come out whole in any locale.
    gc.set_threshold(20_000)  # At 700, a sixth of starting up goes on looking for garbage.
    atexit.register(gc.freeze)  # And a tenth of a short command on that at its end.
    try:
        _run(arguments[0], arguments[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants. Keep the flush at exit quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    except (UserError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def _run(name: str, arguments: list[str]) -> None:
    if name in STANDALONE:
        args = _parse(name, arguments)
        args.run(args)
        return
    from imagejury import install

    install.start_django()
    args = _parse(name, arguments)
    with install.plain_database_errors():
        if not args.needs_database:
            args.run(args)
            return
        install.migrate()
        from imagejury.workflows import without_workers

        with without_workers.standing_in():
            args.run(args)


def _parse(name: str, arguments: list[str]) -> argparse.Namespace:
    command = import_module(f"imagejury.commands.{name}")
    parser = Parser(prog=f"imagejury {name}", description=command.__doc__)
    parser.set_defaults(run=command.run, needs_database=getattr(command, "NEEDS_DATABASE", True))
    parser.set_defaults(typed=shlex.join(["imagejury", name, *arguments]))
    command.add_arguments(parser)
    return parser.parse_args(arguments)


def _overview(files: dict[str, Path]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="imagejury", description="Judge and rank image models.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, path in sorted(files.items()):
        summary = ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))) or ""
        commands.add_parser(name, help=summary.partition("\n")[0])
    return parser
