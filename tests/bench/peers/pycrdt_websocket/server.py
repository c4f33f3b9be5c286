"""pycrdt-websocket with a room and a pycrdt-store file for each document. Rooms stay loaded."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path

import uvloop
from pycrdt.store import FileYStore, YDocNotFound
from pycrdt.websocket import WebsocketServer, YRoom
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed


class Channel:
    def __init__(self, socket):
        self.path = socket.request.path.strip("/")
        self._socket = socket

    def __aiter__(self):
        return self

    async def __anext__(self):
        try:
            return await self._socket.recv()
        except ConnectionClosed:
            raise StopAsyncIteration from None

    async def send(self, message):
        with suppress(ConnectionClosed):
            await self._socket.send(message)


class StoringServer(WebsocketServer):
    def __init__(self, folder):
        super().__init__(auto_clean_rooms=False)
        self._folder = folder

    async def get_room(self, name):
        if name not in self.rooms:
            room = YRoom(ystore=FileYStore(str(self._folder / name)))
            with suppress(YDocNotFound):
                await room.ystore.apply_updates(room.ydoc)
            self.rooms.setdefault(name, room)
        return await super().get_room(name)


async def main(folder):
    folder.mkdir(exist_ok=True)
    async with StoringServer(folder) as rooms:
        options = {"compression": None, "backlog": 2048}
        listener = await serve(lambda s: rooms.serve(Channel(s)), "127.0.0.1", 0, **options)
        print(listener.sockets[0].getsockname()[1], flush=True)
        await asyncio.Future()


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1])))
