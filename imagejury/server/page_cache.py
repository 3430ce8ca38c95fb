"""Renders a page once for all signed-out visitors who fetch it again after the same change.

A socket's message names the change with a random word, and the page sends that back in the header
`Live-Change`. Nobody knows the word beforehand, so a reply kept under it is never older than the
change, whichever site process made it.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings

Message = dict[str, Any]
Application = Callable[..., Awaitable[None]]

KEEP_SECONDS = 5
MOST_KEPT = 64


class PageCache:
    def __init__(self, application: Application) -> None:
        self.application = application
        self.replies: dict[tuple[Any, ...], asyncio.Task[list[Message]]] = {}

    async def __call__(self, scope: Message, receive: Any, send: Any) -> None:
        key = _key(scope)
        if key is None or (key not in self.replies and len(self.replies) >= MOST_KEPT):
            await self.application(scope, receive, send)
            return
        if key not in self.replies:
            self.replies[key] = asyncio.create_task(self._render(scope))
            asyncio.get_running_loop().call_later(KEEP_SECONDS, self.replies.pop, key)
        for message in await asyncio.shield(self.replies[key]):
            await send(message)

    async def _render(self, scope: Message) -> list[Message]:
        """Render the page for a visitor without cookies, and drop any that the reply sets."""
        messages: list[Message] = []

        async def receive() -> Message:
            return {"type": "http.request"}

        async def keep(message: Message) -> None:
            if "headers" in message:
                message["headers"] = [
                    h for h in message["headers"] if h[0].lower() != b"set-cookie"
                ]
            messages.append(message)

        plain = [header for header in scope["headers"] if header[0] == b"host"]
        await self.application(scope | {"headers": plain}, receive, keep)
        return messages


def _key(scope: Message) -> tuple[Any, ...] | None:
    path = scope["path"]
    if scope["method"] != "GET" or not (path.startswith("/benchmarks/") and path.endswith("/")):
        return None
    headers = dict(scope["headers"])
    signed_in = settings.SESSION_COOKIE_NAME.encode() in headers.get(b"cookie", b"")
    if signed_in or not (change := headers.get(b"live-change")):
        return None
    return change, scope["scheme"], headers.get(b"host"), path, scope["query_string"]
