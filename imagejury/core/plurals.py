"""Counts and lists in words."""

from collections.abc import Iterable


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def first_few(items: Iterable[str], between: str = ", ", most: int = 6) -> str:
    """As in "a, b and 3 more"."""
    every = list(items)
    return between.join(every[:most]) + f" and {len(every) - most:,} more" * (len(every) > most)
