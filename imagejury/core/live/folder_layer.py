"""A channel layer that crosses processes with no server, for the embedded set-up."""

import asyncio
import json
import uuid
from pathlib import Path
from typing import Any

from channels.layers import InMemoryChannelLayer

POLL_SECONDS = 0.1


class FolderChannelLayer(InMemoryChannelLayer):
    """Keeps each group's latest message in a file, which processes with members watch.

    A burst reaches members as its last message only. That suits "this changed", which is all
    that we send.
    """

    def __init__(self, folder: Path, **options: Any) -> None:
        super().__init__(**options)
        self.folder = folder
        self.watchers: dict[str, asyncio.Task[None]] = {}
        folder.mkdir(exist_ok=True)

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        self.require_valid_group_name(group)
        draft = self.folder / f".{uuid.uuid4().hex}"
        draft.write_text(json.dumps({"id": draft.name, "message": message}))
        draft.replace(self.folder / group)

    async def group_add(self, group: str, channel: str) -> None:
        await super().group_add(group, channel)
        if group not in self.watchers or self.watchers[group].done():
            self.watchers[group] = asyncio.create_task(self._watch(group, self._read(group)))

    async def _watch(self, group: str, seen: str) -> None:
        while self.groups.get(group):
            await asyncio.sleep(POLL_SECONDS)
            latest = self._read(group)
            if latest and latest != seen:
                seen = latest
                await super().group_send(group, json.loads(latest)["message"])

    def _read(self, group: str) -> str:
        try:
            return (self.folder / group).read_text()
        except FileNotFoundError:
            return ""
