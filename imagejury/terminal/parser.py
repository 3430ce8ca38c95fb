"""The commands' parser. It refuses a second value for a flag, where argparse drops the first."""

import argparse
from typing import Any


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _StoreOne)


class _StoreOne(argparse.Action):
    given: Any = None

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if self.given not in (None, values):
            raise argparse.ArgumentError(self, "give it only once")
        self.given = values
        setattr(namespace, self.dest, values)
