"""Stores the answers that arrive while others are being stored as one group.

So the busier the site, the less an answer costs. A group passes by Django's request handling,
which is a third of the work, and it only ever replies with success. All else goes on to the
view, which finds what is wrong and says so. That is safe because an answer may be sent twice.
"""

import asyncio
import io
import logging
import re
import time
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import UUID

from django.db import InterfaceError, OperationalError, close_old_connections
from rest_framework.exceptions import APIException
from rest_framework.parsers import JSONParser
from rest_framework.renderers import JSONRenderer

from annotation import api, schemas, turns
from benchmarks.errors import UserError
from imagejury.ops import monitoring

logger = logging.getLogger(__name__)

A = TypeVar("A")
T = TypeVar("T")
Headers = list[tuple[bytes, bytes]]

PATH = re.compile(r"/api/v1/assignments/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/answer")
MOST_IN_A_GROUP = 32


@dataclass
class _Waiting:
    sent: turns.Sent
    outcome: asyncio.Future[turns.Turn | None] = field(default_factory=asyncio.Future)


class GroupedAnswers:
    def __init__(self, others: Executor) -> None:
        """`others` do what is left after the commit, since that may wait for locks."""
        self.thread, self.others = ThreadPoolExecutor(1, "answers"), others
        self.waiting: list[_Waiting] = []
        self.storing: asyncio.Task[None] | None = None
        self.headers: dict[str, Headers] = {}  # By scheme.

    def learn(self, scope: Any, start: dict[str, Any]) -> None:
        """From the view's reply: the headers that the middleware adds, and that it lets pass."""
        if start["status"] == 200 and scope["scheme"] not in self.headers and _assignment(scope):
            kept = [each for each in start["headers"] if each[0] != b"content-length"]
            self.headers[scope["scheme"]] = kept

    async def reply(self, scope: Any, body: bytes) -> list[dict[str, Any]] | None:
        """None if the request is the view's to answer."""
        started, headers = time.perf_counter(), self.headers.get(scope["scheme"])
        if not headers or not (sent := _read(scope, body)):
            return None
        self.waiting.append(waiting := _Waiting(sent))
        self.storing = self.storing or asyncio.create_task(self._store_all())
        if not (turn := await asyncio.shield(waiting.outcome)):
            return None
        content = _content(turn) if turn.is_over else await _attempt(self.others, _content, turn)
        if content is None:
            return None
        monitoring.count("api:answer", 200, time.perf_counter() - started)
        headers = [*headers, (b"content-length", b"%d" % len(content))]
        return [
            {"type": "http.response.start", "status": 200, "headers": headers},
            {"type": "http.response.body", "body": content},
        ]

    async def _store_all(self) -> None:
        while group := self.waiting[:MOST_IN_A_GROUP]:
            del self.waiting[:MOST_IN_A_GROUP]
            taken = await _attempt(self.thread, turns.take_together, [each.sent for each in group])
            for each, turn in zip(group, taken or [None] * len(group), strict=True):
                each.outcome.set_result(turn)
        self.storing = None


def _assignment(scope: Any) -> UUID | None:
    match = (
        scope["method"] == "POST" and not scope["query_string"] and PATH.fullmatch(scope["path"])
    )
    return UUID(match[1]) if match else None


def _read(scope: Any, body: bytes) -> turns.Sent | None:
    headers = dict(scope["headers"])
    token = api.bearer(headers.get(b"authorization", b"").decode("latin-1"))
    is_json = headers.get(b"content-type") == b"application/json"
    if not (token and is_json and (assignment := _assignment(scope))):
        return None
    try:
        checked = api.checked(schemas.Answer, JSONParser().parse(io.BytesIO(body)))
    except (APIException, RecursionError):
        return None
    return turns.Sent(token, assignment, checked)


def _content(turn: turns.Turn) -> bytes:
    return bytes(JSONRenderer().render(turn.reply()))


async def _attempt(threads: Executor, work: Callable[[A], T], argument: A) -> T | None:
    """None if it fails."""

    def as_a_request() -> T | None:
        try:
            close_old_connections()
            return work(argument)
        except (UserError, OperationalError, InterfaceError):
            return None
        except Exception:
            logger.exception("Answers could not be stored together, and now go one by one.")
            return None

    return await asyncio.get_running_loop().run_in_executor(threads, as_a_request)
