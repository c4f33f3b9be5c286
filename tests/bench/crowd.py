"""A client that is many devices. Each is the real engine and link, with its store in memory."""

import asyncio
import sqlite3
import time

from rota_engine.ops import relay, routines
from rota_engine.ops.store import open_store, personal_space
from rota_sync import keys, membership
from rota_sync.link import Link
from rota_sync.native import Native
from rota_sync.space import Space
from tests.bench.commands import Progress, obey
from tests.bench.workload import Author

# The relay lets one address have only so many connections that have yet to prove a key.
_AT_ONCE = 24


class Memory:
    location = "memory"

    def connect(self):
        return sqlite3.connect(":memory:", isolation_level=None)

    async def flush(self):
        pass


class Crowd:
    def __init__(self):
        self._author = Author("crowd")
        self._households = []  # A routine's id, and the devices of its space.
        self._progress = {}
        self._links = {}

    async def found(self, url, token, spaces, devices):
        for _ in range(spaces):
            first = personal_space(open_store(Native(Memory())), lambda: "first")
            id = routines.create(first, self._author.routine())
            added = [_added(first, f"device {number}") for number in range(1, devices)]
            await relay.connect(first, url, token)
            others = [Space.enter(store, first.roster, identity) for store, identity in added]
            for space in others:
                space.update(relay=url)
                await relay.sync(space)
            self._households.append((id, [first, *others]))

    async def connect(self):
        """Seconds until every device is at its log's head."""
        door = asyncio.Semaphore(_AT_ONCE)

        async def join(space):
            progress = self._progress[space] = Progress()
            link = Link(space, progress.made)
            space.store.listeners[:] = [link.flush]
            async with door:
                self._links[link] = asyncio.create_task(link.run())
                await progress.until(lambda: link.failures or (link.session and link.session.ready))
            assert not link.failures, space.state.problem

        began = time.monotonic()
        await asyncio.gather(*(join(space) for _, spaces in self._households for space in spaces))
        return time.monotonic() - began

    async def chatter(self, edits, pause):
        """Edit in spaces at random, and see each edit reach every device of its space."""
        for _ in range(edits):
            began, index = time.monotonic(), self._author.random.randrange(len(self._households))
            id, spaces = self._households[index]
            text = self._author.edit(index)["text"]
            routines.edit(spaces[0], id, {"instructions": text})
            for space in spaces:
                await self._arrival(space, id, text)
            await asyncio.sleep(began + pause - time.monotonic())
        assert not any(link.failures for link in self._links)

    async def _arrival(self, space, id, text):
        get = space.documents.get
        await self._progress[space].until(lambda: get(id).fields["instructions"] == text)

    async def disconnect(self):
        for task in self._links.values():
            task.cancel()
        await asyncio.gather(*self._links.values(), return_exceptions=True)
        self._links.clear()


def _added(first, name):
    store = open_store(Native(Memory()))
    platform = store.platform
    identity = keys.Identity(platform.crypto, platform.random(keys.KEY_SIZE))
    newcomer = membership.Newcomer.of(identity, name)
    first.set_roster(membership.amend(platform, first.roster, first.identity, add=newcomer))
    return store, identity


if __name__ == "__main__":
    asyncio.run(obey(Crowd()))
