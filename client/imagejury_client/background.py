"""Uploads that go on while the caller works. They run in turn, and the program's end waits."""

import atexit
import gc
import io
import os
import sys
import tempfile
import threading
import zipfile
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress

from imagejury_client import uploads
from imagejury_client.connection import JSON, warn

_last: threading.Thread | None = None
#: By what was uploaded, the errors that have not been raised to the caller.
_unheard: dict[str, Exception] = {}
_unfinished: list[str] = []


def start(what: str, files: uploads.Files, send: Callable[[uploads.Files], JSON]) -> Future[JSON]:
    """Copy the files first, since training may go on to change its tensors or its folder."""
    global _last
    earlier, outcome = _last, Future[JSON]()
    with ExitStack() as stack:
        # The file has no name, so a program that is killed leaves nothing behind.
        held = stack.enter_context(tempfile.TemporaryFile())
        with zipfile.ZipFile(held, "w", strict_timestamps=False) as packed:
            for name, content in files:
                if isinstance(content, bytes):
                    packed.writestr(name, content)
                else:
                    packed.write(str(content), name)
        # Only an archive that is open for reading finds a name without listing them all.
        copies, closing = zipfile.Path(zipfile.ZipFile(held)), stack.pop_all()

    def run() -> None:
        try:
            with closing:
                if earlier:
                    earlier.join()
                found = send((name, copies / name) for name in packed.namelist())
            _unheard.pop(what, None)
            outcome.set_result(found)
        except Exception as error:
            try:
                if error not in _unheard.values():
                    _unheard[what] = error
                    warn([f"The upload of {what} failed: {error}"])
            finally:
                outcome.set_exception(error)
        finally:
            _unfinished.remove(what)

    if not earlier:
        (watcher := threading.Thread(target=_say_why_the_end_waits, daemon=True)).start()
        # A thread that outlives the program keeps the program's files from being closed.
        atexit.register(watcher.join, 5)
        atexit.register(_flush_open_files)
    _unfinished.append(what)
    _last = threading.Thread(target=run, name=f"imagejury upload of {what}")
    _last.start()
    return outcome


def result(upload: Future[JSON]) -> JSON:
    """Raises its error, which is from then on the caller's to deal with."""
    for what in [what for what, error in list(_unheard.items()) if error is upload.exception()]:
        del _unheard[what]
    return upload.result()


def finish() -> None:
    """Wait for all that have been started."""
    if _last:
        _last.join()


def _say_why_the_end_waits() -> None:
    threading.main_thread().join()
    if _unfinished:
        print(f"imagejury: waiting to upload {', '.join(_unfinished)}.", file=sys.stderr)


def _flush_open_files() -> None:
    """After an upload, Python's own end does not reliably write out a file that was left open."""
    for each in gc.get_objects():
        if type(each) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError):
                each.flush()


class _FailingExit:
    def __init__(self) -> None:
        self.collect, self.leave = gc.collect, os._exit  # By its end, the modules are gone.

    def __del__(self) -> None:
        self.collect()  # Python would do this next, and it closes the last of the program's files.
        self.leave(1)


@atexit.register
def _fail_if_one_did() -> None:
    """An exit handler cannot set the status. What `sys` gained last is the last to be freed."""
    if lost := [*_unheard, *_unfinished]:  # Ctrl-C ends the wait for those.
        print(f"imagejury: these were not uploaded: {', '.join(lost)}.", file=sys.stderr)
        vars(sys)["imagejury_exit"] = _FailingExit()
