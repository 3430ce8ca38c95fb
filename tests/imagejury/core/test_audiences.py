"""Open pages that share one channel."""

import asyncio

import pytest
from channels.layers import InMemoryChannelLayer

from imagejury.core.live import audiences


class Page:
    def __init__(self, stuck=False):
        self.heard, self.closed, self.stuck = [], False, stuck

    async def tell(self, change):
        await asyncio.sleep(60 * self.stuck)
        self.heard.append(change)

    async def close(self):
        self.closed = True


@pytest.fixture
def layer(monkeypatch):
    layer = InMemoryChannelLayer()
    monkeypatch.setattr(audiences, "get_channel_layer", lambda: layer)
    return layer


async def until(check):
    async with asyncio.timeout(20):
        while not check():
            await asyncio.sleep(0.01)


def test_a_burst_ends_in_its_last_change_for_every_page_that_reads(layer):
    async def scene():
        pages, stuck = [Page() for _ in range(20)], Page(stuck=True)
        for page in (stuck, *pages):
            assert await audiences.join("boards.1", page)
        assert len(layer.groups["boards.1"]) == 1
        for number in range(50):
            await layer.group_send("boards.1", {"change": number})
        await until(lambda: all(page.heard[-1:] == [49] for page in pages))
        assert max(len(page.heard) for page in pages) < 5
        for page in (stuck, *pages):
            audiences.leave("boards.1", page)
        await until(lambda: not layer.groups)

    asyncio.run(scene())


def test_pages_are_closed_while_the_layer_is_away_and_can_join_afterwards(layer, monkeypatch):
    async def away(*_):
        raise ConnectionError

    async def scene():
        early, late = Page(), Page()
        with monkeypatch.context() as outage:
            outage.setattr(layer, "group_add", away)
            assert not await audiences.join("boards.1", early) and early.closed
        assert await audiences.join("boards.1", late)
        audiences.leave("boards.1", early)
        await layer.group_send("boards.1", {"change": "a"})
        await until(lambda: late.heard)
        audiences.leave("boards.1", late)
        assert (early.heard, late.heard) == ([], ["a"])

    asyncio.run(scene())
