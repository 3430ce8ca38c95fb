"""Serves requests of one kind that arrive while others are being served as one group.

So the busier the site, the less each costs. A group passes by Django's request handling, which is a
third of the work or more, and it only ever replies with success. All else goes on to the view,
which finds what is wrong and says so. A request must therefore be safe to serve twice.
"""

import asyncio
import logging
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, ClassVar, Generic, TypeVar

from django.db import InterfaceError, OperationalError, close_old_connections

from benchmarks.errors import UserError
from imagejury.ops import monitoring

logger = logging.getLogger(__name__)

Asked = TypeVar("Asked")
Done = TypeVar("Done")
Message = dict[str, Any]

MOST_IN_A_GROUP = 32
MOST_ORIGINS = 16


class Grouped(ABC, Generic[Asked, Done]):
    route: ClassVar[str]  # The view's name.
    method: ClassVar[str]
    path: ClassVar[re.Pattern[str]]
    rest: ClassVar[float] = 0  # Seconds after each group, in which the next one grows.

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, self.route)
        self.waiting: list[tuple[Asked, asyncio.Future[Done | None]]] = []
        self.working: asyncio.Task[None] | None = None
        self.headers: dict[tuple[str, bytes], list[tuple[bytes, bytes]]] = {}

    @abstractmethod
    def read(self, path: re.Match[str], headers: dict[bytes, bytes], body: bytes) -> Asked | None:
        """Here and below, None leaves a request to the view."""

    @abstractmethod
    def work(self, group: Sequence[Asked]) -> Sequence[Done | None]:
        """The only step that runs on the group's thread."""

    @abstractmethod
    async def content(self, done: Done) -> bytes | None:
        """The reply's body."""

    def matches(self, scope: Message) -> re.Match[str] | None:
        plain = scope["method"] == self.method and not scope["query_string"]
        return self.path.fullmatch(scope["path"]) if plain else None

    def learn(self, scope: Message, start: Message) -> None:
        """From the view's reply: that the middleware lets this origin in, and what it adds."""
        if start["status"] == 200 and len(self.headers) < MOST_ORIGINS:
            kept = [each for each in start["headers"] if each[0] != b"content-length"]
            self.headers[scope["scheme"], dict(scope["headers"]).get(b"host", b"")] = kept

    async def reply(self, scope: Message, body: bytes) -> list[Message] | None:
        started, sent, path = time.perf_counter(), dict(scope["headers"]), self.matches(scope)
        headers = self.headers.get((scope["scheme"], sent.get(b"host", b"")))
        if not (path and headers) or (asked := self.read(path, sent, body)) is None:
            return None
        outcome: asyncio.Future[Done | None] = asyncio.Future()
        self.waiting.append((asked, outcome))
        if not self.working or self.working.done():
            self.working = asyncio.create_task(self._work_off())
        done = await asyncio.shield(outcome)
        if done is None or (content := await self.content(done)) is None:
            return None
        monitoring.count(self.route, 200, time.perf_counter() - started)
        headers = [*headers, (b"content-length", b"%d" % len(content))]
        return [
            {"type": "http.response.start", "status": 200, "headers": headers},
            {"type": "http.response.body", "body": content},
        ]

    async def _work_off(self) -> None:
        while group := self.waiting[:MOST_IN_A_GROUP]:
            del self.waiting[:MOST_IN_A_GROUP]
            done = await attempt(self.thread, self.work, [asked for asked, _ in group])
            for (_, outcome), each in zip(group, done or [None] * len(group), strict=True):
                outcome.set_result(each)
            if self.rest and not self.waiting[MOST_IN_A_GROUP:]:
                await asyncio.sleep(self.rest)


async def attempt(threads: Executor, work: Callable[[Asked], Done], asked: Asked) -> Done | None:
    """None if it fails."""

    def as_a_request() -> Done | None:
        try:
            close_old_connections()
            return work(asked)
        except (UserError, OperationalError, InterfaceError):
            return None
        except Exception:
            logger.exception("A group of requests failed. They now go to the view one by one.")
            return None

    return await asyncio.get_running_loop().run_in_executor(threads, as_a_request)
