"""Nested records as flat rows: `{"images": {"left": …}}` has the column `images.left`."""

from collections.abc import Iterator, Mapping
from typing import Any

# The columns that an object keyed by item is given.
KEY, ENTRY = "key", "entry"


def flattened(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict) and value and not is_whole(name, value):
            found |= flattened(value, f"{prefix}{name}.")
        else:
            found[f"{prefix}{name}"] = value
    return found


def is_whole(name: str, fields: Mapping[str, Any]) -> bool:
    """Is this object one value: an embedded image, or what is kept with a prompt as `extra`?"""
    return "bytes" in fields or name == "extra"


def keyed_records(document: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a record for each entry of an object that is keyed by item."""
    for key, entry in document.items():
        if isinstance(entry, dict):
            yield {KEY: key, **entry}
        elif isinstance(entry, list) and entry and all(isinstance(each, dict) for each in entry):
            yield from ({KEY: key, **each} for each in entry)
        else:
            yield {KEY: key, ENTRY: entry}
