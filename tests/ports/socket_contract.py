"""What every socket port must do, given a server's `url`. This module also loads in a browser."""

import asyncio

from rota_sync import wire
from rota_sync.errors import Unreachable
from tests.ports.contract import raises

CHECKS = []


def check(function):
    CHECKS.append(function)
    return function


@check
async def frames_arrive_whole_and_in_order(platform, url):
    frames = [b"", b"\0\xff", bytes(range(256)) * (wire.MAX_FRAME // 256), b"last"]
    async with platform.network.dial(f"{url}/echo") as socket:
        for frame in frames:
            await socket.send(frame)
        assert [await socket.receive() for _ in frames] == frames


@check
async def last_words_are_read_and_then_the_socket_stays_closed(platform, url):
    async with platform.network.dial(f"{url}/goodbye") as socket:
        assert await socket.receive() == b"goodbye"
        for attempt in (socket.receive, socket.receive, lambda: socket.send(b"late")):
            with raises(Unreachable):
                await attempt()


@check
async def a_frame_past_the_limit_ends_the_connection(platform, url):
    async with platform.network.dial(f"{url}/flood") as socket:
        with raises(Unreachable):
            await socket.receive()


@check
async def a_cancelled_receive_loses_no_frame(platform, url):
    async with platform.network.dial(f"{url}/echo") as socket:
        with raises(TimeoutError):
            await asyncio.wait_for(socket.receive(), 0.05)
        await socket.send(b"kept")
        assert await socket.receive() == b"kept"


@check
async def a_server_that_refuses_is_unreachable(platform, url):
    with raises(Unreachable):
        async with platform.network.dial(f"{url}/refuse"):
            pass
