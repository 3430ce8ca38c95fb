"""Reads the flag `--set NAME=VALUE`."""

import argparse
from pathlib import Path


def setting(text: str) -> tuple[str, str]:
    """Split `NAME=VALUE`. The value `@FILE` stands for that file's text."""
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write it as NAME=VALUE")
    if not value.startswith("@"):
        return name, value
    try:
        return name, Path(value[1:]).expanduser().read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "Save it as UTF-8"
        raise argparse.ArgumentTypeError(f"{value[1:]} cannot be read. {cause}.") from None
