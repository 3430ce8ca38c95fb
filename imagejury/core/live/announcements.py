"""Tells open pages that something about a benchmark changed. They then fetch themselves again."""

import asyncio
import logging
import secrets
import threading
from functools import cache

from channels.layers import get_channel_layer
from django.db import transaction

logger = logging.getLogger(__name__)


def announce(benchmark_id: int, topic: str = "boards") -> None:
    """Tell open pages of a change, once the transaction commits.

    A lost message costs little, since a page also fetches on each reconnect.
    """

    def send() -> None:
        event = {"type": "changed", "change": secrets.token_hex(8)}
        message = get_channel_layer().group_send(f"{topic}.{benchmark_id}", event)
        try:
            asyncio.run_coroutine_threadsafe(message, _sender()).result(timeout=2)
        except Exception as error:  # Each layer raises its own kinds.
            logger.warning("Open pages were not told of a change: %r", error)

    transaction.on_commit(send)


@cache
def _sender() -> asyncio.AbstractEventLoop:
    """Start the one event loop that sends. The Redis layer keeps its connections by loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
