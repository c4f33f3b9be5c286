"""Rota's client: the real engine on a home on disk. Each peer's client has the same commands."""

import asyncio
import time
from pathlib import Path

from rota_engine.host.daemon import Daemon, serve
from rota_engine.host.home import Home
from rota_engine.ops import devices, relay, routines
from rota_engine.views import routines as views
from rota_sync import pairing
from rota_sync.link import Link, converse
from rota_sync.newcomers import Recovering
from tests.bench.commands import Progress, obey


class Device:
    def __init__(self):
        self._home = None
        self._progress = Progress()

    def _open(self, folder):
        if self._home:
            self._home.close()
        self._home = Home(Path(folder))

    async def found(self, url, token, folder, values):
        """Become the first device and create routines. Returns what another needs to `enter`."""
        self._open(folder)
        space = self._home.space
        key = (await relay.connect(space, url, token)).recovery_key
        self._ids = [routines.create(space, each) for each in values]
        await relay.sync(space)
        return {"key": key, "ids": self._ids}

    async def enter(self, url, folder, access):
        """Become a new device that is let in and has read nothing yet."""
        self._open(folder)
        old, key = self._home.space, pairing.RecoveryKey.parse(access["key"])
        arrival = Recovering(old.store.platform, key, Path(folder).name)
        async with converse(old.store.platform, url, key.space, arrival) as talk:
            await talk.until(lambda: arrival.admitted)
        devices.enter(old, url, arrival.admitted, arrival.identity)
        self._ids = access["ids"]

    async def connect(self, url, texts):
        """Seconds until the relay has no more to tell, and until every text has been compared."""
        space = self._home.space
        space.update(relay=url)
        began = time.monotonic()
        link = Link(space, self._progress.made)
        self._task = asyncio.create_task(link.run())
        self._stop = self._task.cancel
        await self._progress.until(lambda: link.failures or (link.session and link.session.ready))
        synced = time.monotonic()
        assert not link.failures, space.state.problem
        held = {view.id: view.about.instructions for view in views.listing(space)}
        assert [held[id] for id in self._ids] == texts
        return {"synced": synced - began, "read": time.monotonic() - began}

    async def stay(self, url):
        """Connect for edits to go to and fro: Rota does that as `rota up`."""
        self._home.space.update(relay=url)
        daemon = Daemon(self._home)
        daemon.watchers.append(self._progress.made)
        self._task, self._stop = asyncio.create_task(serve(self._home, daemon)), daemon.stop
        await self._progress.until(lambda: self._home.space.state.connected)

    async def disconnect(self):
        self._stop()
        await asyncio.gather(self._task, return_exceptions=True)

    async def edit(self, edits, pause):
        """Save each edit, and return when each began. No two share a record."""
        space, times = self._home.space, []
        for edit in edits:
            times.append(time.monotonic())
            routines.edit(space, self._ids[edit["index"]], {"instructions": edit["text"]})
            await self._progress.until(lambda: not len(space.outbox))
            await asyncio.sleep(times[-1] + pause - time.monotonic())
        return times

    async def watch(self, edits):
        """When each edit could be read here."""
        times = []
        for edit in edits:
            await self._progress.until(lambda edit=edit: self._text(edit["index"]) == edit["text"])
            times.append(time.monotonic())
        return times

    def _text(self, index):
        return views.get(self._home.space, self._ids[index]).about.instructions


if __name__ == "__main__":
    asyncio.run(obey(Device()))
