"""The WebSocket on which a benchmark's open pages hear of changes."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qs, urlsplit

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer

from benchmarks import permissions
from imagejury.core.live import audiences

TOPICS = ("boards", "jobs")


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
        benchmark = permissions.visible_benchmarks(user).filter(slug=slug).first()
        if benchmark is None:
            return []
        query = parse_qs(self.scope["query_string"].decode("latin-1"))
        wanted = query.get("topics", ["boards"])[0].split(",")
        allowed = TOPICS if permissions.manages(user, benchmark) else ("boards",)
        return [f"{topic}.{benchmark.pk}" for topic in allowed if topic in wanted]
