"""Uploads that go on while the caller works. They run in turn, and the program's end waits."""

import shutil
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from imagejury_client import uploads
from imagejury_client.connection import JSON, warn

_last: threading.Thread | None = None


def start(what: str, files: uploads.Files, send: Callable[[uploads.Files], JSON]) -> Future[JSON]:
    """Copy the files first, since training may go on to change its tensors or its folder."""
    global _last
    folder, earlier, outcome = Path(tempfile.mkdtemp(prefix="imagejury-")), _last, Future[JSON]()
    copies: list[tuple[str, Path]] = []

    def run() -> None:
        try:
            if earlier:
                earlier.join()
            outcome.set_result(send(copies))
        except Exception as error:
            try:
                warn([f"The upload of {what} failed: {error}"])  # Nobody may be waiting for it.
            finally:
                outcome.set_exception(error)
        finally:
            shutil.rmtree(folder)

    try:
        for name, content in files:
            copies.append((name, copy := folder / str(len(copies))))
            if isinstance(content, Path):
                shutil.copyfile(content, copy)
            else:
                copy.write_bytes(content)
    except BaseException:
        shutil.rmtree(folder)
        raise
    _last = threading.Thread(target=run, name=f"imagejury upload of {what}")
    _last.start()
    return outcome


def finish() -> None:
    """Wait for all that have been started."""
    if _last:
        _last.join()
