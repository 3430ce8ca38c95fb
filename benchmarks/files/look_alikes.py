"""Names that may be one name typed in two ways."""

import unicodedata
from collections.abc import Iterable, Iterator, Set

from benchmarks.files.findings import quoted


def warnings(kind: str, brought: Iterable[str], stored: Set[str] = frozenset()) -> Iterator[str]:
    """Word a warning for each new name that looks like another. `kind` is in the plural.

    They are not merged, because names such as a crowd platform's ids do differ by case alone.
    """
    seen = {_loosely(name): name for name in sorted(stored)}
    for name in sorted(set(brought) - stored):
        if (first := seen.setdefault(_loosely(name), name)) != name:
            yield (
                f"{quoted(first)} and {quoted(name)} look alike, and count as two {kind}. "
                "If they are one, spell them the same."
            )


def _loosely(name: str) -> str:
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ")
    return " ".join(words.split()).rstrip(".")
