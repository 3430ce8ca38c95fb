"""Commands whose first word is an action, such as `model rename`."""

import argparse
from collections.abc import Callable


class Actions:
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self.parsers = parser.add_subparsers(required=True, metavar="ACTION")

    def add(
        self, name: str, act: Callable[[argparse.Namespace], None], *arguments: str
    ) -> argparse.ArgumentParser:
        """Add an action with these positional arguments. Its help is the docstring of `act`."""
        parser = self.parsers.add_parser(name, help=act.__doc__, description=act.__doc__)
        parser.set_defaults(act=act, usage=parser.error)
        for argument in arguments:
            parser.add_argument(argument, metavar=argument.upper())
        return parser
