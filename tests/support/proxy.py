"""A stand-in for a dishonest relay: it sits before the real one and rewrites what that says."""

import asyncio
import threading

from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from rota_sync import wire


class Proxy:
    """A context manager. Set `rewrite` to a function from a frame of the relay's to a frame."""

    def __init__(self, relay):
        self.rewrite = lambda frame: frame
        self.traffic = []
        self.token = relay.token
        self._relay = relay
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    async def _carry(self, device):
        url = f"ws://127.0.0.1:{self._relay.port}{device.request.path}"
        async with connect(url, max_size=None, proxy=None) as relay:
            upstream = asyncio.create_task(self._copy(device, relay, lambda frame: frame))
            await self._copy(relay, device, lambda frame: self.rewrite(frame))
            upstream.cancel()

    async def _copy(self, source, target, rewrite):
        try:
            async for data in source:
                self.traffic.append(data)
                await target.send(wire.encode(rewrite(wire.parse(data))))
        except ConnectionClosed:
            pass
        await target.close()

    async def _open(self):
        return await serve(self._carry, "127.0.0.1", 0, max_size=None)

    async def _close(self):
        self._server.close()
        await self._server.wait_closed()

    def __enter__(self):
        self._thread.start()
        self._server = asyncio.run_coroutine_threadsafe(self._open(), self._loop).result()
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
