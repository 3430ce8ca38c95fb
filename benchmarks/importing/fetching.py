"""Brings what a user named, whatever it is, to files on this machine."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

from benchmarks.errors import UserError
from benchmarks.formats import archives, paths
from benchmarks.formats.report import quoted


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """In the home, because /tmp is often small. Those of killed processes are cleared away."""
    parent = settings.HOME / "scratch"
    parent.mkdir(exist_ok=True)
    with FileLock(parent / "lock"):
        for old in (path for path in parent.iterdir() if path.is_dir()):
            with suppress(Timeout, OSError), FileLock(old / "lock", timeout=0):
                shutil.rmtree(old, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(dir=parent))
        lock = FileLock(folder / "lock")
        lock.acquire()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()


def fetch(source: str | Path, scratch: Path) -> Path:
    """A folder or one data file, downloaded and unpacked as need be."""
    if isinstance(source, str) and source.startswith("hf://"):
        return _from_the_hub(source, scratch)
    path = Path(source).expanduser()
    if not (path.is_dir() or path.is_file()):
        raise UserError(f"{paths.shown(path)}: there is no such file or folder.")
    if archives.archive_kind(path):
        # Named as the archive is, because a folder's name may be all that names a model.
        stem = re.sub(r"(\.tar)?\.\w+$", "", path.name).strip(".") or "archive"
        return archives.unpack(path, scratch / "unpacked" / stem, paths.shown(path.name))
    return path


def _from_the_hub(source: str, scratch: Path) -> Path:
    """hf://owner/name, optionally with @revision, and then a folder or a file in it."""
    from huggingface_hub import snapshot_download

    found = re.fullmatch(
        r"hf://(?:datasets/)?([\w.-]+/[\w.-]+)(?:@([\w.-]+))?(?:/(.*?))?/?", source
    )
    if not found or paths.leaves(source.removeprefix("hf://")):
        raise UserError(f"{quoted(source)} is no dataset's address. Write hf://owner/name.")
    repository, revision, inside = found.groups()
    folder = scratch / "hub" / repository
    try:
        snapshot_download(
            repository,
            repo_type="dataset",
            revision=revision,
            local_dir=folder,
            allow_patterns=[inside, f"{inside}/*", "README.md"] if inside else None,
            ignore_patterns=["*.pkl", "*.pickle", "*.pt", "*.pth", "*.bin", "*.safetensors"],
        )
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        first_line = str(error).strip().partition("\n")[0].rstrip(".")
        raise UserError(
            f"{source} could not be downloaded: {first_line}. "
            "Check the name. A private or gated dataset needs HF_TOKEN."
        ) from None
    if not (folder / (inside or "")).exists():
        raise UserError(f"{source}: the dataset has no such file or folder.")
    _unpack_in_place(folder)
    return fetch(folder / inside, scratch) if inside and (folder / inside).is_file() else folder


def _unpack_in_place(folder: Path) -> None:
    """Datasets often keep their images in an archive beside the table that names them."""
    for path in [*folder.glob("*.zip"), *folder.glob("*.tar*"), *folder.glob("*.tgz")]:
        target = folder / path.name.partition(".")[0]
        if archives.archive_kind(path) in {"zip", "tar"} and not target.exists():
            unpacked = archives.unpack(path, folder / f".{target.name}", path.name)
            same = unpacked / target.name
            (same if same.is_dir() else unpacked).rename(target)
            path.unlink()
