"""Serving the app to a browser on this computer, from the daemon's own event loop."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from typing import Final

import flet as ft
import uvicorn
from flet_web.fastapi import FletApp, app_manager  # type: ignore[import-untyped]
from starlette.applications import Starlette
from starlette.routing import Mount, WebSocketRoute
from starlette.types import Message
from starlette.websockets import WebSocket, WebSocketDisconnect

from rota_clients.app import shell
from rota_clients.app.computer import ThisDevice
from rota_clients.app.server.files import files
from rota_clients.app.server.guard import Guard
from rota_clients.app.server.window import require_window, window_on
from rota_engine.host.daemon import Daemon
from rota_engine.host.home import Home
from rota_engine.model.errors import RotaError

DEFAULT_PORT: Final = 7682

_COOKIE = "app cookie"
_LAST_PORT = "app port"
# A page keeps its unsaved text for this long without its browser, as while the computer sleeps.
_SESSION_KEPT = 24 * 3600


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """They are for whoever runs the daemon."""
        yield


@asynccontextmanager
async def serving(
    home: Home, daemon: Daemon, *, port: int | None, window: bool
) -> AsyncIterator[str]:
    """Serve the app on loopback, and yield the link that admits a browser."""
    if window:
        require_window()
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(home, port))
        site = _site(ThisDevice(home, daemon))
        guard = Guard(site, listener.getsockname()[1], _cookie(home), window=window)
        config = uvicorn.Config(
            guard,
            ws="websockets-sansio",
            ws_per_message_deflate=False,
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        server = _Server(config)
        await app_manager.start()
        stack.push_async_callback(app_manager.shutdown)
        task = asyncio.create_task(server.serve([listener]))
        try:
            if window:
                await stack.enter_async_context(window_on(guard.window_link))
            yield guard.link
        finally:
            server.should_exit = True
            await task


def _site(device: ThisDevice) -> Starlette:
    """Not Flet's own site, which allows any origin and has routes that Rota does not use."""

    async def main(page: ft.Page) -> None:
        await shell.start(page, device)

    async def session(websocket: WebSocket) -> None:
        loop, greeted = asyncio.get_running_loop(), False

        async def receive() -> Message:
            nonlocal greeted
            message = await websocket.receive()
            greeted = greeted or message["type"] == "websocket.receive"
            # Flet would wait for ever on a socket that closes before its first message.
            if message["type"] == "websocket.disconnect" and not greeted:
                limit.reschedule(0)
            return message

        flet = FletApp(loop, app_manager.executor, main, None, _SESSION_KEPT)
        # A page that goes away while it is being sent something is no error.
        with suppress(TimeoutError, WebSocketDisconnect):
            async with asyncio.timeout(None) as limit:
                await flet.handle(WebSocket(websocket.scope, receive, websocket.send))

    return Starlette(routes=[WebSocketRoute("/ws", session), Mount("/", files())])


def _cookie(home: Home) -> str:
    """Kept in the home, so that an open tab is still admitted after a restart."""
    with home.store.transaction():
        if home.store.setting(_COOKIE) is None:
            home.store.set_setting(_COOKIE, secrets.token_urlsafe(32))
        return str(home.store.setting(_COOKIE))


def _listen(home: Home, port: int | None) -> socket.socket:
    if port is not None:
        try:
            return _bind(port)
        except (OSError, OverflowError) as error:
            raise RotaError(
                f"Cannot listen on port {port}: it is in use, or not allowed. "
                "Choose another with --port, or leave that out."
            ) from error
    # The last one first: that is where an open tab looks for it.
    for wish in (home.store.setting(_LAST_PORT, DEFAULT_PORT), DEFAULT_PORT, 0):
        with suppress(OSError):
            listener = _bind(wish)
            home.store.set_setting(_LAST_PORT, listener.getsockname()[1])
            return listener
    raise RotaError("Cannot listen on this computer's loopback address. Try --no-ui.")


def _bind(port: int) -> socket.socket:
    return socket.create_server(("127.0.0.1", port))
