"""Names of files: which to ignore, how to show them, and how an id becomes one."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePath
from urllib.parse import unquote

from benchmarks.files import cells

_JUNK = {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "__pycache__", "icon\r"}
# What some file system refuses or treats specially, and what `is_junk` would hide.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|%(?=[0-9A-Fa-f]{2})|^[.~ ]|[. ]$')
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def is_junk(name: str) -> bool:
    """Is this a file that an operating system, an editor or version control leaves behind?"""
    return name.startswith((".", "~$")) or name.lower() in _JUNK


def shown(path: PurePath | str) -> str:
    """A path as text, whatever the locale and however the system composes accents."""
    name = path.as_posix() if isinstance(path, PurePath) else path
    raw = name.encode("utf-8", "surrogateescape")
    return cells.text(raw.decode("utf-8", "replace"))


def file_name(key: str) -> str:
    """An id or a model's name as one harmless part of a path. `key_of` undoes it."""
    name = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", key)
    if _DEVICES.fullmatch(name) or is_junk(name):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    return name


def fit_file_names(*keys: str) -> bool:
    """Is each key short enough to be a file's name?"""
    return all(0 < len(file_name(key).encode()) <= 220 for key in keys)


def safe_name(name: str) -> str:
    """A harmless name for an uploaded or downloaded file, as near to its own as can be."""
    last = shown(re.split(r"[/\\]", name)[-1]) or "data"
    return on_disk(file_name(last if fit_file_names(last) else last[-40:]))


def on_disk(name: str) -> str:
    """A name that the file system gets as UTF-8 under any locale."""
    return os.fsdecode(name.encode())


def escapes_folder(name: str) -> bool:
    """Is the path absolute, or does it hold `..`?"""
    return bool(re.search(r"^([/\\~]|[A-Za-z]:)|(^|[/\\])\.\.([/\\]|$)", name))


def key_of(name: str) -> str:
    return cells.text(unquote(shown(name)))


def shared_start(names: Sequence[str]) -> str:
    """The whole words with which all the names start: `ratings_` of ratings_ann and ratings_al."""
    letters = takewhile(lambda column: len(set(column)) == 1, zip(*names, strict=False))
    return re.sub(r"[^\W_]*$", "", "".join(column[0] for column in letters))


def natural_key(name: str) -> list[tuple[int, int | str]]:
    """A sort key that puts gen_2 before gen_10."""
    parts = re.split(r"([0-9]{1,18})", name)
    return [(0, int(part)) if index % 2 else (1, part) for index, part in enumerate(parts)]
