"""Tells open pages that something about a benchmark changed. They then fetch themselves again."""

import asyncio
import logging
import secrets
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import parse_qs, urlsplit

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from channels.layers import get_channel_layer
from django.db import transaction

from benchmarks import access, audiences

logger = logging.getLogger(__name__)

TOPICS = ("boards", "jobs")


def announce(benchmark_id: int, topic: str = "boards") -> None:
    """Sent on commit. A lost message costs little, since a page also fetches on each reconnect."""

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
    """One lasting loop, because the Redis layer keeps its connections by loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


class BenchmarkSocket(AsyncJsonWebsocketConsumer):
    """`?topics=boards,jobs` chooses what to hear of. A message only names the change."""

    channel_layer_alias = ""  # It has no channel of its own: see `audiences`.
    wanted: Sequence[str] = ()
    accepted = False

    async def __call__(self, *args: Any) -> None:
        try:
            await super().__call__(*args)
        finally:
            for group in self.wanted:
                audiences.leave(group, self)

    async def connect(self) -> None:
        self.wanted = await self._allowed_groups()
        for group in self.wanted:
            if not await audiences.join(group, self):
                return
        await (self.accept() if self.wanted else self.close())
        self.accepted = True

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Pages have nothing to say."""

    async def tell(self, change: str) -> None:
        if self.accepted:  # Until then, the fetch that follows each connection covers it.
            await self.send_json({"changed": change})

    @database_sync_to_async
    def _allowed_groups(self) -> list[str]:
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        if b"origin" in headers and urlsplit(headers[b"origin"]).netloc != headers.get(b"host"):
            return []
        user, slug = self.scope["user"], self.scope["url_route"]["kwargs"]["slug"]
        benchmark = access.visible_benchmarks(user).filter(slug=slug).first()
        if benchmark is None:
            return []
        query = parse_qs(self.scope["query_string"].decode("latin-1"))
        wanted = query.get("topics", ["boards"])[0].split(",")
        allowed = TOPICS if access.manages(user, benchmark) else ("boards",)
        return [f"{topic}.{benchmark.pk}" for topic in allowed if topic in wanted]
