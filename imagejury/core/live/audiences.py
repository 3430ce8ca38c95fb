"""The open pages of one site process that wait for the same news.

They share one channel of the layer, so a change costs one message however many they are.
"""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from typing import Protocol

from channels.layers import get_channel_layer

logger = logging.getLogger(__name__)

# Each page that is told fetches itself again, so a larger audience is told less often.
PAGES_A_SECOND = 50
LONGEST_GAP = 10
RENEW_SECONDS = 30  # The layer forgets a group's members after a day, and when Redis restarts.


class Page(Protocol):
    async def tell(self, change: str) -> None: ...

    async def close(self) -> None: ...


_audiences: dict[str, Audience] = {}


async def join(group: str, page: Page) -> bool:
    """Add a page to its group's audience, and return once it can miss no change.

    If the channel layer fails, the page is closed and the result is False.
    """
    if group not in _audiences:
        _audiences[group] = Audience(group)
    audience = _audiences[group]
    audience.pages.add(page)
    await audience.ready.wait()
    return _audiences.get(group) is audience


def leave(group: str, page: Page) -> None:
    if audience := _audiences.get(group):
        audience.pages.discard(page)
        if not audience.pages:
            _audiences.pop(group).task.cancel()


class Audience:
    def __init__(self, group: str) -> None:
        self.group, self.layer = group, get_channel_layer()
        self.pages: set[Page] = set()
        self.ready, self.news, self.change = asyncio.Event(), asyncio.Event(), ""
        self.task = asyncio.create_task(self._serve())

    async def _serve(self) -> None:
        channel = await self.layer.new_channel()
        try:
            async with asyncio.TaskGroup() as tasks:
                for work in (self._subscribe(channel), self._listen(channel), self._tell()):
                    tasks.create_task(work)
        except ExceptionGroup as errors:  # Each layer raises its own kinds.
            logger.warning("Open pages cannot be told of changes: %r", errors.exceptions[0])
            if _audiences.get(self.group) is self:
                del _audiences[self.group]
            # A closed page connects again, and fetches what it missed.
            await asyncio.gather(*(page.close() for page in self.pages), return_exceptions=True)
            self.ready.set()
        except asyncio.CancelledError:
            with suppress(Exception):
                await self.layer.group_discard(self.group, channel)
            raise

    async def _subscribe(self, channel: str) -> None:
        while True:
            await self.layer.group_add(self.group, channel)
            self.ready.set()
            await asyncio.sleep(RENEW_SECONDS)

    async def _listen(self, channel: str) -> None:
        while True:
            self.change = (await self.layer.receive(channel))["change"]
            self.news.set()

    async def _tell(self) -> None:
        """Pass each change to one page after another, so that they do not all fetch at once."""
        while await self.news.wait():
            self.news.clear()
            pages, change = list(self.pages), self.change
            for page in pages:
                try:
                    async with asyncio.timeout(0.1):
                        await page.tell(change)
                except Exception:  # The page has gone, or does not read its socket.
                    self.pages.discard(page)
                await asyncio.sleep(min(1 / PAGES_A_SECOND, LONGEST_GAP / len(pages)))
