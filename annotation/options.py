"""A protocol's options as an admin types them, on the command line or in the form."""

from collections.abc import Iterable
from typing import Any


def parse(
    dimensions: Iterable[str] = (), size: int | None = None, tags: str = ""
) -> dict[str, Any]:
    """A dimension is `name | question | anchor | anchor …`, of which only the name is needed."""
    given = {
        "dimensions": [_dimension(line) for line in dimensions if line.strip()],
        "size": size,
        "tags": [tag.strip() for tag in tags.split(",") if tag.strip()],
    }
    return {name: value for name, value in given.items() if value not in (None, [])}


def _dimension(line: str) -> dict[str, Any]:
    name, *rest = (part.strip() for part in line.split("|"))
    return {"name": name, "question": rest[0] if rest else "", "anchors": [*filter(None, rest[1:])]}
