"""The commands' parser. It refuses a second choice for a flag, where argparse drops the first."""

import argparse
from typing import Any

#: Whoever repeats one of these wants both. A later `--port`, say, overrides an earlier one.
CHOOSERS = {
    *("--board", "--category", "--dimension", "--import", "--language", "--metric"),
    *("--model", "--pool", "--series", "--skill", "--split", "--study"),
}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Store)


class _Store(argparse.Action):
    given: Any = None

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if option_string in CHOOSERS and self.given not in (None, values):
            raise argparse.ArgumentError(self, "give it only once")
        self.given = values
        setattr(namespace, self.dest, values)
