"""Sends files in parts, and only those parts that the site lacks. So a cut upload resumes."""

import hashlib
import io
import os
import time
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from imagejury_client.connection import BUSY, Connection, ImagejuryError, in_foreground

PART_BYTES = 16 << 20
#: The site is asked about so many parts, or bytes, at a time. No more are held in memory.
BATCH_PARTS, BATCH_BYTES = 200, 64 << 20
THREADS = 4

Files = Iterable[tuple[str, bytes | Path | zipfile.Path]]


def in_folder(path: Path) -> list[tuple[str, Path]]:
    """A folder's files by their paths inside it, less hidden ones, or one file by its name."""
    if not path.is_dir():
        return [(path.name, path)]
    found = []
    for folder, inner, names in os.walk(path, followlinks=True):
        inner[:] = [name for name in inner if not name.startswith(".")]
        found += [Path(folder, name) for name in names if not name.startswith(".")]
    if not found:
        raise ValueError(f"{path} has no files.")
    return [(each.relative_to(path).as_posix(), each) for each in sorted(found)]


def send(connection: Connection, files: Files, total: int | None = None) -> dict[str, list[str]]:
    """Returns each file's parts by its path, as an import or a submission takes them."""
    listing: dict[str, list[str]] = {}
    batch: dict[str, bytes] = {}
    with connection.bar("Uploading", total=total, unit=" files") as bar:
        for name, content in files:
            listing[name] = []
            for part in _parts(content):
                listing[name].append(sha256 := hashlib.sha256(part).hexdigest())
                batch[sha256] = part
                if len(batch) >= BATCH_PARTS or sum(map(len, batch.values())) >= BATCH_BYTES:
                    _send_missing(connection, batch)
                    batch = {}
            bar.update()
        _send_missing(connection, batch)
    return listing


def _parts(content: bytes | Path | zipfile.Path) -> Iterator[bytes]:
    with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
        while part := file.read(PART_BYTES):
            yield part


def _send_missing(connection: Connection, parts: dict[str, bytes]) -> None:
    def put(sha256: str) -> None:
        connection.send("PUT", f"parts/{sha256}", data=parts[sha256])

    failures, before = 0, len(parts)
    while missing := connection.post("parts/missing", hashes=list(parts))["hashes"]:
        failures, before = failures if len(missing) == before else 0, len(missing)
        try:
            with ThreadPoolExecutor(THREADS) as pool:
                # A pool takes no work once the program is ending, which an upload may outlast.
                list((pool.map if in_foreground() else map)(put, missing))
            return
        except ImagejuryError as error:
            if error.status not in (None, *BUSY) or failures >= connection.retries:
                raise
            time.sleep(min(0.5 * 2**failures, 60))
            failures += 1
