"""The two requests that a rater makes for every task, served in groups."""

import io
import re
from collections.abc import Sequence
from concurrent.futures import Executor
from uuid import UUID

from django.core.files.storage import FileSystemStorage, default_storage
from django.urls.converters import UUIDConverter
from rest_framework.exceptions import APIException
from rest_framework.parsers import JSONParser
from rest_framework.renderers import JSONRenderer

from annotation import api, schemas, subjects, turns
from benchmarks import renditions
from imagejury.groups import Grouped, attempt

Slot = tuple[UUID, int]


class Answers(Grouped[turns.Sent, turns.Turn]):
    route, method = "api:answer", "POST"
    path = re.compile(f"/api/v1/assignments/({UUIDConverter.regex})/answer")

    def __init__(self, others: Executor) -> None:
        """`others` do what is left after the commit, since that may wait for locks."""
        super().__init__()
        self.others = others

    def read(
        self, path: re.Match[str], headers: dict[bytes, bytes], body: bytes
    ) -> turns.Sent | None:
        token = api.bearer(headers.get(b"authorization", b"").decode("latin-1"))
        if not token or headers.get(b"content-type") != b"application/json":
            return None
        try:
            checked = api.checked(schemas.Answer, JSONParser().parse(io.BytesIO(body)))
        except (APIException, RecursionError):
            return None
        return turns.Sent(token, UUID(path[1]), checked)

    def work(self, group: Sequence[turns.Sent]) -> Sequence[turns.Turn | None]:
        return turns.take_together(group)

    async def content(self, done: turns.Turn) -> bytes | None:
        return _rendered(done) if done.is_over else await attempt(self.others, _rendered, done)


class Images(Grouped[Slot, bytes]):
    """From a disk only: a group reads one file after another, and a bucket takes long for each."""

    route, method = "annotation:image", "GET"
    path = re.compile(f"/shown/({UUIDConverter.regex})/([0-9]{{1,4}})/screen")
    rest = 0.03  # The screen asks for them several tasks before it shows them.

    def read(self, path: re.Match[str], headers: dict[bytes, bytes], body: bytes) -> Slot | None:
        on_disk = isinstance(default_storage, FileSystemStorage)
        return (UUID(path[1]), int(path[2])) if on_disk else None

    def work(self, group: Sequence[Slot]) -> Sequence[bytes | None]:
        hashes = subjects.hashes_of_outputs(group)
        return [renditions.kept(each, "screen") if each else None for each in hashes]

    async def content(self, done: bytes) -> bytes:
        return done


def _rendered(turn: turns.Turn) -> bytes:
    return bytes(JSONRenderer().render(turn.reply()))
