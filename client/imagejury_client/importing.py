"""Imports, from the upload to what the site made of it."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from imagejury_client import images, uploads
from imagejury_client.connection import JSON, Connection, ImagejuryError, warn

CHECKING = ("checking", "importing")


def import_files(
    connection: Connection,
    benchmark: str,
    path: str | os.PathLike[str] | Iterable[str | Mapping[str, Any]],
    *,
    timeout: float | None = None,
    **how: Any,
) -> JSON:
    files: Sequence[tuple[str, bytes | Path]]
    if isinstance(path, str | os.PathLike):
        files, title = uploads.in_folder(own := Path(path).expanduser().absolute()), own.name
    else:
        files, title = _prompts(path), "A list of prompts"
    parts = uploads.send(connection, files, len(files))
    job = connection.post(f"{benchmark}imports", parts=parts, title=title, **how)
    try:
        return finished(connection, benchmark, job, timeout)
    except ImagejuryError as error:
        if len(files) == 1 and "there is no file" in str(error):
            advice = "Only that one file was sent. Name its folder, to send its images too."
            raise ImagejuryError(f"{error}\n{advice}") from None
        raise


def _prompts(given: Iterable[str | Mapping[str, Any]]) -> list[tuple[str, bytes | Path]]:
    """Their table, with the images that it names."""
    if hasattr(given, "columns") or isinstance(given, Mapping):
        raise TypeError(
            'Give a list of texts, or of dicts such as {"id": "a", "prompt": "An owl"}.'
        )
    if not (rows := [_row(number, each) for number, each in enumerate(given)]):
        raise ValueError("There are no prompts.")
    files: list[tuple[str, bytes | Path]] = []
    for (number, row), field in product(enumerate(rows), ("input", "mask", "reference")):
        if (held := row.pop(field, None)) is not None and not (isinstance(held, str) and not held):
            own = [
                images.as_file(image, f"{field}s/{number}-{at}", f"{field} at index {number}")
                for at, image in enumerate(images.samples(held))
            ]
            row[field] = "|".join(name for name, _ in own)
            files += own
    return [*files, ("prompts.json", json.dumps(rows).encode())]


def _row(number: int, given: Any) -> JSON:
    if isinstance(given, str | Mapping):
        return {"prompt": given} if isinstance(given, str) else dict(given)
    if hasattr(given, "as_row"):
        return dict(given.as_row())
    raise TypeError(f"The prompt at index {number} is {given!r}, which is no text and no dict.")


def finished(connection: Connection, benchmark: str, job: JSON, timeout: float | None) -> JSON:
    job = connection.until(f"{benchmark}import-jobs/{job['id']}", "status", CHECKING, timeout)
    if job["status"] not in ("imported", "ready"):
        raise ImagejuryError("\n".join(job["problems"]) or f"The import was {job['status']}.")
    warn([*job["warnings"], *(f"Not read in {e['file']}: {e['what']}" for e in job["unread"])])
    return job
