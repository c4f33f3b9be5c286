"""The socket port, on the browser's WebSocket."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from js import WebSocket, navigator
from pyodide.ffi import JsException, create_proxy, to_js

from rota_sync.errors import Unreachable
from rota_sync.wire import MAX_FRAME

_OPEN_TIMEOUT = 10
_LOST = "The connection to the relay was lost. Try again in a moment."


class Socket:
    def __init__(self, url: str) -> None:
        self._inner = WebSocket.new(url)
        self._inner.binaryType = "arraybuffer"
        self._answered = asyncio.Event()
        self._was_open = False
        self._frames: asyncio.Queue[bytes | None] = asyncio.Queue()  # None is the end.
        self._listener = create_proxy(self._on_event)
        self._listen(self._listener)

    def _listen(self, listener: Any) -> None:
        self._inner.onopen = self._inner.onmessage = self._inner.onclose = listener

    def _on_event(self, event: Any) -> None:
        self._answered.set()
        if event.type == "open":
            self._was_open = True
        elif event.type == "close":
            self._frames.put_nowait(None)
        else:
            data = event.data
            frame = data.encode() if isinstance(data, str) else data.to_bytes()
            if len(frame) > MAX_FRAME:
                self._inner.close()
            self._frames.put_nowait(frame if len(frame) <= MAX_FRAME else None)

    async def opened(self) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._answered.wait(), _OPEN_TIMEOUT)
        return self._was_open

    async def send(self, frame: bytes) -> None:
        # A closed WebSocket drops what it is given, without an error.
        if self._inner.readyState != WebSocket.OPEN:
            raise Unreachable(_LOST)
        self._inner.send(to_js(frame))

    async def receive(self) -> bytes:
        frame = await self._frames.get()
        if frame is None:
            self._frames.put_nowait(None)
            raise Unreachable(_LOST)
        return frame

    def close(self) -> None:
        self._listen(None)
        self._listener.destroy()
        self._inner.close()
        self._frames.put_nowait(None)


@asynccontextmanager
async def dial(url: str) -> AsyncIterator[Socket]:
    cannot = f"Cannot reach the relay at {urlsplit(url).netloc}"
    try:
        socket = Socket(url)
    except JsException as error:
        raise Unreachable(
            f"{cannot}: this browser refuses the address. A phone needs a relay with HTTPS."
        ) from error
    try:
        if not await socket.opened():
            # Browsers do not tell a page why a connection failed.
            raise Unreachable(
                f"{cannot}. Check the network, and that the relay is running and has HTTPS."
                if navigator.onLine
                else f"{cannot}: this device is offline. Try again when it has a network."
            )
        yield socket
    finally:
        socket.close()
