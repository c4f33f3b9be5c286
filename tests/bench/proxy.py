"""A TCP proxy on loopback that counts the bytes of both directions."""

import asyncio
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class CountingProxy:
    def __init__(self, url):
        self.bytes = 0
        self._target = urlsplit(url)
        self._listening = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()))

    async def _serve(self):
        loop, done = asyncio.get_running_loop(), asyncio.Event()
        self._stop = lambda: loop.call_soon_threadsafe(done.set)
        server = await asyncio.start_server(self._join, "127.0.0.1", 0, backlog=2048)
        self.url = f"{self._target.scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        self._listening.set()
        await done.wait()
        server.close()

    async def _join(self, reader, writer):
        with suppress(asyncio.CancelledError):
            far = await asyncio.open_connection("127.0.0.1", self._target.port)
            await asyncio.gather(self._copy(reader, far[1]), self._copy(far[0], writer))

    async def _copy(self, reader, writer):
        try:
            with suppress(ConnectionError):
                while data := await reader.read(2**16):
                    self.bytes += len(data)
                    writer.write(data)
                    await writer.drain()
        finally:
            writer.close()

    def __enter__(self):
        self._thread.start()
        self._listening.wait()
        return self

    def __exit__(self, *_):
        self._stop()
        self._thread.join()
