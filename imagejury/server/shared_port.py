"""Lets several site processes serve one port, and count their requests together.

One Python process uses one core. Only Linux spreads connections over those that share a port.
"""

import os
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection

from imagejury.core.errors import UserError

COUNTS = "PROMETHEUS_MULTIPROC_DIR"
FIRST = "IMAGEJURY_FIRST_SITE_PID"
# The counts are mapped into memory, and a write to a map on a full disk kills the process.
MEMORY = "/dev/shm"


def processes() -> int:
    """How many site processes to run."""
    possible = sys.platform == "linux" and os.access(MEMORY, os.W_OK)
    if settings.PROCESSES > 1 and not possible:
        raise UserError(f"IMAGEJURY_PROCESSES above 1 needs Linux, with {MEMORY}.")
    if settings.PROCESSES > 0:
        return settings.PROCESSES
    worth_it = possible and connection.vendor == "postgresql"
    return min(2, len(os.sched_getaffinity(0))) if worth_it else 1


def listen(host: str, port: int, *, beside: bool = False) -> socket.socket:
    """Open a listening socket.

    With `beside`, join a port that another process has chosen to `share`.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048, reuse_port=beside)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}:{port} ({error}). Try another --port.") from None


def share(listener: socket.socket) -> None:
    """Let other processes listen on this port.

    It is not part of `listen`, or a second `serve` would get the port too.
    """
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)


@contextmanager
def counting_together(count: int) -> Iterator[None]:
    """Make several site processes add up their Prometheus counts.

    Enter it before the site is loaded, and before the other processes start.
    """
    if count == 1:
        yield
        return
    with tempfile.TemporaryDirectory(prefix="imagejury-", dir=MEMORY) as folder:
        os.environ.update({COUNTS: folder, FIRST: str(os.getpid())})
        yield
