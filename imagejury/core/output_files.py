"""Writes what a command puts out. It replaces only files that we wrote, and only with whole ones.

A receipt has the hash of each file that was written, so one that its owner has edited since is
theirs. A folder holds its own receipt, and a single file's is in the install's home.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from imagejury.core import home
from imagejury.core.errors import UserError
from imagejury.core.plurals import first_few

#: By a file's name, the hashes that it may have if it is ours.
Receipt = dict[str, list[str]]
_DRAFT = ".imagejury-draft-"


@contextmanager
def file(target: Path, kind: str, *, overwrite: bool = False) -> Iterator[Path]:
    """Give a path to write to, which becomes `target` if the block ends well.

    It replaces only an earlier output of this `kind`.
    """
    if (target := target.expanduser()).is_dir():
        raise UserError(f"{target} is a folder. Name a file.")
    if target.exists() and not target.is_file():
        yield target  # A pipe or a device, such as /dev/stdout.
        return
    target = target.resolve()
    place = hashlib.sha256(os.fsencode(target)).hexdigest()
    receipt = home.folder() / "written" / f"{kind}-{place}"
    if not overwrite:
        _refuse_foreign(target.parent, [target.name], _read(receipt))
    with _draft(target.parent) as draft:
        yield draft / target.name
        _put_in_place(draft, target.parent, receipt, overwrite)


@contextmanager
def folder(
    target: Path, kind: str, *, overwrite: bool = False, optional: Collection[str] = ()
) -> Iterator[Path]:
    """Give an empty folder to fill, whose files go into `target` if the block ends well.

    What an earlier output of this `kind` left there goes, and other files stay. A file that is
    named in `optional` gives way to the owner's.
    """
    if (target := target.expanduser().resolve()).exists() and not target.is_dir():
        raise UserError(f"{target} is a file. Name a folder.")
    receipt = _receipt_in(target, kind)
    with _draft(target if target.exists() else target.parent) as draft:
        yield draft
        for name in _foreign(target, optional, _read(receipt)):
            (draft / name).unlink(missing_ok=True)
        _put_in_place(draft, target, receipt, overwrite)


def others_in(target: Path, kind: str) -> list[str]:
    """The files in a folder that are no part of our output there, leaving out hidden ones."""
    names = [name for name in _names(target) if not name.startswith(".")]
    return _foreign(target, names, _read(_receipt_in(target, kind)))


def _receipt_in(target: Path, kind: str) -> Path:
    return target / f".imagejury-{kind}"


@contextmanager
def _draft(beside: Path) -> Iterator[Path]:
    """A folder on the target's own disk, so that putting a file in place is a rename."""
    beside.mkdir(parents=True, exist_ok=True)
    for lock in beside.glob(f"{_DRAFT}*/lock"):
        # A killed process left it, and it may hold what is private.
        with suppress(Timeout, OSError), FileLock(lock, timeout=0):
            shutil.rmtree(lock.parent)
    with TemporaryDirectory(prefix=_DRAFT, dir=beside) as held, FileLock(Path(held, "lock")):
        (draft := Path(held, "files")).mkdir()
        yield draft


def _put_in_place(draft: Path, target: Path, receipt: Path, overwrite: bool) -> None:
    earlier, written = _read(receipt), {name: [_hash(draft / name)] for name in _names(draft)}
    stale = [name for name in earlier if name not in written and (target / name).is_file()]
    if not overwrite:
        # An edited file of an earlier output may still hold what has been hidden since.
        _refuse_foreign(target, [*written, *stale], earlier)
    for name in written:
        path = target / name
        if blocker := path if path.is_dir() else next(filter(Path.is_file, path.parents), None):
            raise UserError(f"{blocker} is in the way of {name}. Move it, or name another folder.")
    for parent in {(target / name).parent for name in written}:
        parent.mkdir(parents=True, exist_ok=True)
    # If this is cut off, the receipt vouches for the old files and the new.
    _write(receipt, earlier | {name: own + earlier.get(name, []) for name, own in written.items()})
    for name, own in written.items():
        if not ((path := target / name).is_file() and own == [_hash(path)]):
            shutil.move(draft / name, path)
    for name in stale:
        (target / name).unlink()
        with suppress(OSError):
            os.removedirs((target / name).parent)
    _write(receipt, written)


def _refuse_foreign(target: Path, names: Collection[str], receipt: Receipt) -> None:
    if foreign := _foreign(target, names, receipt):
        raise UserError(
            f"{target} has {first_few(foreign, most=5)}, which this command did not write, or "
            "which someone has edited since. Nothing was written. Name another place, or add "
            "--overwrite."
        )


def _foreign(target: Path, names: Collection[str], receipt: Receipt) -> list[str]:
    held = (name for name in names if (target / name).is_file() and (target / name).stat().st_size)
    return [name for name in held if _hash(target / name) not in receipt.get(name, ())]


def _names(top: Path) -> list[str]:
    return sorted(path.relative_to(top).as_posix() for path in top.rglob("*") if path.is_file())


def _hash(path: Path) -> str:
    with path.open("rb") as held:
        return hashlib.file_digest(held, "sha256").hexdigest()


def _read(receipt: Path) -> Receipt:
    """A receipt that is damaged vouches for nothing, nor any for a file outside its folder."""
    try:
        listed = dict(json.loads(receipt.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}
    inside = (name for name in listed if not (Path(name).anchor or ".." in Path(name).parts))
    return {name: listed[name] for name in inside if isinstance(listed[name], list)}


def _write(receipt: Path, listed: Receipt) -> None:
    receipt.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = receipt.with_name(f"{receipt.name}.{os.getpid()}")
    try:
        draft.write_text(json.dumps(listed, indent=0))
        draft.replace(receipt)
    finally:
        draft.unlink(missing_ok=True)
