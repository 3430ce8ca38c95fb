"""Patterns such as `{category}/{id}/{model}_seed_{sample}.jpg`, which read fields from a path."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from benchmarks.files import paths, pixels, tables
from benchmarks.files.findings import quoted
from imagejury.core.errors import UserError

# `index` and `line` give a prompt's place in its list, from 0 and from 1.
PROMPT_FIELDS = ("id", "prompt", "index", "line")
FIELDS = (*PROMPT_FIELDS, "model", "sample", "category", "split", "rater", "dimension", "metric")
_MOST_FIELDS = 6

Found = dict[str, str]


class Pattern:
    """Matches the end of a path. A field, or `*`, stands for some of one folder's or file's name.

    An image's extension stands for any image's, and no extension for any at all.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        body = text.strip().replace("\\", "/").removeprefix("./").strip("/")
        suffix = PurePosixPath(body).suffix.lower()
        self.for_images = suffix not in tables.SUFFIXES and ".xlsx/" not in body.lower()
        self.for_tables = suffix not in pixels.SUFFIXES
        self._keeps_suffix = not self.for_images
        body = body.removesuffix(".*") if self.for_tables else body[: -len(suffix)]
        self._segments = [re.findall(r"\{[^{}]*\}|\*+|[^{}*]+|.", s) for s in body.split("/")]
        tokens = [token for segment in self._segments for token in segment]
        self.fields = [token[1:-1] for token in tokens if token[0] in "{}"]
        if not self.fields or not set(self.fields) <= set(FIELDS):
            known = ", ".join(f"{{{name}}}" for name in FIELDS)
            raise UserError(f"The pattern {quoted(text)} should use some of {known}, and no other.")
        if any(sum(token[0] in "{*" for token in s) > _MOST_FIELDS for s in self._segments):
            raise UserError(f"The pattern {quoted(text)} has over {_MOST_FIELDS} parts in a name.")

    def matches(self, path: str) -> Iterator[Found]:
        """Yield each way in which the path fits. `a_b_c` fits `{id}_{model}` in two."""
        parts = path.replace("\\", "/").split("/")
        suffix = PurePosixPath(parts[-1]).suffix
        if not self._keeps_suffix and suffix.lower() in (*pixels.SUFFIXES, *tables.SUFFIXES):
            parts[-1] = parts[-1].removesuffix(suffix)
        if len(parts) >= len(self._segments):
            yield from _across(self._segments, parts[-len(self._segments) :], {})

    def first(self, path: str) -> Found | None:
        return next(self.matches(path), None)


def _across(segments: Sequence[list[str]], parts: Sequence[str], found: Found) -> Iterator[Found]:
    if not segments:
        yield found
        return
    for more in _within(segments[0], parts[0], found, alone=len(segments[0]) == 1):
        yield from _across(segments[1:], parts[1:], more)


def _within(tokens: Sequence[str], name: str, found: Found, alone: bool) -> Iterator[Found]:
    if not tokens:
        yield from [] if name else [found]
        return
    token, rest = tokens[0], tokens[1:]
    if token[0] not in "{*":
        if name[: len(token)].casefold() == token.casefold():
            yield from _within(rest, name[len(token) :], found, alone)
        return
    field = token[1:-1] if token[0] == "{" else ""
    numeric = field in {"index", "line"} or (field == "sample" and not alone)
    for end in range(bool(field), len(name) + 1) if rest else [len(name)]:
        if rest and rest[0][0] not in "{*" and name[end : end + 1].lower() != rest[0][0].lower():
            continue
        value = paths.key_of(name[:end])
        if not field:
            yield from _within(rest, name[end:], found, alone)
        elif (
            value
            and found.get(field, value) == value
            and (not numeric or re.fullmatch("[0-9]{1,20}", value))
        ):
            yield from _within(rest, name[end:], found | {field: value}, alone)
