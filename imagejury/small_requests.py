"""Serves raters' requests with one hop to a thread and one back.

The general bridge streams, and so wakes the other side for the body, the headers and each piece of
the reply. For an answer or an image, that costs as much as the view does.

WSGI also takes a body that comes in chunks for an empty one, so those are gathered here first.
"""

import asyncio
import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from a2wsgi import WSGIMiddleware
from a2wsgi.wsgi import build_environ

from imagejury.grouped_rating import Answers, Images

RATING = ("/api/v1/assignments/", "/api/v1/studies/")
IMAGES = "/shown/"
MOST_BYTES = 64 << 10
MOST_CHUNKED_BYTES = 1 << 20


class SmallRequests:
    def __init__(self, bridge: WSGIMiddleware, threads: int) -> None:
        self.bridge = bridge
        # Their own, so that no answer waits behind an upload or an image that is being encoded.
        self.rating = ThreadPoolExecutor(threads, "rating")
        self.grouped = (Answers(self.rating), Images())

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        if b"transfer-encoding" in headers:
            await self._unchunk(scope, receive, send)
            return
        length, path = headers.get(b"content-length", b"0"), scope["path"]
        if not (
            path.startswith((*RATING, IMAGES)) and length.isdigit() and int(length) <= MOST_BYTES
        ):
            await self.bridge(scope, receive, send)
            return
        if (body := await _gather(receive, MOST_BYTES)) is None:
            return
        grouped = next((each for each in self.grouped if each.matches(scope)), None)
        if not (reply := await grouped.reply(scope, body) if grouped else None):
            environ = build_environ(scope, io.BytesIO(body))  # type: ignore[arg-type]
            threads = self.rating if path.startswith(RATING) else self.bridge.executor
            reply = await asyncio.get_running_loop().run_in_executor(threads, self._reply, environ)
            if grouped:
                grouped.learn(scope, reply[0])
        for each in reply:
            await send(each)

    async def _unchunk(self, scope: Any, receive: Any, send: Any) -> None:
        if (body := await _gather(receive, MOST_CHUNKED_BYTES)) is None:
            said = b"Send a Content-Length with a body of more than 1 MB.\n"
            plain = [(b"content-type", b"text/plain")]
            await send({"type": "http.response.start", "status": 411, "headers": plain})
            await send({"type": "http.response.body", "body": said})
            return

        async def whole() -> dict[str, Any]:
            return {"type": "http.request", "body": body}

        framing = (b"transfer-encoding", b"content-length")
        headers = [each for each in scope["headers"] if each[0] not in framing]
        headers.append((b"content-length", str(len(body)).encode()))
        await self(scope | {"headers": headers}, whole, send)

    def _reply(self, environ: Any) -> list[dict[str, Any]]:
        start: dict[str, Any] = {"type": "http.response.start"}

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            start["status"] = int(status[:3])
            start["headers"] = [(_bytes(name).lower(), _bytes(value)) for name, value in headers]

        application: Callable[..., Any] = self.bridge.app
        response = application(environ, start_response)
        try:
            return [start, {"type": "http.response.body", "body": b"".join(response)}]
        finally:
            response.close()


async def _gather(receive: Any, most: int) -> bytes | None:
    """None if the body is longer, or the client has gone."""
    body = bytearray()
    while (message := await receive())["type"] != "http.disconnect":
        body += message.get("body", b"")
        if len(body) > most:
            break
        if not message.get("more_body"):
            return bytes(body)
    return None


def _bytes(text: str) -> bytes:
    return text.strip().encode("latin-1")
